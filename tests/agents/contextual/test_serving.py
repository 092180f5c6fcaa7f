"""`predict`, `probabilities` and `available`: what a system that serves arms asks of an agent."""

import numpy as np
import pandas as pd
import pytest
from helpers import CONTEXTUAL_LEARNERS, clone, slow_but

from hdbandit_agents import Auto, ContextualAgent, Default, LinTS, LinUCB
from hdbandit_bench.registry import AGENTS
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms, Cube

LEARNERS = list(dict.fromkeys(["auto", *CONTEXTUAL_LEARNERS]))
WITH_PROBABILITIES = [
    "auto",
    "lin-ucb",
    "greedy",
    "square-cb",
    "sa-lasso",
    "th-lasso",
    "uniform",
    "default",
]
SOME = np.array([False, True, True, False])


def clicks(shape=(4, 2)):
    return Problem(Arms(4), context_shape=shape, reward_range=(10, 20))


def rates(rows):
    return 0.2 + 0.6 * np.broadcast_to(rows[..., 0], 4)


def trained(name, rows, shape=(4, 2)):
    agent = AGENTS[name].load()(clicks(shape), seed=0)
    rng = np.random.default_rng(0)
    for context in rng.random((rows, *shape)):
        arm = agent.act(context)
        agent.update(arm, 10 + 10 * (rng.random() < rates(context)[arm]))
    return agent


@pytest.mark.parametrize("name", slow_but([*LEARNERS, "uniform", "default"], "lin-ucb"))
def test_only_the_arms_on_offer_are_played_and_recommended(name):
    agent = AGENTS[name].load()(clicks(), seed=0)
    rng = np.random.default_rng(0)
    for context in rng.random((200, 4, 2)):
        available = rng.permutation([True, *(rng.random(3) < 0.4)])
        assert available[agent.recommend(context, available)]
        arm = agent.act(context, available=available)
        assert available[arm]
        agent.update(arm, 10 + 10 * (rng.random() < rates(context)[arm]))


@pytest.mark.parametrize("kind", slow_but([Auto, LinUCB, LinTS], LinUCB))
def test_an_arm_that_is_never_on_offer_does_not_stop_the_exploring(kind):
    agent = kind(Problem(Arms(4), context_shape=(1,), reward_range=(0, 1)), seed=0)
    rng = np.random.default_rng(0)
    for x in rng.random((600, 1)):
        arm = agent.act(x, available=[False, True, True, True])
        agent.update(arm, float(rng.random() < [1, 0.3, 0.3, 0.8][arm]))
    assert agent.recommend([0.5]) == 3


def test_a_mask_holds_for_one_round_only():
    agent = Default(clicks())
    assert agent.act(np.zeros((4, 2)), available=SOME) in (1, 2)
    assert agent.act(np.zeros((4, 2))) == 0


def test_an_agent_of_your_own_falls_back_on_its_scores():
    class Stubborn(ContextualAgent):
        def choose(self, context):
            return 0

        def scores(self, context):
            return np.array([9, 1, 2, 3])

    agent = Stubborn(clicks())
    assert agent.act(np.zeros((4, 2)), SOME) == 2
    for unknown in agent.predict, agent.probabilities:
        with pytest.raises(NotImplementedError, match="Stubborn does not"):
            unknown(np.zeros((4, 2)))


@pytest.mark.parametrize(
    ("n_arms", "available", "message"),
    [
        (3, [0, 2], "True or False for each of the 3 arms"),
        (3, [0, 1, 2], "True or False for each of the 3 arms"),
        (2, [0, 1], "True or False for each of the 2 arms"),
        (3, [False] * 3, "at least one arm"),
    ],
)
def test_a_bad_mask_is_refused(n_arms, available, message):
    agent = LinUCB(Problem(Arms(n_arms), context_shape=(1,)))
    with pytest.raises(ValueError, match=message):
        agent.act([0.0], available)
    assert agent.pending is None


def test_a_mask_of_gymnasium_is_taken():
    assert Default(Problem(Arms(2), context_shape=(1,))).act([0.0], np.int8([0, 1])) == 1


def test_without_contexts_they_are_refused():
    agent = Auto(Problem(Cube(2)))
    for call in agent.predict, agent.probabilities, lambda mask: agent.act(available=mask):
        with pytest.raises(ValueError, match="is for a problem with a context_shape"):
            call([True, False])


@pytest.mark.slow
@pytest.mark.parametrize("available", [None, SOME])
@pytest.mark.parametrize("rows", [0, 40])
@pytest.mark.parametrize("name", WITH_PROBABILITIES)
def test_probabilities_are_those_with_which_it_acts(name, rows, available):
    agent = trained(name, rows)
    context = np.array([[0.9, 0.5], [0.89, 0.5], [0.895, 0.5], [0.1, 0.5]])
    probabilities = agent.probabilities(context, available)
    counts = np.bincount([agent.act(context, available) for _ in range(4000)], minlength=4)
    assert probabilities.sum() == pytest.approx(1)
    assert not counts[probabilities == 0].any()
    np.testing.assert_allclose(counts / 4000, probabilities, atol=0.03)


def test_a_skipped_arm_has_no_probability_in_its_context():
    agent = Default(clicks())
    agent.skip(agent.act(np.zeros((4, 2))))
    np.testing.assert_allclose(agent.probabilities(np.zeros((4, 2))), [0, 1 / 3, 1 / 3, 1 / 3])
    assert agent.probabilities(np.ones((4, 2))).tolist() == [1, 0, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(4, 2), (2,)])
@pytest.mark.parametrize("name", LEARNERS)
def test_predictions_are_in_the_rewards_units(name, shape):
    if name == "dr-lasso" and shape == (2,):
        return
    agent = AGENTS[name].load()(clicks(shape), seed=0)
    assert np.isfinite(agent.predict(np.zeros(shape))).all()
    rng = np.random.default_rng(0)
    contexts = rng.random((12_000, *shape))
    arms = rng.integers(4, size=len(contexts))
    chances = np.array([rates(x)[arm] for x, arm in zip(contexts, arms, strict=True)])
    agent.update_batch(arms, 10 + 10 * (rng.random(len(arms)) < chances), contexts=contexts)
    errors = [agent.predict(x) - (10 + 10 * rates(x)) for x in contexts[:50]]
    assert np.abs(errors).mean() < (1.6 if name == "dr-lasso" else 0.7)


@pytest.mark.slow
def test_asking_changes_nothing():
    asked = trained("auto", 100, shape=(2,))
    left_alone = clone(asked)
    for context in np.random.default_rng(1).random((100, 2)):
        asked.probabilities(context)
        arm = asked.act(context)
        asked.predict(1 - context)
        assert arm == left_alone.act(context)
        for agent in asked, left_alone:
            agent.update(arm, 10 + 10 * context[0])
    assert asked.predict(context).tolist() == left_alone.predict(context).tolist()


def test_a_series_names_its_arms():
    available = pd.Series([True, False, False, False], index=[3, 2, 1, 0])
    assert Default(clicks()).act(np.zeros((4, 2)), available) == 3
