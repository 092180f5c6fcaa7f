"""What the contextual agents lose: in any units, on awkward features, and on known settings."""

import dataclasses

import numpy as np
import pytest
from helpers import CONTEXTUAL_LEARNERS, mean_regret

from hdbandit_agents import (
    Auto,
    DRLasso,
    LassoBandit,
    LinTS,
    LinUCB,
    SALasso,
    ThresholdedLasso,
)
from hdbandit_bench import rollout
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms
from hdbandit_gym.envs.contextual.stress import UNITS, ContextualInUnits

pytestmark = pytest.mark.slow  # Each test repeats whole runs or simulations.
every_learner = pytest.mark.parametrize("name", CONTEXTUAL_LEARNERS)


def in_units(name, units, shared, seed=0, hide=False, **arguments):
    arguments = {"link": "logistic"} if name == "logistic-ts" else arguments
    env = ContextualInUnits(
        units,
        d=12,
        n_arms=3,
        k=2,
        shared_model=shared,
        horizon=1000,
        instance_seed=seed,
        **arguments,
    )
    problem = dataclasses.replace(env.problem, noise_std=None) if hide else env.problem
    return rollout(env, CONTEXTUAL_LEARNERS[name](problem, seed=seed), seed, diagnostics=())


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "shared"),
    [("lin-ucb", False), ("lin-ucb", True), ("th-lasso", False), ("th-lasso", True)],
)
def test_late_rounds_lose_little_without_noise(name, shared):
    for seed, units in enumerate(UNITS):
        trace = in_units(name, units, shared, seed, hide=seed % 2, noise_std=0)
        assert trace.cumulative_regret[-1] - trace.cumulative_regret[-7] < 3


@every_learner
def test_no_unit_or_offset_changes_the_regret(name):
    for shared, hide in [(True, False), (name == "dr-lasso", True)]:
        plain, *others = (
            in_units(name, units, shared, hide=hide).cumulative_regret[-1] for units in UNITS
        )
        assert others == pytest.approx([plain] * 4, rel=0.02)


@pytest.mark.parametrize("kind", [LinUCB, LinTS, ThresholdedLasso, LassoBandit])
def test_features_that_repeat_stay_constant_or_appear_late(kind):
    agent, rng, mistakes = (
        kind(Problem(Arms(2), context_shape=(5,), noise_std=0), seed=0),
        np.random.default_rng(0),
        [],
    )
    for t in range(2000):
        x, late = rng.random(), (t > 1100) * rng.integers(2)
        context, rewards = [x, x, 1 - x, 5.0, 1e-9 * late], [x, 0.5 + late]
        arm = agent.act(context)
        agent.update(arm, rewards[arm])
        mistakes.append(max(rewards) - rewards[arm])
    assert np.mean(mistakes[-300:]) < 0.01


@pytest.mark.parametrize(
    ("kind", "authors"), [(DRLasso, 671), (SALasso, 53), (ThresholdedLasso, 32)]
)
@pytest.mark.parametrize("preset", ["practical", "paper"])
def test_the_lassos_lose_what_their_authors_code_does(kind, authors, preset):
    found = mean_regret("Contextual", kind, {"preset": preset}, seeds=12, preset="oh")
    assert found == pytest.approx(authors, rel=0.35)


def test_lin_ucb_reads_digits():
    assert mean_regret("Classification", LinUCB, dataset="digits") / 1797 == pytest.approx(
        0.21, abs=0.02
    )


@pytest.mark.parametrize("kind", [Auto, LinTS, SALasso, ThresholdedLasso])
def test_a_heavy_tail_among_the_arms_not_played_shrinks_no_coefficient(kind):
    rng, theta = np.random.default_rng(0), np.array([-1, -1, 0.5, 0])
    agent = kind(Problem(Arms(10), context_shape=(10, 4), noise_std=0.1), seed=0)
    for _ in range(1100):
        rows = np.column_stack([rng.lognormal(0, 2, 10), rng.random((10, 3))])
        arm = agent.act(rows)
        agent.update(arm, rows[arm] @ theta + 0.1 * rng.normal())
    assert (agent.delegate or agent).theta_hat == pytest.approx(theta, abs=0.15)
