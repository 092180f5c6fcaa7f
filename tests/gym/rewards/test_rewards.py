"""Each optimum against an independent search, and each documented property of a reward."""

import itertools

import numpy as np
import pytest
from helpers import instance_of, make
from scipy import stats
from scipy.optimize import differential_evolution, minimize
from scipy.spatial.distance import pdist

from hdbandit_gym.envs import EvaluationError
from hdbandit_gym.rewards.few_variables import FAMILIES
from hdbandit_gym.rewards.low_rank import SHAPES


@pytest.mark.slow
@pytest.mark.parametrize("reward", FAMILIES)
def test_few_variable_rewards_span_the_unit_interval_at_most(reward):
    instance = instance_of("FewVars", d=8, reward=reward)
    shape, bounds = instance.reward.shape, [(0, 1)] * len(instance.active)
    highest = max(
        -differential_evolution(lambda u: -shape.value(u), bounds, seed=s, tol=1e-6).fun
        for s in range(4)
    )
    assert 0.99 < highest <= 1 + 1e-12
    assert differential_evolution(shape.value, bounds, seed=0).fun >= -1e-12
    assert instance.mean_reward(instance.optimal_action) == pytest.approx(1, abs=1e-12)
    elsewhere = np.random.default_rng(0).random(8)
    elsewhere[instance.active] = instance.optimal_action[instance.active]
    assert instance.mean_reward(elsewhere) == pytest.approx(1, abs=1e-12)


def test_known_values_of_the_literatures_functions():
    branin = instance_of("FewVars", d=2, reward="branin")
    assert branin.mean_reward([(5 - np.pi) / 15, 12.275 / 15]) == pytest.approx(1)
    hartmann = instance_of("FewVars", d=6, reward="hartmann6")
    assert hartmann.mean_reward([0.5] * 6) * 3.322368 == pytest.approx(0.505315, abs=1e-6)
    garland = instance_of("FewVars", d=1, reward="garland")
    assert garland.mean_reward([0.3]) * 0.9977723912 == pytest.approx(
        0.21 * (4 - abs(np.sin(18)) ** 0.5)
    )


@pytest.mark.parametrize("alpha", [0.25, 1.0])
def test_the_cones_hoelder_constant_is_attained_and_not_passed(alpha):
    instance = instance_of("FewVars", d=3, k=3, alpha=alpha)
    points = np.vstack([instance.optimal_action, np.random.default_rng(0).random((200, 3))])
    slopes = pdist([[instance.mean_reward(x)] for x in points]) / pdist(points) ** alpha
    assert slopes.max() == pytest.approx(3 ** (-alpha / 2))


@pytest.mark.parametrize("noise", ["gaussian", "uniform", "bernoulli"])
def test_noise_has_its_distribution(noise):
    env = make("FewVars", noise=noise, horizon=20_000)
    env.reset(seed=0)
    action = np.zeros(20)
    mean = env.unwrapped.instance.mean_reward(action)
    rewards = np.array([env.step(action)[1] for _ in range(20_000)])
    if noise == "bernoulli":
        assert set(rewards) == {0, 1}
        assert stats.binomtest(int(rewards.sum()), len(rewards), mean).pvalue > 0.01
    else:
        law = (
            stats.norm(mean, 0.1)
            if noise == "gaussian"
            else stats.uniform(mean - 0.03**0.5, 2 * 0.03**0.5)
        )
        assert stats.kstest(rewards, law.cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("reward", "k"), [*((name, 2) for name in SHAPES), ("decoy", 1), ("saddle", 3)]
)
def test_low_rank_optima_are_exact(reward, k):
    instance = instance_of("LowRank", d=6, k=k, reward=reward)
    starts = np.random.default_rng(0).uniform(-1, 1, (30, k))
    found = max(
        -minimize(lambda u: -instance.mean_reward(u @ instance.A), u, tol=1e-10).fun for u in starts
    )
    assert found == pytest.approx(instance.optimal_value, abs=1e-9)
    assert np.linalg.norm(instance.optimal_action) < 1
    assert pytest.approx(np.eye(k)) == instance.A @ instance.A.T


