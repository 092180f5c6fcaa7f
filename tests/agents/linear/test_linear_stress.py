"""Every linear agent on awkward problems. `benchmarks/regret.py stress` has all cells and seeds."""

import dataclasses
import itertools

import numpy as np
import pytest
from helpers import mean_regret

from hdbandit_agents import ALB, CLUB, ESTC, OFUL, Auto, ClusterWithoutExplore, Dither, LinTS
from hdbandit_bench import rollout
from hdbandit_gym.envs.stress import UNITS, LinearStressEnv

pytestmark = pytest.mark.slow  # Each test repeats whole runs or simulations.
AGENTS = LinTS, OFUL, ALB, Dither, ESTC, Auto, ClusterWithoutExplore, CLUB


def play(agent_class, seed=0, hide=(), **arguments):
    users = 4 if agent_class in (ClusterWithoutExplore, CLUB) else None
    env = LinearStressEnv(n_users=users, instance_seed=seed, **arguments)
    agent = agent_class(dataclasses.replace(env.problem, **dict.fromkeys(hide)), seed=seed)
    return rollout(env, agent, seed, diagnostics=()), env


@pytest.mark.parametrize("agent_class", AGENTS)
@pytest.mark.parametrize("family", [("sphere", "ellipsoid", "off-center"), ("arms", "few-arms")])
def test_late_rounds_lose_little_in_any_units(agent_class, family):
    check_cells(agent_class, family)


@pytest.mark.parametrize("agent_class", [LinTS, Dither, ESTC])
def test_late_rounds_lose_little_on_the_other_sets(agent_class):
    check_cells(agent_class, ("l1-ball", "cube"))


def check_cells(agent_class, sets):
    rng = np.random.default_rng(AGENTS.index(agent_class))
    for seed, (action_set, units) in enumerate(itertools.product(sets, UNITS)):
        if (agent_class, action_set) == (ESTC, "few-arms"):
            continue  # It needs actions that span every direction.
        cell = {"noise_std": rng.choice([0, 1e-9, 0.02]), "slack": rng.choice([1, 1e3, 1e6])}
        trace, _ = play(agent_class, seed, action_set=action_set, units=units, horizon=3000, **cell)
        half = np.searchsorted(trace.rounds, 1500)
        late = np.diff(trace.cumulative_regret[[half, -1]]) / np.diff(trace.rounds[[half, -1]])
        assert late < 0.005, (action_set, units, cell)


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("action_set", ["off-center", "l1-ball"])
def test_auto_needs_no_facts_in_any_units(action_set, units):
    cell = {"action_set": action_set, "units": units, "noise_std": 0.02, "horizon": 3000}
    trace, _ = play(Auto, hide=("noise_std", "norm_bound", "horizon"), **cell)
    assert trace.cumulative_regret[-1] < 100


def test_dither_on_a_thin_ellipse():
    ellipse = {"matrix": np.diag([1e4, 1]), "theta": [0.01, 1], "noise_std": 0.1, "horizon": 5000}
    assert mean_regret("LinearEllipsoid", Dither, seeds=8, **ellipse) < 15


def test_dither_on_arms_without_noise():
    assert mean_regret("LinearFinite", Dither, seeds=8, noise_std=0, horizon=5000) < 6


def test_dither_keeps_believing_in_a_faint_theta():
    cell = {"action_set": "l1-ball", "units": "lopsided", "noise_std": 0.5, "horizon": 5000}
    assert max(play(Dither, seed, **cell)[0].cumulative_regret[-1] for seed in range(6)) < 200


def test_auto_on_a_users_polytope_is_as_good_as_thompson_sampling():
    cell = {"action_set": "l1-ball", "d": 16, "noise_std": 1, "horizon": 50_000}
    ours, thompson = (
        max(play(each, seed, **cell)[0].cumulative_regret[-1] for seed in range(5))
        for each in (Auto, LinTS)
    )
    assert ours < 2 * thompson
