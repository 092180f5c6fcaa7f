import numpy as np
import pytest
from helpers import instance_of, make, mean_regret, problem_of, run

from hdbandit_agents import CABLP, RecoveryError, recover_subspace, theorem3_sizes
from hdbandit_agents.continuum.dantzig import solve_with_admm, solve_with_cvxpy
from hdbandit_bench import rollout


def error(found, truth):
    return np.linalg.norm(found.T @ found - truth.T @ truth)


@pytest.mark.parametrize("measurements", [30, 90])
def test_the_two_solvers_agree(measurements):
    rng = np.random.default_rng(0)
    sensing = rng.choice([-1, 1], (measurements, 10, 5)) / np.sqrt(measurements)
    y = np.tensordot(
        sensing, rng.normal(size=(10, 2)) @ rng.normal(size=(2, 5))
    ) + 0.1 * rng.normal(size=measurements)
    fast, reference = solve_with_admm(sensing, y, 0.5), solve_with_cvxpy(sensing, y, 0.5)
    assert np.linalg.norm(fast, "nuc") == pytest.approx(np.linalg.norm(reference, "nuc"), rel=1e-4)
    assert np.linalg.norm(np.tensordot(y - np.tensordot(sensing, fast), sensing, 1), 2) < 0.5005
    with pytest.raises(RecoveryError, match="did not converge"):
        solve_with_admm(sensing, y, 0.5, max_iterations=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise_std", "budget", "solver", "most"),
    [
        (0, 10_000, "admm", 0.02),
        (0.1, 100_000, "admm", 0.25),
        (0.1, 30_000, "least_squares", 0.12),
        (0, 2_000, "cvxpy", 0.1),
    ],
)
def test_recovery_from_a_black_box_within_its_budget(noise_std, budget, solver, most):
    instance, rng, norms = instance_of("LowRank"), np.random.default_rng(0), []

    def function(x):
        norms.append(np.linalg.norm(x))
        return instance.mean_reward(x) + noise_std * rng.normal()

    found = recover_subspace(function, 20, 2, budget, noise_std=noise_std, solver=solver, seed=0)
    assert error(found, instance.A) < most
    assert 0.9 * budget < len(norms) <= budget
    assert max(norms) <= 1.5


@pytest.mark.parametrize("solver", ["admm", "least_squares"])
def test_recovery_is_the_same_in_any_units(solver):
    instance = instance_of("LowRank", d=6)

    def found(scale):
        return recover_subspace(
            lambda x: scale * instance.mean_reward(x), 6, 2, 1500, solver=solver, seed=0
        )

    assert max(error(found(scale), found(1)) for scale in (1e-200, 1e300)) < 1e-4


def test_a_meaningless_subspace_is_reported_and_never_played():
    with pytest.raises(RecoveryError, match="same reward"):
        recover_subspace(lambda x: 1.0, 5, 1, 500)
    env = make("LowRank")
    agent = CABLP(env.unwrapped.problem, seed=0, dantzig_bound=1e6)
    for attempt in (lambda: rollout(env, agent), agent.act):
        with pytest.raises(RecoveryError, match="returns zero"):
            attempt()
    assert agent.subspace is None


@pytest.mark.parametrize(("reward", "most"), [("bump", 4500), ("decoy", 7500)])
def test_regret(reward, most):
    assert mean_regret("LowRank", CABLP, seeds=10, horizon=100_000, reward=reward) < most


def test_no_run_misses_the_distant_peak():
    def regret(seed):
        env = make("LowRank", reward="decoy", horizon=100_000, instance_seed=seed)
        agent = CABLP(env.unwrapped.problem, seed=seed)
        return rollout(env, agent, seed, diagnostics=[]).cumulative_regret[-1]

    assert max(map(regret, range(100))) < 10_000  # The lower peak loses 40,000.


@pytest.mark.parametrize("hide", [(), ["noise_std"]])
def test_the_trace_records_a_subspace_that_is_right_when_the_budget_allows(hide):
    agent, instance, trace = run("LowRank", CABLP, hide=hide, horizon=100_000, noise_std=0.001)
    errors = trace.diagnostics["subspace_error"]
    assert np.isnan(errors[trace.rounds < agent.sizes.rounds]).all()
    assert errors[-1] == pytest.approx(error(agent.subspace, instance.A))
    assert errors[-1] < 0.2


def test_sizes_by_hand_and_by_the_theorem():
    sizes = {"n_points": 4, "n_directions": 50, "repeats": 3, "step": 0.2}
    assert CABLP(problem_of("LowRank", horizon=700), **sizes).sizes._asdict() == sizes
    literal = theorem3_sizes(10, 2, 10**5, 0.1, conditioning=0.1)
    assert literal.n_points == 480  # 2k·ln(k/p) / (α·ρ²)
    assert literal.rounds > 1e20