def test_the_saddle_is_of_proposition_3s_class():
    g = instance_of("LowRank", reward="saddle").reward.shape.value
    steps = 1e-4 * np.eye(2)
    assert [g(h) - g(-h) for h in steps] == pytest.approx([0, 0], abs=1e-15)
    hessian = [[(g(a + b) - g(a - b) - g(b - a) + g(-a - b)) / 4e-8 for a in steps] for b in steps]
    assert np.abs(np.linalg.eigvalsh(hessian)).min() > 1


def test_conditioning_of_the_quadratic_is_four_over_d():
    assert instance_of("LowRank", reward="quadratic").conditioning() == pytest.approx(
        4 / 20, rel=0.05
    )


def test_a_given_matrix_keeps_its_row_space():
    found = instance_of("LowRank", A=[[2, 0, 0], [1, 1, 0]]).A
    assert found.T @ found == pytest.approx(np.diag([1, 1, 0]))


def totals(instance, points, rounds):
    return np.array([sum(instance.reward.mean(x, t) for t in rounds) for x in points])


@pytest.mark.slow
@pytest.mark.parametrize("adversary", ["drift", "trap"])
@pytest.mark.parametrize(("hardness", "alpha"), [(1, 1.0), (4, 0.5), (7, 1.0)])
def test_no_fixed_action_beats_the_adversarys_optimum(adversary, hardness, alpha):
    instance = instance_of(
        "FewVarsSwitching", d=3, horizon=23, adversary=adversary, hardness=hardness, alpha=alpha
    )
    rng = np.random.default_rng(0)
    grid = np.array(list(itertools.product(np.linspace(0, 1, 13), repeat=3)))
    nearby = np.clip(instance.optimal_action + 0.03 * rng.normal(size=(300, 3)), 0, 1)
    best = totals(instance, [instance.optimal_action], range(23))[0]
    assert best == pytest.approx(23 * instance.optimal_value)
    assert totals(instance, np.vstack([grid, nearby]), range(23)).max() <= best + 1e-12
    tuples = [tuple(instance.active_at(t)) for t in range(23)]
    assert 1 + sum(a != b for a, b in itertools.pairwise(tuples)) == hardness


@pytest.mark.parametrize("name", ["FewVarsAdversarial", "FewVarsSwitching"])
@pytest.mark.parametrize("adversary", ["drift", "trap"])
@pytest.mark.parametrize("seed", range(3))
def test_adversaries_are_far_from_static(name, adversary, seed):
    instance = instance_of(name, horizon=100, adversary=adversary, instance_seed=seed)
    levels = np.linspace(0, 1, 51)

    def best(rounds):  # The reward is a sum over coordinates.
        x = np.full(20, 0.5)
        for i in instance.active:
            x[i] = levels[
                totals(
                    instance, [np.where(np.arange(20) == i, v, x) for v in levels], rounds
                ).argmax()
            ]
        return x

    early, late = totals(instance, [best(range(50)), best(range(50, 100))], range(50, 100)) / 50
    assert late - early >= 0.1


def test_the_lch_surface_has_one_hessian_near_the_optimum_and_another_elsewhere():
    env = make("LinearLCH", d=3).unwrapped
    surface, steps = env.problem.action_set, 1e-4 * np.eye(3)

    def f(x):
        return x @ x / np.sum(surface.project(x) ** 2)

    def hessian(x):
        return (
            np.array(
                [
                    [f(x + a + b) - f(x + a - b) - f(x - a + b) + f(x - a - b) for a in steps]
                    for b in steps
                ]
            )
            / 4e-8
        )

    optimum, rng = env.instance.optimal_action, np.random.default_rng(0)
    for _ in range(5):
        assert hessian(optimum + 0.01 * rng.normal(size=3)) == pytest.approx(
            hessian(optimum), abs=1e-4
        )
    assert np.linalg.eigvalsh(hessian(optimum)).min() > 1
    assert (
        max(np.abs(hessian(surface.sample(rng)) - hessian(optimum)).max() for _ in range(20)) > 0.5
    )


