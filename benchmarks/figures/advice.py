"""Check whether Auto's answers hold where they are easy to get wrong.

Run it as `python benchmarks/figures/advice.py`. It writes `advice.csv` and `confirm.csv` into
`stored/`, from which `write_figures.py` fills the manual's tables.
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
SEARCH_SEEDS = 100
AB_TEST_SEEDS = 400
AB_TEST_ROUNDS = 600
AB_TEST_GAINS = (0.0, 0.25, 0.5)


class NoisySystem(NamedTuple):
    """A made-up system whose knobs lie in [0, 1], with the default in the middle.

    A round pays the `usual` reward, Gaussian noise and the drift so far, and sometimes `rare` too.

    Attributes
    ----------
    d : int
        The number of knobs.
    rounds : int
        How long it is tuned.
    noise : float
        The standard deviation of the noise.
    usual : callable
        The reward that a setting earns in every round. By default it is 0.
    rare : float, default 0
        What a rare event adds to the reward.
    chance : callable
        The chance of that event, given the setting. By default it is 0.
    drift : float, default 0
        How far all rewards rise from the first round to the last.
    """

    d: int
    rounds: int
    noise: float
    usual: Callable[[Floats], float] = lambda x: 0.0
    rare: float = 0.0
    chance: Callable[[Floats], float] = lambda x: 0.0
    drift: float = 0.0

    def mean(self, x: Floats) -> float:
        """Return a setting's mean reward, without the drift.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The setting.
        """
        return self.usual(x) + self.rare * self.chance(x)

    def draw(self, x: Floats, t: int, rng: np.random.Generator) -> float:
        """Draw the reward of one round.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The setting.
        t : int
            The round, from 0.
        rng : Generator
            The source of the rare event and the noise.
        """
        reward = self.usual(x)
        if rng.random() < self.chance(x):
            reward += self.rare
        reward += self.noise * rng.normal()
        return reward + self.drift * t / self.rounds


def _squared_distance(x: Floats, center: float) -> float:
    return float(np.sum((x - center) ** 2))


SYSTEMS = {
    "No knob matters, and rewards drift by 3": NoisySystem(d=10, rounds=600, noise=1.0, drift=3.0),
    "Up to 15% of rounds pay 100": NoisySystem(
        d=5, rounds=600, noise=0.1, rare=100, chance=lambda x: 0.15 * x[0]
    ),
    "x₀ pays, but past ½ an outage costs 50": NoisySystem(
        d=5,
        rounds=600,
        noise=0.1,
        usual=lambda x: x[0],
        rare=-50,
        chance=lambda x: 0.08 * max(x[0] - 0.5, 0),
    ),
    "A bowl": NoisySystem(d=40, rounds=150, noise=0.03, usual=lambda x: -_squared_distance(x, 0.7)),
    "A bowl in one knob": NoisySystem(
        d=1, rounds=300, noise=0.02, usual=lambda x: -81 * _squared_distance(x, 2 / 3)
    ),
    "The default is on a peak 0.04 wide in 4 knobs, and 1.5 high": NoisySystem(
        d=10,
        rounds=600,
        noise=1.0,
        usual=lambda x: 1.5 * math.exp(-_squared_distance(x[:4], 0.5) / (2 * 0.04**2)),
    ),
    "Clicks at 1% to 5%, from 2.5%": NoisySystem(
        d=5,
        rounds=10_000,
        noise=0.0,
        rare=1,
        chance=lambda x: 0.01 + 0.04 * math.exp(-_squared_distance(x[:2], 0.75) / 0.1275),
    ),
}


class SearchGains(NamedTuple):
    """What one search achieved, in true mean reward a round beyond the default's.

    Attributes
    ----------
    advice : float
        The gain of the final `recommend()`.
    earned : float
        The mean gain of the settings that were played on the way.
    covered : bool
        Whether the interval of `gain()` holds the gain of the advice.
    """

    advice: float
    earned: float
    covered: bool


def searched(system: NoisySystem, seed: int) -> SearchGains:
    """Let Auto tune a system, and judge it by the true means.

    Parameters
    ----------
    system : NoisySystem
        What to tune.
    seed : int
        Fixes the draws of both.
    """
    agent = Auto(Problem(Cube(system.d)), seed=seed)
    rng = _noise_generator(seed)
    default_reward = system.mean(agent.problem.start)
    total_gain = 0.0
    for t in range(system.rounds):
        x = agent.act()
        agent.update(x, system.draw(x, t, rng))
        total_gain += system.mean(x) - default_reward
    true_gain = system.mean(agent.recommend()) - default_reward
    claimed = agent.gain()
    return SearchGains(
        advice=true_gain,
        earned=total_gain / system.rounds,
        covered=claimed.low <= true_gain <= claimed.high,
    )


def verdicts(gain: float, seed: int) -> set[str]:
    """Run Auto's A/B test under noise of 1 and a drift of 3, and return all that it ever said.

    The verdict is read after every round, as an impatient user would.

    Parameters
    ----------
    gain : float
        The true gain a round of the tested setting over the default.
    seed : int
        Fixes the draws.
    """
    system = NoisySystem(
        d=3,
        rounds=AB_TEST_ROUNDS,
        noise=1.0,
        usual=lambda x: gain if x[0] > 0.6 else 0.0,
        drift=3.0,
    )
    agent = Auto(Problem(Cube(system.d)), seed=seed)
    rng = _noise_generator(seed)
    agent.move_to([0.8, 0.5, 0.5])
    agent.confirm()
    said: set[str] = set()
    for t in range(system.rounds):
        x = agent.act()
        agent.update(x, system.draw(x, t, rng))
        said.add(agent.gain().verdict)
    return said


def _noise_generator(seed: int) -> np.random.Generator:
    """Return a generator that shares no draws with an agent of the same seed."""
    return np.random.default_rng([seed, 1])


def _search_row(name: str, system: NoisySystem) -> dict[str, str]:
    runs = Parallel(n_jobs=-1)(delayed(searched)(system, seed) for seed in range(SEARCH_SEEDS))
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


def _ab_test_row(gain: float) -> dict[str, str]:
    runs = Parallel(n_jobs=-1)(delayed(verdicts)(gain, seed) for seed in range(AB_TEST_SEEDS))
    row = {"True gain": f"{gain:g}"}
    for verdict in ("better", "worse"):
        share = np.mean([verdict in said for said in runs])
        row[f"Ever `{verdict}`"] = f"{share:.1%}"
    return row


def main() -> None:
    """Play, store and print both tables."""
    tables = {
        "advice": pd.DataFrame([_search_row(name, system) for name, system in SYSTEMS.items()]),
        "confirm": pd.DataFrame([_ab_test_row(gain) for gain in AB_TEST_GAINS]),
    }
    for name, table in tables.items():
        table.to_csv(STORED / f"{name}.csv", index=False)
        print(table.to_string(index=False))


if __name__ == "__main__":
    main()
