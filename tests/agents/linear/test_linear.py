import numpy as np
import pytest
from helpers import make, mean_regret, problem_of, run
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from hdbandit_agents import ALB, OFUL, LinTS
from hdbandit_agents.linear.oracle.spectrum import Spectrum
from hdbandit_bench import check_agent, rollout
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ellipsoid, EllipsoidUnion, FiniteSet, LpSphere, Sphere
from hdbandit_gym.envs.random_sets import random_matrix
from hdbandit_gym.kernels.streams import orthonormal_rows

SETS = {
    "sphere": lambda rng, d: Sphere(d),
    "ellipsoid": lambda rng, d: Ellipsoid(random_matrix(rng, d, 30)),
    "off-center": lambda rng, d: Ellipsoid(
        random_matrix(rng, d), rng.choice([0.2, 2]) * rng.normal(size=d)
    ),
    "lch": lambda rng, d: EllipsoidUnion([random_matrix(rng, d) for _ in range(3)]),
    "finite": lambda rng, d: FiniteSet(rng.normal(size=(9, d))),
}


def optimistic_value(agent):
    covariance = np.linalg.inv(agent.gram + agent.regularization * np.eye(agent.problem.d))
    estimate, radius = agent.theta_hat, agent.confidence_radius
    return lambda x: x @ estimate + radius * np.sqrt(x @ covariance @ x)


def searched_best(value, actions, rng):
    if isinstance(actions, FiniteSet):
        return max(map(value, actions.points))
    starts = sorted((actions.sample(rng) for _ in range(150)), key=value)[-6:]
    return max(-minimize(lambda x: -value(actions.project(x)), x, tol=1e-11).fun for x in starts)


@pytest.mark.parametrize("kind", SETS)
@pytest.mark.parametrize(
    "case", ["generic", "zero estimate", "orthogonal to the weakest", "repeated eigenvalues"]
)
@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), d=st.integers(1, 4))
@pytest.mark.slow
def test_no_search_beats_the_optimistic_action(kind, case, seed, d):
    rng = np.random.default_rng(seed)
    actions = SETS[kind](rng, d)
    agent = OFUL(Problem(actions, noise_std=0.5, norm_bound=1), seed=seed)
    lengths = np.sort(
        rng.choice([1.0, 3.0], d) if case == "repeated eigenvalues" else rng.uniform(0.1, 8, d)
    )
    rows = lengths[:, None] * orthonormal_rows(rng, d, d)
    rewards = rng.normal(size=d) * (case != "zero estimate")
    if kind == "ellipsoid":
        rows = rows @ np.linalg.cholesky(actions.matrix).T
    if case == "orthogonal to the weakest":
        rewards[0] = 0
    agent.update_batch(rows, rewards)
    value, action = optimistic_value(agent), agent.act()
    assert actions.contains(action)
    assert value(action) >= searched_best(value, actions, rng) - 1e-9


@pytest.mark.slow
def test_ascent_on_the_lp_sphere_is_close():
    agent = run("LinearLp", OFUL, horizon=200)[0]
    value = optimistic_value(agent)
    assert value(agent.act()) > 0.99 * searched_best(
        value, LpSphere(5, 4), np.random.default_rng(0)
    )


@given(seed=st.integers(0, 10**6), d=st.integers(1, 12))
def test_the_spectrum_follows_awkward_updates(seed, d):
    rng, matrix = np.random.default_rng(seed), 1e-6 * np.eye(d)
    spectrum = Spectrum.of(np.full(d, 1e-6), np.eye(d))
    for _ in range(40):
        x = rng.normal(size=d) * rng.choice([0, 1e-9, 1, 1, 100], d)
        x = spectrum.basis[rng.integers(d)].copy() if rng.random() < 0.2 else x
        spectrum.add(x, 2.0)
        matrix += 2 * np.outer(x, x)
        assert (
            np.abs((spectrum.basis.T * spectrum.values) @ spectrum.basis - matrix).max()
            < 1e-11 * matrix.max()
        )
    assert np.abs(spectrum.basis @ spectrum.basis.T - np.eye(d)).max() < 1e-12
    assert (np.diff(spectrum.values) >= 0).all()


@pytest.mark.parametrize("agent_class", [OFUL, LinTS, ALB])
def test_inference_is_the_textbooks_from_logs_or_one_by_one(agent_class):
    rng = np.random.default_rng(0)
    rows, rewards = rng.normal(size=(50, 5)), rng.normal(size=50)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    batch, single = (
        agent_class(problem_of("LinearSphere"), seed=0, regularization=2, delta=0.1)
        for _ in range(2)
    )
    batch.update_batch(rows, rewards)
    for row, reward in zip(rows, rewards, strict=True):
        single.update(row, reward)
    design = rows.T @ rows + 2 * np.eye(5)
    radius = np.sqrt(np.log(np.linalg.det(design / 2)) + 2 * np.log(10))
    radius += np.sqrt(2) * batch._norm_bound
    assert batch.gram == pytest.approx(rows.T @ rows)
    assert batch.theta_hat == pytest.approx(np.linalg.solve(design, rewards @ rows))
    assert batch.error_bound() == pytest.approx(radius / np.sqrt(np.linalg.eigvalsh(design)[0]))
    with pytest.raises(ValueError, match="rewards must be finite"):
        batch.update_batch(rows, [*rewards[1:], np.nan])
    assert batch.act().tolist() == single.act().tolist()


