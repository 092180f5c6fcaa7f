"""Hold the Bayesian optimizers against public implementations.

Run it as `python benchmarks/figures/baselines.py`. It writes `stored/baselines.csv`, with the least
loss that each finds without noise. GP-UCB's counterpart is played here, and needs
`pip install bayesian-optimization`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hdbandit_agents import GPUCB, BAxUS, TuRBO, Uniform
from hdbandit_bench.report.intervals import mean_of
from hdbandit_bench.report.names import number, plus_minus
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.support.arrays import Floats

STORED = Path(__file__).parent / "stored"
SEEDS = range(10)
TUNING_SEEDS = (1000, 1001)
KAPPAS = (0.5, 1, 2.576)  # The weights of exploration that GP-UCB's counterpart is tuned over


def ackley(x: Floats) -> float:
    """Return Ackley's function on [−5, 10] in each coordinate. Its least value is 0.

    Parameters
    ----------
    x : ndarray of shape (d,)
        A point of the unit cube.
    """
    z = 15 * x - 5
    funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2)))
    ripples = np.exp(np.mean(np.cos(2 * np.pi * z)))
    return float(20 + np.e - funnel - ripples)


def branin(x: Floats) -> float:
    """Return Branin's function on [−5, 10] × [0, 15]. Its least value is 0.398.

    Parameters
    ----------
    x : ndarray of shape (d,)
        A point of the unit cube. Only its first two coordinates matter.
    """
    a = 15 * x[0] - 5
    b = 15 * x[1]
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return float(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10)


class _Minimization(NamedTuple):
    """A loss on the unit cube of `d` dimensions, and the `rounds` in which to minimize it."""

    title: str
    loss: Callable[[Floats], float]
    d: int
    rounds: int


_ACKLEY = _Minimization("Ackley, d = 20, 396 rounds", ackley, d=20, rounds=396)
_EMBEDDED_BRANIN = _Minimization("Branin in d = 500, 100 rounds", branin, d=500, rounds=100)
_BRANIN = _Minimization("Branin, 40 rounds", branin, d=2, rounds=40)


def _least_loss(build: Any, task: _Minimization, seed: int) -> float:
    agent = build(Problem(Cube(task.d), horizon=task.rounds, noise_std=0), seed=seed)
    losses = []
    for _ in range(task.rounds):
        x = agent.act()
        loss = task.loss(x)
        agent.update(x, -loss)
        losses.append(loss)
    return min(losses)


def _least_loss_of_bayes_opt(kappa: float, seed: int) -> float:
    """Play bayesian-optimization's GP-UCB on Branin for 40 rounds, with the same kernel as ours."""
    from bayes_opt import BayesianOptimization, acquisition
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern

    def reward(a: float, b: float) -> float:
        return -branin(np.array([a, b]))

    bounds = {"a": (0, 1), "b": (0, 1)}
    rule = acquisition.UpperConfidenceBound(kappa)
    search = BayesianOptimization(reward, bounds, rule, random_state=seed, verbose=0)
    search.set_gp_params(kernel=ConstantKernel() * Matern([1.0, 1.0], nu=2.5))
    search.maximize(init_points=10, n_iter=30)
    return -float(search.max["target"])


def _summary(least_loss_of_seed: Callable[[int], float]) -> str:
    losses = np.array([least_loss_of_seed(seed) for seed in SEEDS])
    return f"{plus_minus(mean_of(losses))}; median {number(np.median(losses))}"


def _summary_of_tuned_bayes_opt() -> str:
    def tuning_loss(kappa: float) -> float:
        return sum(_least_loss_of_bayes_opt(kappa, seed) for seed in TUNING_SEEDS)

    kappa = min(KAPPAS, key=tuning_loss)
    return f"{_summary(partial(_least_loss_of_bayes_opt, kappa))}, with κ = {kappa}"


def _row(name: str, build: Any, task: _Minimization, theirs: str) -> dict[str, str]:
    return {
        "Agent": name,
        "Task": task.title,
        "Ours": _summary(partial(_least_loss, build, task)),
        "Theirs": theirs,
        "Uniform": _summary(partial(_least_loss, Uniform, task)),
    }


def main() -> None:
    """Play, store and print the table."""
    turbo = partial(TuRBO, n_initial=40, max_lengthscale=4)
    with threadpool_limits(1):
        bayes_opt = _summary_of_tuned_bayes_opt()
        rows = [
            # For these two, theirs is the single run that BoTorch's tutorial of each prints.
            _row("`TuRBO`", turbo, _ACKLEY, theirs="1.15"),
            _row("`BAxUS`", BAxUS, _EMBEDDED_BRANIN, theirs="0.398"),
            _row("`GPUCB`", GPUCB, _BRANIN, theirs=bayes_opt),
        ]
    table = pd.DataFrame(rows)
    table.to_csv(STORED / "baselines.csv", index=False)
    print(table.to_string())


if __name__ == "__main__":
    main()
