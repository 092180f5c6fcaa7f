import itertools
import math

import numpy as np
import pytest
from helpers import ask_and_tell, make, mean_regret, problem_of, run

from hdbandit_agents import CAB, Center, Uniform
from hdbandit_agents.continuum.partitions import partition_family, random_family_size
from hdbandit_bench import check_agent, rollout
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube


def splits_every_tuple(family, k):
    tuples = np.array(list(itertools.combinations(range(family.shape[1]), k)))
    return (np.sort(family[:, tuples], axis=2) == np.arange(k)).all(axis=2).any(axis=0).all()


@pytest.mark.parametrize(
    ("d", "k", "most"),
    [(1, 1, 1), (9, 1, 1), (4, 4, 1), (20, 2, 5), (33, 2, 6), (30, 3, 16), (12, 4, 25)],
)
def test_sure_families_are_sure_and_small(d, k, most):
    family = partition_family("smallest", d, k, 0.05, np.random.default_rng(0))
    assert splits_every_tuple(family, k)
    assert len(family) <= most


def test_random_families_fail_no_more_often_than_stated():
    rng = np.random.default_rng(0)
    failures = np.mean(
        [not splits_every_tuple(partition_family("random", 12, 3, 0.3, rng), 3) for _ in range(400)]
    )
    assert 0.02 < failures < 0.3
    assert random_family_size(20, 2, 0.01) == 15


@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize(("k", "resolution"), [(1, 4), (2, 1), (2, 3), (3, 2), (3, 3)])
def test_the_grid_is_equation_15(centered, k, resolution):
    agent = CAB(problem_of("FewVars", d=7, k=k), seed=0, resolution=resolution, centered=centered)
    levels = (np.arange(1, resolution + 1) - centered / 2) / resolution
    expected = {
        tuple(np.array(chosen)[blocks])
        for blocks in agent.partitions
        for chosen in itertools.product(levels, repeat=k)
    }
    arms = np.zeros((agent.grid.n_arms, 7))
    for arm, out in enumerate(arms):
        agent.grid.decode(arm, out)
    assert set(map(tuple, arms)) == expected
    if centered:
        assert np.sum(np.ptp(arms, axis=1) == 0) == resolution


def test_the_papers_preset_is_literal_and_anytime():
    agent, _, long = run("FewVars", CAB, {"preset": "paper"}, horizon=100_000)
    epoch = 2**16
    literal = math.ceil(
        (math.exp(-1) / 2 * math.sqrt(epoch / math.log(epoch) / math.log(20))) ** 0.5
    )
    assert (agent.routine, len(agent.partitions), agent.grid.resolution) == ("ucb1", 45, literal)
    short = run("FewVars", CAB, {"preset": "paper"}, horizon=10_000)[2]
    assert short.cumulative_regret[-1] == long.cumulative_regret[long.rounds == 10_000][0]


@pytest.mark.parametrize(
    ("arguments", "most"),
    [
        ({}, 5000),
        ({"hide": ["horizon"]}, 6500),
        ({"hide": ["noise_std"]}, 5000),
        ({"d": 100, "k": 3}, 9500),
    ],
)
def test_regret_on_the_cone(arguments, most):
    assert mean_regret("FewVars", CAB, seeds=10, horizon=100_000, **arguments) < most


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "routine"), [("FewVarsAdversarial", "exp3"), ("FewVarsSwitching", "exp3s")]
)
def test_adversaries(name, routine):
    assert CAB(problem_of(name)).routine == routine
    ours, uniform = (
        mean_regret(name, agent, horizon=10**6, adversary="trap") for agent in (CAB, Uniform)
    )
    assert ours < uniform / 2
    assert uniform > 200_000


@pytest.mark.slow
def test_inf_keeps_the_contract():
    check_agent(CAB, "HDBandit-FewVarsAdversarial-v0", strict=True, routine="inf")


@pytest.mark.parametrize("routine", ["exp3", "exp3s", "inf"])
@pytest.mark.parametrize(("low", "high"), [(-500, 0), (-1.5e308, 1.5e308)])
def test_adversarial_routines_act_alike_in_any_reward_range(routine, low, high):
    def actions(low, high):
        problem = Problem(Cube(3), k=1, horizon=500, adversarial=True, reward_range=(low, high))
        agent = CAB(problem, seed=0, routine=routine)
        return agent, ask_and_tell(agent, lambda x: low * x[0] + high * (1 - x[0]), 500)

    agent, played = actions(low, high)
    np.testing.assert_array_equal(played, actions(0, 1)[1])
    with pytest.raises(ValueError, match=r"reward must be .* at least"):
        agent.update(agent.act(), 1.1 * low)


def test_adversarial_routines_refuse_rewards_outside_the_unit_interval():
    env = make("FewVars", noise_std=1.0)
    with pytest.raises(ValueError, match=r"reward .* at least 0 and at most 1"):
        rollout(env, CAB(env.unwrapped.problem, routine="exp3"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "most"),
    [
        ({"d": 100, "reward": "hartmann6"}, 0.5),
        ({"d": 100, "k": 5}, 0.8),
        ({"d": 100, "k": 4}, 0.8),  # The grid has fewer arms than rounds, but not by enough.
        ({"d": 12, "k": 12}, 1.0),
    ],
    ids=str,
)
def test_a_grid_too_large_for_the_horizon_is_sampled_and_beats_the_center(arguments, most):
    ours, center = (mean_regret("FewVars", each, seeds=10, **arguments) for each in (CAB, Center))
    assert ours < most * center