def test_thompson_sampling_draws_from_the_posterior():
    rng = np.random.default_rng(0)
    agent = LinTS(Problem(Sphere(3), noise_std=0.5, norm_bound=2), seed=0)
    rows = rng.normal(size=(4, 3)) * [1, 0.2, 3]
    agent.update_batch(rows, rng.normal(size=4))
    covariance = 0.25 * np.linalg.inv(rows.T @ rows + np.eye(3) / 16)
    expected = rng.multivariate_normal(agent.theta_hat, covariance, 20_000)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    drawn = np.array([agent.act() for _ in range(20_000)])
    assert drawn.mean(axis=0) == pytest.approx(expected.mean(axis=0), abs=0.02)
    assert np.cov(drawn.T) == pytest.approx(np.cov(expected.T), abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("noise_std", [1.0, 0.0])
def test_a_million_rounds_lose_no_accuracy(noise_std):
    agent = run("LinearSphere", OFUL, horizon=10**6, noise_std=noise_std)[0]
    fresh, value = OFUL(agent.problem, seed=0), optimistic_value(agent)
    fresh._evidence = agent._evidence
    assert value(agent.act()) == pytest.approx(value(fresh.act()), abs=1e-8)
    sampler = run("LinearSphere", LinTS, horizon=10**6, noise_std=noise_std)[0]
    assert sampler._current_phase().policy.posterior.estimate == pytest.approx(
        sampler.theta_hat, abs=1e-6 if noise_std else 1e-3
    )


def test_the_papers_alb_is_algorithm_1():
    rng, problem = np.random.default_rng(0), problem_of("LinearSphere", d=2, norm_bound=10)
    agent, bounds, delta = ALB(problem, seed=0, preset="paper", first_epoch=20), [10.0], 0.025
    angles = np.linspace(0, 2 * np.pi, 200_000)
    for length in (20, 40, 80):
        rows, rewards = rng.normal(size=(length, 2)), rng.normal(size=length)
        agent.update_batch(rows, rewards)
        design = rows.T @ rows + np.eye(2)
        radius = np.sqrt(np.log(np.linalg.det(design) / delta**2)) + bounds[-1]
        rim = np.linalg.solve(design, rewards @ rows) + radius * np.column_stack(
            [np.cos(angles), np.sin(angles)]
        ) @ np.linalg.inv(np.linalg.cholesky(design))
        bounds.append(np.linalg.norm(rim, axis=1).max())
        delta /= 2
    assert agent.norm_estimates == pytest.approx(bounds)
    assert not agent.gram.any()
    assert agent.recommend() == pytest.approx(
        problem.action_set.argmax(np.linalg.solve(design, rewards @ rows))
    )


def test_practical_alb_pays_little_for_a_loose_bound():
    agent, _, trace = run("LinearSphere", ALB, horizon=100_000, norm_bound=100)
    assert agent.norm_estimates == sorted(agent.norm_estimates, reverse=True)
    assert 1 <= trace.diagnostics["norm_estimate"][-1] < 1.2
    assert trace.cumulative_regret[-1] < 1.15 * mean_regret("LinearSphere", OFUL, horizon=100_000)


@pytest.mark.parametrize("noise_std", [1.0, 0.01])
def test_thompson_sampling_has_low_regret_and_infers_for_free(noise_std):
    traces = [
        run("LinearSphere", LinTS, seed=seed, horizon=100_000, noise_std=noise_std)[2]
        for seed in range(20)
    ]
    scale = noise_std * np.sqrt(100_000)
    assert np.mean([trace.cumulative_regret[-1] for trace in traces]) < 1.4 * 5 * scale
    assert np.mean([trace.diagnostics["lambda_min"][-1] for trace in traces]) == pytest.approx(
        2**0.5 * scale, rel=0.1
    )
    assert all(
        (trace.diagnostics["estimation_error"] <= trace.diagnostics["error_bound"]).all()
        for trace in traces
    )


@pytest.mark.parametrize("agent_class", [OFUL, LinTS, ALB])
@pytest.mark.parametrize("noise_std", [0, 1])
def test_zero_theta(agent_class, noise_std):
    agent, _, trace = run("LinearSphere", agent_class, theta=[0, 0, 0], noise_std=noise_std)
    assert trace.cumulative_regret[-1] == 0
    assert np.linalg.norm(agent.theta_hat) <= agent.error_bound() < 1


def test_the_first_action_favors_no_axis():
    firsts = np.array(
        [OFUL(problem_of("LinearSphere", d=3), seed=seed).act() for seed in range(200)]
    )
    assert np.abs(firsts.mean(axis=0)).max() < 0.15
    assert np.mean(firsts**2, axis=0) == pytest.approx([1 / 3] * 3, abs=0.08)


@pytest.mark.slow
def test_off_center_ellipsoids_and_a_single_arm():
    check_agent(OFUL, make("LinearEllipsoid", center=[0.5, 2, 0], horizon=100), strict=True)
    env = make("LinearFinite", n_arms=1, horizon=10)
    assert rollout(env, OFUL(env.unwrapped.problem)).cumulative_regret[-1] == 0


@pytest.mark.parametrize("preset", ["paper", "practical"])
def test_all_of_albs_confidence_sets_together_spend_at_most_delta(preset):
    agent = ALB(problem_of("LinearSphere", norm_bound=1e3), seed=0, preset=preset, first_epoch=1)
    rng, used = np.random.default_rng(0), set()
    for epoch in range(12):
        used.add((agent.regularization, agent._confidence.delta))
        agent.update_batch(rng.normal(size=(2**epoch, 5)), rng.normal(size=2**epoch))
    assert len(used) > 2
    assert 0.025 < sum(delta for _, delta in used) <= 0.05
