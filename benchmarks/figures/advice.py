"""Whether Auto's answers hold where they are easy to get wrong: python benchmarks/figures/advice.py

It stores its two tables for `figures.py`.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from hdbandit_agents import Auto
from hdbandit_bench.report.intervals import mean_of
from hdbandit_bench.report.names import plus_minus
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.support.arrays import Floats

STORED = Path(__file__).parent / "stored"
SEEDS, CONFIRMING_SEEDS, CONFIRMING_ROUNDS = 100, 400, 600


class System(NamedTuple):
    """A round pays `usual`, Gaussian noise and the drift so far; and `rare` with a `chance`."""

    d: int
    rounds: int
    noise: float
    usual: Callable[[Floats], float] = lambda x: 0.0
    rare: float = 0.0
    chance: Callable[[Floats], float] = lambda x: 0.0
    drift: float = 0.0

    def mean(self, x: Floats) -> float:
        return self.usual(x) + self.rare * self.chance(x)

    def draw(self, x: Floats, t: int, rng: np.random.Generator) -> float:
        rare = self.rare * (rng.random() < self.chance(x))
        return self.usual(x) + rare + self.noise * rng.normal() + self.drift * t / self.rounds


def _squares(x: Floats, center: float) -> float:
    return float(np.sum((x - center) ** 2))


SYSTEMS = {
    "No knob matters, and rewards drift by 3": System(10, 600, 1.0, drift=3.0),
    "Up to 15% of rounds pay 100": System(5, 600, 0.1, rare=100, chance=lambda x: 0.15 * x[0]),
    "x₀ pays, but past ½ an outage costs 50": System(
        5, 600, 0.1, lambda x: x[0], rare=-50, chance=lambda x: 0.08 * max(x[0] - 0.5, 0)
    ),
    "A bowl": System(40, 150, 0.03, lambda x: -_squares(x, 0.7)),
    "A bowl in one knob": System(1, 300, 0.02, lambda x: -81 * _squares(x, 2 / 3)),
    "The default is on a peak 0.04 wide in 4 knobs, and 1.5 high": System(
        10, 600, 1.0, lambda x: 1.5 * math.exp(-_squares(x[:4], 0.5) / (2 * 0.04**2))
    ),
    "Clicks at 1% to 5%, from 2.5%": System(
        5,
        10_000,
        0.0,
        rare=1,
        chance=lambda x: 0.01 + 0.04 * math.exp(-_squares(x[:2], 0.75) / 0.1275),
    ),
}


class Outcome(NamedTuple):
    """Gains a round over the default."""

    advice: float
    earned: float
    covered: bool


def searched(system: System, seed: int) -> Outcome:
    agent, rng = Auto(Problem(Cube(system.d)), seed=seed), np.random.default_rng([seed, 1])
    default, total = system.mean(agent.problem.start), 0.0
    for t in range(system.rounds):
        agent.update(x := agent.act(), system.draw(x, t, rng))
        total += system.mean(x) - default
    truth, (_, low, high) = system.mean(agent.recommend()) - default, agent.gain()
    return Outcome(truth, total / system.rounds, low <= truth <= high)


def verdicts(gain: float, seed: int) -> set[str]:
    """All that an A/B test said, under noise of 1 and a drift of 3."""
    system = System(3, CONFIRMING_ROUNDS, 1.0, lambda x: gain * (x[0] > 0.6), drift=3.0)
    agent, rng = Auto(Problem(Cube(3)), seed=seed), np.random.default_rng([seed, 1])
    agent.move_to([0.8, 0.5, 0.5])
    agent.confirm()
    said: set[str] = set()
    for t in range(system.rounds):
        agent.update(x := agent.act(), system.draw(x, t, rng))
        said.add(agent.gain().verdict)
    return said


def _searches(name: str, system: System) -> dict[str, str]:
    runs = Parallel(-1)(delayed(searched)(system, seed) for seed in range(SEEDS))
    advice, earned, covered = np.array(runs).T
    return {
        "System": name,
        "Knobs": str(system.d),
        "Rounds": f"{system.rounds:,}",
        "Noise": f"{system.noise:g}",
        "Gain of the advice": plus_minus(mean_of(advice)),
        "Earned a round": plus_minus(mean_of(earned)),
        "Coverage": f"{covered.mean():.0%}",
    }


def _tests(gain: float) -> dict[str, str]:
    runs = Parallel(-1)(delayed(verdicts)(gain, seed) for seed in range(CONFIRMING_SEEDS))
    shares = {each: np.mean([each in said for said in runs]) for each in ("better", "worse")}
    return {"True gain": f"{gain:g}"} | {f"Ever `{v}`": f"{at:.1%}" for v, at in shares.items()}


if __name__ == "__main__":
    tables = {
        "advice": [_searches(name, system) for name, system in SYSTEMS.items()],
        "confirm": [_tests(gain) for gain in (0.0, 0.25, 0.5)],
    }
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(STORED / f"{name}.csv", index=False)
        print(pd.DataFrame(rows).to_string(index=False))