@pytest.mark.parametrize(
    ("d", "count", "separation"),
    [(5, 5, 1.0), (5, 5, 0.2), (10, 50, 1.0), (3, 2, 2.0), (2, 3, 3**0.5)],
)
def test_the_least_distance_between_clusters_is_the_separation(d, count, separation):
    thetas = np.unique(
        instance_of("Clustered", d=d, n_clusters=count, separation=separation).thetas, axis=0
    )
    assert len(thetas) == count
    assert pdist(thetas).min() == pytest.approx(separation, rel=1e-6)
    assert np.linalg.norm(thetas, axis=1) == pytest.approx(1)


def test_users_see_their_own_rewards_and_clusters_may_be_uneven():
    env = make("Clustered", thetas=[[1, 0], [0, 2], [1, -0.0]], noise_std=0)
    env.reset()
    obs, reward, *_ = env.step([[1, 0], [0, 1], [0, 1]])
    assert (obs.tolist(), reward) == ([1, 2, 0], 1)
    assert env.unwrapped.instance.labels.tolist() == [0, 1, 0]
    assert sorted(np.bincount(instance_of("Clustered", cluster_sizes=[1, 6]).labels)) == [1, 6]


@pytest.mark.parametrize("failure", [lambda: np.nan, lambda: 1 / 0, lambda: None])
def test_a_failing_function_names_the_round_and_does_not_use_it_up(failure):
    env = make("Function", function=lambda x: failure() if x[0] > 0.5 else 1.0, horizon=2)
    assert "regret" not in env.reset()[1]
    env.step([0, 0, 0])
    with pytest.raises(EvaluationError, match="round 2"):
        env.step([1, 0, 0])
    assert env.step([0, 0, 0])[3]


@pytest.mark.parametrize(
    ("dataset", "d"), [("diabetes", 65), ("breast_cancer", 30), ("digits", 64)]
)
def test_the_lasso_reference_is_scikit_learns_lasso_and_has_no_regret(dataset, d):
    from sklearn.linear_model import Lasso

    env = make("Lasso", dataset=dataset)
    instance = env.unwrapped.instance
    split, penalty = instance.splits[0], instance.penalties(instance.optimal_action)[0]
    model = Lasso(penalty, fit_intercept=False).fit(split.features, split.target)
    assert env.action_space.shape == (d,)
    assert instance.reference_scores[0] == pytest.approx(
        model.score(split.test_features, split.test_target), abs=1e-3
    )
    env.reset(seed=0)
    assert env.step(instance.optimal_action)[4]["regret"] == 0
    assert env.step(np.ones(d))[4]["regret"] > 0.1


def test_lasso_converges_at_its_smallest_penalties_and_its_reference_is_the_best_of_13():
    from sklearn.linear_model import LassoLars

    instance = instance_of("Lasso", dataset="breast_cancer")
    smallest = instance.penalties(np.zeros(30))
    for split in instance.splits[:4]:
        exact = LassoLars(smallest[0], fit_intercept=False).fit(split.features, split.target)
        expected = exact.score(split.test_features, split.test_target)
        assert split.score(smallest) == pytest.approx(expected, abs=1e-4)
    ordinary = [instance.mean_reward(np.full(30, level)) for level in np.linspace(0, 1, 13)]
    assert instance.optimal_value == pytest.approx(max(ordinary))


@pytest.mark.parametrize(("d", "n_clusters"), [(2, 2), (5, 2), (2, 3), (3, 4)])
def test_clusters_can_lie_as_far_apart_as_is_possible(d, n_clusters):
    widest = np.sqrt(2 * n_clusters / (n_clusters - 1))
    sizes = {"d": d, "n_users": 4, "n_clusters": n_clusters, "separation": widest}
    for seed in range(40):
        centers = np.unique(instance_of("Clustered", instance_seed=seed, **sizes).thetas, axis=0)
        assert np.linalg.norm(centers[0] - centers[1]) == pytest.approx(widest, rel=1e-3)
