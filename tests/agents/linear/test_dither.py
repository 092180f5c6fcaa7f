import dataclasses
import itertools

import numpy as np
import pytest
from helpers import ask_and_tell, instance_of, make, mean_regret, problem_of, run
from scipy.stats import multivariate_normal

from hdbandit_agents import ALB, OFUL, Auto, Dither, LinTS
from hdbandit_agents.models.sketch import Sketch
from hdbandit_agents.models.spike_and_slab import Factors
from hdbandit_bench import check_agent, rollout
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Sphere


def test_a_sparse_theta_has_k_random_coordinates():
    thetas = np.array(
        [instance_of("LinearSphere", d=6, k=2, instance_seed=seed).theta for seed in range(60)]
    )
    assert set(np.count_nonzero(thetas, axis=1)) == {2}
    assert np.linalg.norm(thetas, axis=1) == pytest.approx(np.ones(60))
    assert np.count_nonzero(thetas, axis=0).min() > 10
    users = make("Clustered", d=40, k=3).unwrapped
    assert (users.problem.k, users.instance.thetas.any(axis=0).sum()) == (3, 3)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("LinearSphere", {"k": 6}, "k, with d=5, must be an integer from 1 to 5"),
        ("LinearLp", {"k": 1, "theta": [1, 0, 1]}, "k=1 conflicts with theta"),
        ("LinearEllipsoid", {"d": 100_000}, "d, on ellipsoids, .* 2,000"),
        ("Clustered", {"k": 1}, "no 5 parameters of length 1 in k=1"),
    ],
)
def test_impossible_sparse_instances_are_refused(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(name, **arguments)


@pytest.mark.slow
def test_it_buys_the_planned_information_early_and_beats_thompson_sampling():
    traces = [
        run("LinearSphere", Dither, seed=seed, d=10, horizon=10_000, noise_std=0.1)[2]
        for seed in range(12)
    ]
    assert np.mean([trace.cumulative_regret[-1] for trace in traces]) < 1.25 * 0.1 * 9 * 100
    for trace in traces:
        found = trace.diagnostics
        assert found["lambda_min"][trace.rounds == 1000] == pytest.approx(0.1 * 100, rel=0.3)
        assert found["lambda_min"][-1] == pytest.approx(0.1 * 100, rel=0.3)
        assert (found["estimation_error"] <= found["error_bound"]).all()


@pytest.mark.slow
@pytest.mark.parametrize("hide", [(), ("k", "horizon", "norm_bound")])
@pytest.mark.parametrize("d", [60, 400])
def test_it_finds_a_sparse_theta(d, hide):
    theta = np.zeros(d)
    theta[[3, 20, 41]] = 0.8, -0.48, 0.36
    agent, _, trace = run(
        "LinearSphere", Dither, hide=hide, theta=theta, k=3, noise_std=0.1, horizon=3000
    )
    assert {3, 20, 41} <= set(agent.active)
    assert len(agent.active) <= 3 + len(hide)
    assert agent.theta_hat == pytest.approx(theta, abs=0.15 if hide else 0.1)
    assert trace.cumulative_regret[-1] < 0.5 * 0.1 * d * np.sqrt(3000)
    assert hasattr(agent, "gram") == (d == 60)
    assert np.isfinite(agent.error_bound()) == (d == 60)


@pytest.mark.slow
def test_without_noise_the_sketch_does_not_run_away():
    arguments = {"d": 400, "k": 5, "noise_std": 0, "horizon": 600}
    assert mean_regret("LinearSphere", Dither, seeds=5, **arguments) < 60


@pytest.mark.parametrize(
    ("d", "k", "noise_std", "horizon", "most"),
    [(400, 3, 0.1, 3000, 500), (300, 300, 0.03, 3000, 1100), (1000, 10, 0.003, 400, 170)],
)
@pytest.mark.slow
def test_no_run_of_the_sketch_is_lost_without_k_and_a_bound(d, k, noise_std, horizon, most):
    arguments = {"d": d, "k": k, "noise_std": noise_std, "horizon": horizon}
    for seed in range(10):
        trace = run("LinearSphere", Dither, hide=("k", "norm_bound"), seed=seed, **arguments)[2]
        assert trace.cumulative_regret[-1] < most


def test_a_hundred_thousand_dimensions_need_no_matrix():
    env = make("LinearSphere", d=100_000, k=1, noise_std=0, horizon=120)
    agent = Dither(env.unwrapped.problem, seed=0)
    assert rollout(env, agent, diagnostics=()).cumulative_regret[-1] < 100
    with pytest.raises(ValueError, match="use Dither"):
        LinTS(env.unwrapped.problem)


@pytest.mark.parametrize("keep_gram", [True, False])
def test_logs_give_the_posterior_mean_of_an_enumeration(keep_gram):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(150, 8))
    rewards = rows[:, 2] * 0.7 - rows[:, 5] * 0.6 + rng.normal(size=150)
    agent = Dither(Problem(Sphere(8), noise_std=1, norm_bound=1, k=2), seed=0, keep_gram=keep_gram)
    agent.update_batch(rows, rewards)
    weights, means = [], np.zeros((28, 8))
    for mean, support in zip(means, itertools.combinations(range(8), 2), strict=True):
        used = rows[:, support]
        covariance = np.eye(150) + used @ used.T / 2
        weights.append(multivariate_normal(cov=covariance).pdf(rewards))
        mean[list(support)] = used.T @ np.linalg.solve(covariance, rewards) / 2
    expected = np.average(means, axis=0, weights=weights)
    assert agent.theta_hat == pytest.approx(expected, abs=0.01 if keep_gram else 0.06)


