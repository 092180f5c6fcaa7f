"""`evaluate`, and the references of its score."""

from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from hdbandit_agents import LinTS, Uniform
from hdbandit_bench import collect, compare, evaluate
from hdbandit_bench.meta.references import reference_of
from hdbandit_gym import META_IDS

LINEAR = "HDBandit-MetaLinearEasy-v0"


def doing_nothing(env_id):
    problem = gym.make(env_id).unwrapped.problem
    action = 0 if problem.n_arms else problem.start
    return lambda observations, state: (np.repeat([action], len(observations), axis=0), state)


@pytest.mark.parametrize("env_id", META_IDS)
def test_doing_nothing_scores_0_and_the_best_agent_is_far_from_it_and_from_the_optimum(env_id):
    assert evaluate(doing_nothing(env_id), env_id).score == pytest.approx(0, abs=1e-4)
    reference = reference_of(env_id)
    assert reference.score(reference.best_agent) == 1
    assert 0.15 < reference.best_agent / reference.doing_nothing < 0.7


@pytest.mark.parametrize("env_id", ["HDBandit-MetaLowRankHard-v0", "HDBandit-Wheel-v0"])
def test_an_agent_and_a_policy_meet_the_same_test_episodes(env_id):
    batched = evaluate(doing_nothing(env_id), env_id, 20)
    agent = evaluate("default", env_id, 20, jobs=1)
    np.testing.assert_allclose(agent.regrets, batched.regrets)
    margin = 2.093 * batched.regrets.std(ddof=1) / 20**0.5
    assert (batched.low, batched.high) == pytest.approx(
        batched.regret + margin * np.array([-1, 1]), 1e-4
    )


def test_the_test_episodes_are_not_those_of_training_or_of_another_seed():
    policy = doing_nothing(LINEAR)
    tested = set(evaluate(policy, LINEAR, 50).regrets.round(4))
    trained_on = collect(LINEAR, "default", 50, jobs=1).regrets.sum(axis=1)
    tuned_on = evaluate(policy, LINEAR, 50, env_args={"split": "train"})
    np.testing.assert_allclose(tuned_on.regrets, trained_on)
    assert not tested & set(trained_on.round(4))
    assert not tested & set(evaluate(policy, LINEAR, 50, seed=1).regrets.round(4))


def test_only_the_registered_tasks_have_a_score():
    assert evaluate(Uniform, LINEAR, 5, jobs=1).score < 1
    assert evaluate(Uniform, LINEAR, 5, env_args={"d": 3}, jobs=1).score is None
    assert evaluate(Uniform, "HDBandit-FewVars-v0", 5, jobs=1).score is None


def test_the_state_is_handed_back_for_a_whole_episode():
    states = []

    def counting(observations, state):
        states.append(state)
        return np.ones((len(observations), 5)), (state or 0) + 1

    evaluate(counting, LINEAR, 2)
    assert states == [None, *range(1, 30)]


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ((np.ones((4, 3)), None), r"actions must have shape \(4, 5\)"),
        ((np.ones(5), None), r"actions must have shape \(4, 5\)"),
        ((np.full((4, 5), np.nan), None), "sub-env 0 must be finite"),
        (np.ones((4, 5)), r"it must return \(actions, state\)"),
    ],
)
def test_a_policys_fault_names_the_task_and_the_cause(returned, message):
    with pytest.raises(ValueError, match=f"failed on {LINEAR}, in round 0: .*{message}"):
        evaluate(lambda observations, state: returned, LINEAR, 4)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"episodes": 1}, "episodes must be"),
        ({"env": "HDBandit-MetaLinear-v0"}, "environment"),
        ({"env": "HDBandit-BBOB-v0"}, "env must be the ID .* native vector form"),
        ({"env": "CartPole-v1"}, "env must be the ID .* native vector form"),
        ({"policy": 3}, "policy must be a function"),
        ({"env_args": [1]}, "env_args must be a dict"),
        ({"env_args": {"dd": 1}}, "dd"),
    ],
)
def test_a_bad_request_is_refused(changed, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"policy": doing_nothing(LINEAR), "env": LINEAR} | changed)


def test_the_benchmark_plays_a_registered_task_and_a_mix():
    results = compare("HDBandit-MetaFewVarsHard-v0", ["default"], seeds=2, jobs=1)
    assert results["round"].max() == 60
    mix = {"tasks": [{"k": 1}, {"k": 3}], "resample_instance": True}
    results = compare("HDBandit-FewVars-v0", ["uniform"], env_args=mix, horizon=9, seeds=2, jobs=1)
    assert results["cumulative_regret"].gt(0).all()


def test_a_comparison_plays_no_episode_of_training():
    def regrets(**env_args):
        results = compare(
            "HDBandit-MetaLinearEasy-v0", ["default"], env_args=env_args, seeds=3, jobs=1
        )
        return results[results["round"] == 30]["cumulative_regret"].tolist()

    assert regrets() == regrets(split="test")
    assert not set(regrets()) & set(regrets(split="train"))


def test_a_partial_of_an_agents_class_is_an_agent():
    env_id = "HDBandit-MetaLinearEasy-v0"
    by_class = evaluate(partial(LinTS, posterior_scale=0.125), env_id, 5, jobs=1)
    assert by_class.regret == evaluate("lin-ts,posterior_scale=0.125", env_id, 5, jobs=1).regret


def test_a_time_limit_in_the_registration_is_refused(monkeypatch):
    limited = replace(gym.spec("HDBandit-MetaLinearEasy-v0"), id="Limited-v0", max_episode_steps=9)
    monkeypatch.setitem(gym.registry, "Limited-v0", limited)
    with pytest.raises(ValueError, match="max_episode_steps"):
        evaluate("default", "Limited-v0")
