"""ESTC and CLUB, against naive transcriptions of their papers."""

import numpy as np
import pytest
from helpers import ask_and_tell, make, problem_of, run
from scipy.sparse.csgraph import connected_components
from sklearn.linear_model import Lasso

from hdbandit_agents import CLUB, ESTC, CannotPlay
from hdbandit_agents.linear.optimal_designs import best_design
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube, Ellipsoid, FiniteSet, LpSphere, Sphere
from hdbandit_gym.kernels.streams import Stream


def test_estc_is_algorithm_1():
    n, d, k, rng = 2000, 300, 2, np.random.default_rng(0)
    problem = Problem(Cube(d, -1, 1), horizon=n, k=k, noise_std=1, norm_bound=0.5)
    agent = ESTC(problem, seed=0, preset="paper")
    r_max, c_min = 0.5 * np.sqrt(d), 1
    n1 = int(np.ceil((n**2 * k**2 * np.log(2 * d) / r_max**2 * 2 / c_min**2) ** (1 / 3)))
    rewards = []

    def reward(x):
        rewards.append(2 * x[7] - 1.5 * x[100] + rng.normal())
        return rewards[-1]

    actions = ask_and_tell(agent, reward, n1 + 3)
    assert agent._explore_rounds == n1 < d
    assert set(actions[:n1].ravel()) == {-1, 1}
    penalty = 4 * np.sqrt(np.log(d) / n1)  # Scikit-learn halves the squared error.
    fit = Lasso(penalty / 2, fit_intercept=False, tol=1e-12).fit(actions[:n1], rewards[:n1])
    assert agent.theta_hat == pytest.approx(fit.coef_, abs=1e-5)
    assert {7, 100} <= set(agent.active)
    assert (actions[n1:] == np.where(fit.coef_ > 0, 1, -1)).all()


@pytest.mark.parametrize(
    ("actions", "best"),
    [
        (Sphere(4), 1 / 4),
        (LpSphere(4, 4), 1 / 2),
        (LpSphere(4, 1.5), 1 / 4),
        (Ellipsoid(np.diag([1, 0.25, 0.1])), 1 / 15),
        (FiniteSet([[1, 0], [1, 0], [1, 0], [0, 0.5]]), 1 / 5),
    ],
)
def test_estc_explores_with_the_best_least_eigenvalue(actions, best):
    design, _, _, least = best_design(actions, np.ones(actions.d), e_optimal=True)
    stream, points = Stream.drawn_from(np.random.default_rng(0)), np.empty((5000, actions.d))
    for point in points:
        design.draw(stream, point)
    assert actions.contains(points[0])
    assert least == pytest.approx(best, rel=0.02)
    assert np.linalg.eigvalsh(points.T @ points / 5000)[0] == pytest.approx(best, rel=0.1)


def test_the_papers_estc_explores_a_sphere_as_it_is():
    n, d, k = 10**5, 20, 2
    agent = ESTC(problem_of("LinearSphere", d=d, k=k, horizon=n), preset="paper")
    r_max, c_min = 1, 1 / d
    assert agent._explore_rounds == np.ceil(
        np.cbrt(2 * np.log(2 * d) * (n * k / r_max / c_min) ** 2)
    )


@pytest.mark.parametrize("noise_std", [0, 0.1, 1])
def test_estc_commits_to_an_estimate(noise_std):
    for seed in range(8):
        arguments = {"d": 100, "k": 5, "noise_std": noise_std, "horizon": 20_000}
        agent, instance, _ = run("LinearSphere", ESTC, seed=seed, **arguments)
        assert agent.recommend() @ instance.theta > (0.9 if noise_std < 1 else 0.6)


def test_estc_needs_no_long_search_for_an_ellipsoids_design():
    actions = problem_of("LinearEllipsoid", d=500).action_set
    best = 1 / np.sum(1 / np.linalg.eigvalsh(actions.matrix))
    assert best_design(actions, np.ones(500), e_optimal=True).least_eigenvalue > 0.98 * best


@pytest.mark.slow
def test_club_as_it_comes_keeps_clusters_together():
    agent, _, _ = run("Clustered", CLUB, d=2, n_users=12, n_clusters=2, horizon=5000)
    assert 2 <= agent.labels.max() + 1 <= 4


def test_estc_names_what_it_lacks():
    with pytest.raises(CannotPlay, match="a horizon or explore_rounds"):
        ESTC(Problem(Sphere(3), noise_std=1, norm_bound=1))
    with pytest.raises(CannotPlay, match="span every direction"):
        ESTC(problem_of("LinearFinite", n_arms=3))


def test_club_is_figure_1():
    env = make("Clustered", d=2, n_users=6, n_clusters=2, separation=1.8, horizon=150)
    alpha, alpha2 = 0.7, 1.5
    agent = CLUB(env.unwrapped.problem, seed=0, preset="paper", alpha=alpha, alpha2=alpha2)
    angles = np.linspace(0, 2 * np.pi, 5000)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    matrices, vectors = np.array([np.eye(2)] * 6), np.zeros((6, 2))
    graph, counts = np.ones((6, 6), bool), set()
    env.reset(seed=0)
    for t in range(1, 151):
        count, labels = connected_components(graph)
        counts.add(count)
        assert agent.labels.tolist() == labels.tolist()
        action = agent.act()
        for user in range(6):
            members = labels == labels[user]
            inverse = np.linalg.inv(np.eye(2) + (matrices[members] - np.eye(2)).sum(axis=0))
            points = np.vstack([action[user], circle])
            widths = np.sqrt(np.sum(points @ inverse * points, axis=1) * np.log(t + 1))
            index = points @ inverse @ vectors[members].sum(axis=0) + alpha * widths
            assert index[0] >= index.max() - 1e-9
        rewards, mean, *_ = env.step(action)
        agent.update(action, mean, rewards)
        matrices += action[:, :, None] * action[:, None, :]
        vectors += rewards[:, None] * action
        estimates = np.linalg.solve(matrices, vectors[..., None])[..., 0]
        bound = alpha2 * np.sqrt((1 + np.log(1 + t)) / (1 + t))
        graph &= np.linalg.norm(estimates[:, None] - estimates, axis=2) <= 2 * bound
    assert len(counts) > 1
