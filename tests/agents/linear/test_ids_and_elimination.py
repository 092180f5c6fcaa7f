"""Information-directed sampling and phased elimination, against their definitions."""

import math
import tracemalloc

import numpy as np
import pytest
from helpers import ask_and_tell, make, mean_regret, run

from hdbandit_agents import IDS, PhasedElimination, Uniform
from hdbandit_agents.linear.ids import _covariance_of_means, best_mixture
from hdbandit_agents.linear.optimal_designs import g_optimal_design
from hdbandit_bench import check_agent, rollout
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import FiniteSet, Sphere
from hdbandit_gym.envs.stress import LinearStressEnv


@pytest.mark.parametrize("seed", range(20))
def test_no_distribution_has_a_lower_information_ratio(seed):
    rng = np.random.default_rng(seed)
    regrets, gains = rng.random(6) + 0.05, rng.random(6) ** 4 * (rng.random(6) < 0.8)
    first, second, chance = best_mixture(regrets, gains)
    ours = chance * np.eye(6)[first] + (1 - chance) * np.eye(6)[second]
    others = rng.dirichlet(np.full(6, 0.2), 20_000)
    least = np.min((others @ regrets) ** 2 / (others @ gains))
    assert (ours @ regrets) ** 2 / (ours @ gains) <= least * (1 + 1e-9)


def test_the_information_is_the_variance_of_the_mean_given_the_best_arm():
    rng = np.random.default_rng(0)
    arms, thetas = rng.normal(size=(4, 3)), rng.normal(size=(200, 3)) + 0.5
    best = (thetas @ arms.T).argmax(axis=1)
    given_best = np.array([thetas[best == arm].mean(axis=0) for arm in best])
    ours = _covariance_of_means(thetas - thetas.mean(axis=0), arms[best])
    assert ours == pytest.approx(np.cov(given_best.T, bias=True))


def test_ids_pays_for_an_arm_that_is_never_best_but_tells_much():
    for third, expected in ([0.5, 0.0], False), ([0.9, 0.7], True):
        each = Problem(FiniteSet([[1, 0.02], [1, -0.02], third]), noise_std=0.1, norm_bound=1)
        agent = IDS(each, seed=0, samples=100)
        agent.update_batch([[1, 0]] * 500 + [[0, 1]] * 4, [1] * 500 + [0] * 4)
        assert (
            third in [agent.next_phase().policy.action.tolist() for _ in range(800)]
        ) == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", ["LinearFinite", "LinearSphere"])
def test_ids_keeps_the_contract_and_learns(name):
    check_agent(IDS, make(name, d=3, horizon=20), strict=True, samples=50)
    ours, blind = (
        mean_regret(name, *agent, d=3, horizon=150, noise_std=0.3)
        for agent in ((IDS, {"samples": 100}), (Uniform,))
    )
    assert ours < 0.15 * blind


@pytest.mark.parametrize("build", [IDS, PhasedElimination])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_units_change_nothing(build):
    arms, theta = np.random.default_rng(0).normal(size=(8, 3)), np.array([0.6, 0, -0.8])

    def play(width, scale):
        problem = Problem(FiniteSet(width * arms), noise_std=scale / 4, norm_bound=scale / width)
        noise = np.random.default_rng(1).normal
        agent = build(problem, seed=0)
        return ask_and_tell(agent, lambda x: scale * (x / width @ theta + noise() / 4), 60) / width

    for width, scale in (2.0**20, 2.0**900), (2.0**-30, 2.0**-700):
        assert play(width, scale) == pytest.approx(play(1, 1))


@pytest.mark.parametrize(("count", "d"), [(1, 1), (5, 1), (300, 6)])
def test_the_design_meets_kiefer_and_wolfowitz(count, d):
    points = np.random.default_rng(0).normal(size=(count, d)) * np.geomspace(1, 1e3, d)
    weights, largest = g_optimal_design(points)
    variances = np.diag(points @ np.linalg.solve((points.T * weights) @ points, points.T))
    assert (weights.sum(), variances.max()) == pytest.approx((1, largest))
    assert largest <= 1.05 * d
    assert np.count_nonzero(weights) <= d * (d + 1)


def test_the_phases_have_the_books_lengths_and_drop_arms_twice_epsilon_behind():
    agent = PhasedElimination(Problem(FiniteSet(np.eye(3)), noise_std=1, norm_bound=1), seed=0)
    for phase, left in (1, 3), (2, 3), (3, 2):
        assert len(agent._current_phase().policy.arms) == left
        each = math.ceil(2 * 4**phase * math.log(3 * phase * (phase + 1) / 0.05))
        actions = ask_and_tell(agent, lambda x: x @ [0.7, 0.4, 0], left * each)
        assert actions.sum(axis=0).tolist() == [each] * left + [0] * (3 - left)
    assert agent._arms.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize("noise_std", [0, 0.1])
def test_the_best_arm_is_never_dropped(noise_std):
    for seed in range(20):
        agent, instance, _ = run("LinearFinite", PhasedElimination, seed=seed, noise_std=noise_std)
        assert instance.optimal_action.tolist() in agent._arms.tolist()
        assert len(agent._arms) <= 4


@pytest.mark.parametrize("noise_std", [0, 0.1])
def test_phased_elimination_learns_on_arms_whose_units_are_far_apart(noise_std):
    env = LinearStressEnv("few-arms", units="uneven", noise_std=noise_std)
    ours, blind = (
        rollout(env, kind(env.problem, seed=0)).cumulative_regret[-1]
        for kind in (PhasedElimination, Uniform)
    )
    assert ours < blind / 20


def test_ids_takes_little_memory_with_many_samples():
    agent = IDS(Problem(Sphere(2), noise_std=1, norm_bound=1), seed=0, samples=100_000)
    tracemalloc.start()
    ask_and_tell(agent, lambda x: x[0], 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**8