def test_the_sketch_is_exact_for_a_few_batches_of_one_action(monkeypatch):
    monkeypatch.setattr("hdbandit_agents.models.sketch._SLACK", 0)
    rng, sketch = np.random.default_rng(0), Sketch.empty(np.ones(9))
    prior = Factors(rng.uniform(1, 2, 9), rng.normal(size=9))
    rows, rewards = rng.normal(size=(5, 9)).repeat(3, axis=0), rng.normal(size=15)
    for t, (row, reward) in enumerate(zip(rows, rewards, strict=True)):
        if t % 3 == 0:
            sketch.next_batch(sketch.posterior(prior, 2.0, np.zeros((0, 10))), 2.0)
        sketch.add(row, reward, 1.0)
    covariance = np.linalg.inv(rows.T @ rows + np.diag(prior.precision))
    found = sketch.posterior(prior, 2.0, np.zeros((0, 10)))
    assert found.mean == pytest.approx(covariance @ (rewards @ rows / 2 + prior.shift))
    assert found.variance == pytest.approx(covariance.diagonal())


def regret_in_units(agent_class, rewards, actions, slack, **settings):
    """The regret, in the usual units, when rewards and actions are multiplied."""
    theta, rng = np.array([0.6, 0, -0.8]), np.random.default_rng(0)
    problem = Problem(
        Ball(3, actions), noise_std=0.1 * rewards, norm_bound=slack * rewards / actions, horizon=200
    )
    agent = agent_class(problem, seed=0, **settings)
    played = ask_and_tell(
        agent, lambda x: rewards * (x @ theta / actions + rng.normal(0, 0.1)), 200
    )
    return np.sum(1 - played @ theta / actions)


@pytest.mark.slow
@pytest.mark.parametrize("slack", [1, 1e6])
@pytest.mark.parametrize(
    ("agent_class", "settings"),
    [(LinTS, {}), (OFUL, {}), (ALB, {}), (Dither, {}), (Dither, {"keep_gram": False})],
)
def test_units_do_not_matter(agent_class, settings, slack):
    usual = regret_in_units(agent_class, 1, 1, slack, **settings)
    assert usual < 30
    for rewards, actions in ((2.0**40, 1), (2.0**-30, 2.0**20), (1, 2.0**-30)):
        found = regret_in_units(agent_class, rewards, actions, slack, **settings)
        assert found == pytest.approx(usual, rel=0.2)


@pytest.mark.parametrize("agent_class", [LinTS, OFUL, ALB])
def test_a_loose_norm_bound_costs_little(agent_class):
    exact, loose = (
        mean_regret(
            "LinearSphere", agent_class, seeds=10, d=2, noise_std=0.1, horizon=1000, norm_bound=b
        )
        for b in (1, 1e6)
    )
    assert loose < 1.5 * exact


def test_without_a_gram_matrix_it_keeps_the_contract():
    check_agent(Dither, make("LinearSphere", horizon=100), strict=True, keep_gram=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [("LinearSphere", {}, "Dither"), ("LinearFinite", {}, "LinTS"), ("Clustered", {}, "Cluster")],
)
def test_the_best_agent_plays_with_every_fact_hidden(name, arguments, expected):
    assert type(Auto(problem_of(name)).delegate).__name__.startswith(expected)
    hidden = ("horizon", "k", "noise_std", "norm_bound")
    agent, instance, trace = run(name, Auto, hide=hidden, noise_std=0.2, horizon=1000)
    assert trace.compiled
    assert agent.delegate.delegate.problem.noise_std == pytest.approx(0.2, rel=0.4)
    assert trace.cumulative_regret[-1] < 150
    assert instance.mean_reward(agent.recommend()) > instance.optimal_value - 0.02


def test_users_too_wide_to_cluster_learn_separately():
    arguments = {"d": 2500, "k": 2, "n_users": 2, "n_clusters": 2, "noise_std": 0.002}
    agent, instance, _ = run("Clustered", Auto, horizon=150, **arguments)
    assert instance.mean_reward(agent.recommend()) > 0.9


def test_logs_count_before_the_noise_is_known_and_after():
    problem = dataclasses.replace(problem_of("LinearSphere", d=3), noise_std=None)
    agent, rng = Auto(problem, seed=0).delegate, np.random.default_rng(0)
    rows = rng.normal(size=(100, 3))
    agent.update_batch(rows, rows[:, 0])
    assert agent.recommend()[0] > 0.9
    played = ask_and_tell(agent, lambda x: x[0] + rng.normal(0, 0.1), 70)
    agent.update_batch(rows, rows[:, 0])
    assert agent.rounds == agent.delegate.rounds == 270
    assert agent.delegate.gram == pytest.approx(2 * rows.T @ rows + played.T @ played)


@pytest.mark.parametrize("in_a_log", [False, True])
def test_a_wild_reward_that_shows_only_after_the_noise_was_measured_is_left_out(in_a_log):
    problem = Problem(Sphere(2), structure="linear", horizon=40)  # It measures for four rounds.
    agent, rng = Auto(problem, seed=0), np.random.default_rng(0)
    for t in range(4):
        action = agent.act()
        agent.update(action, -40 if t == 1 else action[0] + 0.1 * rng.normal())
    assert agent.delegate.delegate.problem.noise_std > 10
    if in_a_log:
        actions = np.array([problem.action_set.sample(rng) for _ in range(50)])
        agent.update_batch(actions, actions[:, 0] + 0.1 * rng.normal(size=50))
    ask_and_tell(agent, lambda x: x[0] + 0.1 * rng.normal(), 30)
    assert agent.delegate.delegate.problem.noise_std < 1
    assert agent.rounds > 50 * in_a_log
    assert agent.recommend()[0] > 0.9
