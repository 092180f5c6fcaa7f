"""Hold the Bayesian optimizers against public implementations.

Run it as `python benchmarks/figures/baselines.py`.
GP-UCB's counterpart is played here, and needs `pip install bayesian-optimization`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hdbandit_agents import GPUCB, BAxUS, TuRBO, Uniform
from hdbandit_bench.report.intervals import mean_of
from hdbandit_bench.report.names import number, plus_minus
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.support.arrays import Floats

SEEDS = range(10)


def ackley(x: Floats) -> float:
    z = 15 * x - 5
    funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2)))
    return float(20 + np.e - funnel - np.exp(np.mean(np.cos(2 * np.pi * z))))


def branin(x: Floats) -> float:
    a, b = 15 * x[0] - 5, 15 * x[1]
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return float(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10)


def least(build: Any, loss: Callable[[Floats], float], d: int, rounds: int, seed: int) -> float:
    agent, losses = build(Problem(Cube(d), horizon=rounds, noise_std=0), seed=seed), []
    for _ in range(rounds):
        losses.append(loss(x := agent.act()))
        agent.update(x, -losses[-1])
    return min(losses)


def least_of_bayes_opt(kappa: float, seed: int) -> float:
    from bayes_opt import BayesianOptimization, acquisition
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern

    bounds, rule = {"a": (0, 1), "b": (0, 1)}, acquisition.UpperConfidenceBound(kappa)
    search = BayesianOptimization(
        lambda a, b: -branin(np.array([a, b])), bounds, rule, random_state=seed, verbose=0
    )
    search.set_gp_params(kernel=ConstantKernel() * Matern([1.0, 1.0], nu=2.5))
    search.maximize(init_points=10, n_iter=30)
    return -float(search.max["target"])


def summary(run: Callable[[int], float]) -> str:
    losses = np.array([*map(run, SEEDS)])
    return f"{plus_minus(mean_of(losses))}; median {number(np.median(losses))}"


def row(name: str, build: Any, task: str, theirs: str, *sizes: Any) -> dict[str, str]:
    ours, blind = (summary(partial(least, each, *sizes)) for each in (build, Uniform))
    return {"Agent": name, "Task": task, "Ours": ours, "Theirs": theirs, "Uniform": blind}


if __name__ == "__main__":
    with threadpool_limits(1):
        turbo = partial(TuRBO, n_initial=40, max_lengthscale=4)
        kappa = min(
            (0.5, 1, 2.576), key=lambda at: sum(least_of_bayes_opt(at, s) for s in (1000, 1001))
        )
        played = f"{summary(partial(least_of_bayes_opt, kappa))}, with κ = {kappa}"
        rows = [
            row("`TuRBO`", turbo, "Ackley, d = 20, 396 rounds", "1.15", ackley, 20, 396),
            row("`BAxUS`", BAxUS, "Branin in d = 500, 100 rounds", "0.398", branin, 500, 100),
            row("`GPUCB`", GPUCB, "Branin, 40 rounds", played, branin, 2, 40),
        ]
    pd.DataFrame(rows).to_csv(Path(__file__).parent / "stored" / "baselines.csv", index=False)
    print(pd.DataFrame(rows).to_string())
