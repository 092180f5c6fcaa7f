"""The contextual agents as users meet them: the contract, logs and bad input."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import CONTEXTUAL_LEARNERS, clone, make, problem_of, run, slow_but

from hdbandit_agents import (
    Auto,
    CannotPlay,
    ContextualAgent,
    Default,
    LinTS,
    LinUCB,
    LogisticTS,
    PolicyAgent,
    SALasso,
    SquareCB,
    Uniform,
)
from hdbandit_bench import catalog, check_agent, compare, rollout
from hdbandit_bench.peers import MABWiser, River, VowpalWabbit
from hdbandit_bench.registry import AGENTS
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms, Cube

every_learner = pytest.mark.parametrize("name", CONTEXTUAL_LEARNERS)
both_layouts = pytest.mark.parametrize("shared", [True, False])
SMALL = {"d": 8, "n_arms": 3, "k": 1, "link": "logistic", "horizon": 70}


def small(shared=True, **arguments):
    return make("Contextual", shared_model=shared, **SMALL | arguments)


def assert_both_loops_agree(env, build):
    agents = [build(env.unwrapped.problem, seed=1) for _ in range(2)]
    fast, slow = (
        rollout(env, agent, 2, compiled, record_actions=True)
        for agent, compiled in zip(agents, (True, False), strict=True)
    )
    assert (fast.compiled, slow.compiled, fast.actions.dtype) == (True, False, int)
    for field in ("actions", "rewards", "regrets", "cumulative_regret", "diagnostics"):
        np.testing.assert_equal(getattr(fast, field), getattr(slow, field))
    assert agents[0].rounds == agents[1].rounds == len(fast.actions)
    context = env.reset()[0]
    assert agents[0].act(context) == agents[1].act(context)


@both_layouts
@pytest.mark.parametrize(
    "name", slow_but([*CONTEXTUAL_LEARNERS, "uniform", "default", "center"], "lin-ucb")
)
def test_the_contract_holds_in_both_loops(name, shared):
    env, build = small(shared), AGENTS[name].load()
    if (name, shared) == ("dr-lasso", False):
        with pytest.raises(CannotPlay, match="a row of features for each arm; LassoBandit"):
            build(env.unwrapped.problem)
        return
    check_agent(build, env, strict=True)
    assert_both_loops_agree(env, build)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Classification", "Wheel"])
def test_both_loops_agree_on_the_other_environments(name):
    assert_both_loops_agree(make(name, horizon=300), LinUCB)


def test_every_other_agent_refuses_contexts():
    playing = {
        *CONTEXTUAL_LEARNERS,
        "uniform",
        "default",
        "center",
        "vowpal-wabbit",
        "river",
        "mabwiser",
    }
    for name in AGENTS.keys() - playing - {"policy"}:
        with pytest.raises(CannotPlay, match=r"needs .*; LinUCB"):
            AGENTS[name].load()(problem_of("Wheel"))
    assert playing - set(catalog.default_agents()) == {"vowpal-wabbit", "river", "mabwiser"}


def logged(shared, n=200):
    env, rng = (
        make("Contextual", **SMALL | {"shared_model": shared, "horizon": n, "k": 3}),
        np.random.default_rng(0),
    )
    obs, log = env.reset(seed=0)[0], []
    for arm in rng.integers(3, size=n):
        context, (obs, reward, *_) = obs, env.step(arm)
        log.append((context, arm, reward))
    return env.unwrapped, log


@pytest.mark.slow
@every_learner
def test_a_log_teaches_as_its_rounds_do_and_recommend_changes_nothing(name):
    env, log = logged(True, 600)
    contexts, arms, rewards = map(np.array, zip(*log, strict=True))
    one, batch = (CONTEXTUAL_LEARNERS[name](env.problem, seed=0) for _ in range(2))
    for each in log:
        one.recommend(each[0])
        one.learn(*each)
    with pytest.raises(ValueError, match=r"arms\[599\] must be an integer from 0 to 2"):
        batch.update_batch([*arms[:-1], 3], rewards, contexts=contexts)
    batch.update_batch(arms, rewards, contexts=contexts)
    assert one.rounds == batch.rounds == 600
    assert [*map(one.act, contexts)] == [*map(batch.act, contexts)]
    means = np.array([env.instance.mean_rewards(each) for each in contexts])
    gain = means[np.arange(600), [*map(one.recommend, contexts)]].mean() - means.mean()
    assert gain > 0.4 * (means.max(axis=1).mean() - means.mean())


@pytest.mark.parametrize("name", sorted(CONTEXTUAL_LEARNERS.keys() - {"dr-lasso"}))
def test_an_arm_that_a_log_lacks_is_not_recommended(name):
    rng, problem = (
        np.random.default_rng(0),
        Problem(Arms(3), context_shape=(2,), reward_range=(0, 1)),
    )
    log = pd.DataFrame({"x": rng.random(100), "member": rng.random(100) < 0.5})
    agent = CONTEXTUAL_LEARNERS[name](problem, seed=0)
    agent.update_batch(rng.integers(1, 3, size=100), log["x"] > 0.5, contexts=log)
    assert 0 not in {agent.recommend(row) for _, row in log.iterrows()}


def test_update_credits_the_context_of_the_latest_act_once():
    env, log = logged(False, 3)
    (first, *_), (second, *_), (third, *_) = log
    acting, told = LinUCB(env.problem, seed=0), LinUCB(env.problem, seed=0)
    for agent in (acting, told):
        agent.learn(third, 2, 0.0)
    acting.act(first)
    acting.skip()
    acting.act(reused := second.copy())
    reused[:] = 7
    acting.update(2, 1.0, third)
    told.learn(second, 2, 1.0)
    assert acting.theta_hat.tolist() == told.theta_hat.tolist()
    assert acting.theta_hat[2].all()
    with pytest.raises(ValueError, match="call act before update, or learn"):
        acting.update(2, 1.0)


def test_a_skipped_arm_is_avoided_in_that_context_alone():
    agent, tried = Default(Problem(Arms(3), context_shape=(2,), default=1)), []
    for _ in range(3):
        tried.append(agent.act([0, 1]))
        agent.skip()
    assert (tried[0], sorted(tried), agent.act([1, 1])) == (1, [0, 1, 2], 1)


def test_the_support_is_measured():
    agent, instance, trace = run("Contextual", SALasso, {"penalty": 0.1}, horizon=40)
    found, truth = set(agent.active), set(instance.active)
    assert trace.diagnostics["false_positives"][[0, -1]].tolist() == [0, len(found - truth)]
    assert trace.diagnostics["false_negatives"][[0, -1]].tolist() == [5, len(truth - found)]
    assert len(found - truth) > len(truth - found)
    assert "false_positives" not in run("Contextual", LinUCB, horizon=5)[2].diagnostics


@pytest.mark.parametrize(
    ("facts", "models"),
    [
        ({}, {"dense", "sparse", "smooth"}),
        ({"k": 5}, {"sparse", "smooth"}),
        ({"k": 40, "structure": "linear"}, {"dense", "sparse"}),
    ],
)
def test_auto_leaves_out_the_models_that_the_facts_rule_out(facts, models):
    weights = Auto(Problem(Arms(3), context_shape=(3, 50), **facts)).weights
    assert {name for name, weight in weights.items() if weight} == models


def test_agents_read_the_context_in_a_history():
    plain, history = small(), small(observe_history=True)
    first, second = (
        rollout(env, LinUCB(env.unwrapped.problem, seed=0)) for env in (plain, history)
    )
    assert first.cumulative_regret.tolist() == second.cumulative_regret.tolist()


def test_a_policy_gets_the_history_that_it_was_trained_on():
    def seen(env):
        shown = []

        def policy(obs):
            shown.append(obs)
            return np.array(len(shown) % 3), None

        rollout(env, PolicyAgent(env.unwrapped.problem, policy, observe_history=True))
        return np.array(shown)

    np.testing.assert_array_equal(seen(small()), seen(small(observe_history=True)))


def test_an_agent_of_your_own_needs_three_methods():
    class FirstFeature(ContextualAgent):
        def choose(self, context):
            return int(self.scores(context).argmax())

        def absorb(self, context, arm, reward):
            pass

        def scores(self, context):
            return np.resize(context[:, 0], self.problem.n_arms)

    check_agent(FirstFeature, strict=True)
    env = make("Contextual", d=1, horizon=50)
    assert rollout(env, FirstFeature(env.unwrapped.problem)).cumulative_regret[-1] == 0


@both_layouts
@pytest.mark.parametrize("peer", [VowpalWabbit, River, MABWiser])
def test_peers_keep_the_contract_and_learn(peer, shared):
    check_agent(peer, small(shared, horizon=20), strict=True)
    env = make(
        "Contextual",
        d=3,
        n_arms=3,
        shared_model=shared,
        noise_std=0.1,
        horizon=250,
        instance_seed=1,
    )
    agent, instance = peer(env.unwrapped.problem, seed=0), env.unwrapped.instance
    found, blind = (
        rollout(env, each).cumulative_regret[-1] for each in (agent, Uniform(agent.problem, seed=0))
    )
    assert found < 0.7 * blind
    contexts = [env.reset()[0] for _ in range(50)]
    assert (
        np.mean([agent.recommend(x) == instance.mean_rewards(x).argmax() for x in contexts]) > 0.5
    )


@pytest.mark.parametrize("peer", [VowpalWabbit, River, MABWiser])
def test_a_centered_peer_plays_alike_whatever_the_offset_of_the_features(peer):
    def arms(offset, center):
        rng, played = np.random.default_rng(0), []
        agent = peer(Problem(Arms(2), context_shape=(2,)), seed=0, center=center)
        for context in rng.integers(8, size=(60, 2)) / 8:
            played.append(agent.act(context + offset))
            agent.update(played[-1], played[-1] == (context[0] > 0.4))
        return played

    assert arms(0, center=True) == arms(64, center=True)
    assert arms(0, center=False) != arms(64, center=False)


def test_one_score_for_several_arms_breaks_the_contract():
    class OneScore(ContextualAgent):
        def choose(self, context):
            return 0

        def absorb(self, context, arm, reward):
            pass

        def scores(self, context):
            return context @ np.ones(self.problem.d)

    with pytest.raises(AssertionError, match=r"a number for each arm, must have shape \(3,\)"):
        check_agent(OneScore, small(shared=False))


@pytest.mark.slow
def test_a_comparison_takes_the_environments_own_horizon(tmp_path):
    results = compare(
        "HDBandit-Classification-v0",
        ["lin-ucb"],
        env_args={"dataset": "wine"},
        seeds=2,
        out=tmp_path,
        jobs=1,
    )
    assert results["round"].max() == 178


def test_a_wrapped_environment_and_a_copy_play_alike():
    env = small()
    agent = LinTS(env.unwrapped.problem, seed=0)
    wrapped = rollout(gym.wrappers.RecordEpisodeStatistics(env), clone(agent))
    assert wrapped.cumulative_regret[-1] == rollout(env, agent).cumulative_regret[-1]


ROWS = Problem(Arms(3), context_shape=(3, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Arms(1), "number of arms .* from 2"),
        (lambda: Problem(Arms(3)), "needs a context_shape"),
        (lambda: Problem(Cube(3), context_shape=(3,)), "needs Arms"),
        (lambda: Problem(Arms(3), context_shape=(4, 2)), r"\(d,\) or \(3, d\)"),
        (lambda: Problem(Arms(3), context_shape=(2,), k=3), "k must be .* to 2"),
        (lambda: Problem(Arms(3), context_shape=(2,), default=3), "default must be .* to 2"),
        (lambda: LinUCB(Problem(Arms(1000), context_shape=(1000,))), "limit is 1e"),
        (lambda: LinUCB(Problem(Cube(3))), "needs Arms"),
        (lambda: LinUCB(ROWS, alpha=-1), "alpha .* at least 0"),
        (lambda: SquareCB(ROWS, regularization=0), "regularization"),
        (lambda: SALasso(ROWS, penalty=np.nan), "penalty"),
        (lambda: LogisticTS(ROWS), "reward_range"),
        (lambda: LinUCB(ROWS).act(), r"context of shape \(3, 2\), got None"),
        (lambda: Auto(ROWS).recommend(), r"context of shape \(3, 2\), got None"),
        (lambda: LinUCB(ROWS).act(np.ones(11)), r"obs must have shape \(3, 2\)"),
        (lambda: LinUCB(ROWS).act(np.ones((2, 3))), r"obs must have shape \(3, 2\)"),
        (lambda: LinUCB(ROWS).act(np.full((3, 2), np.nan)), "obs must be finite"),
        (lambda: LinUCB(ROWS).act(np.full((3, 2), 1e200)), "within ±1e"),
        (lambda: LinUCB(ROWS).learn(np.ones((3, 2)), 0.5, 1), "arm must be an integer"),
        (lambda: LinUCB(ROWS).update_batch([0], [1]), "contexts must"),
        (lambda: Auto(Problem(Cube(2))).learn([0, 0], 0, 1), "has none"),
        (lambda: VowpalWabbit(ROWS, options="--nonsense"), "refuses"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
