"""The agents on one task in order, and which of them cannot be told from the best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from hdbandit_bench.report.curves import Curves
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats

MEASURES = ("regret", "simple_regret")
_GAINS = {
    "regret": "gain a round over Default",
    "simple_regret": "recommendation's gain over Default",
}
_HIGHER_IS_BETTER = ("cumulative_reward", "recommended_reward")


@dataclass(frozen=True)
class Ranking:
    quantity: str
    """What the values are, in words."""
    finals: dict[str, Floats]
    """Each agent's values, the best agent first. They are aligned by seed, with NaN for a gap."""
    higher_is_better: bool

    @classmethod
    def of(cls, entrants: Sequence[Curves], measure: str = "regret") -> "Ranking":
        """By regret. Where the optimum is unknown, by the gain over `default`, if that played."""
        first = entrants[0]
        if checks.choice("measure", measure, MEASURES) == "regret":
            column, rounds = first.measure, first["horizon"]
        else:
            measured = any(curves.has("simple_regret") for curves in entrants)
            column, rounds = "simple_regret" if measured else "recommended_reward", 1
        finals = aligned([curves for curves in entrants if curves.has(column)], column)
        quantity = column.removeprefix("cumulative_").replace("_", " ")
        higher, known = column in _HIGHER_IS_BETTER, first["regret_against"] == "optimum"
        if not known and "default" in finals:
            scale = (1 if higher else -1) / rounds
            finals = {agent: (own - finals["default"]) * scale for agent, own in finals.items()}
            quantity, higher = _GAINS[measure], True
        elif not known and not higher:
            quantity += " against the reference"
        order = sorted(
            (agent for agent, own in finals.items() if not np.isnan(own).all()),
            key=lambda agent: np.nanmean(finals[agent]),
            reverse=higher,
        )
        return cls(quantity, {agent: finals[agent] for agent in order}, higher)

    @property
    def best(self) -> str:
        return next(iter(self.finals))

    @property
    def is_regret(self) -> bool:
        """Whether there are regrets against a known optimum, so that their ratios make sense."""
        return self.quantity in ("regret", "simple regret") and bool(self.finals)

    @property
    def is_gain(self) -> bool:
        return self.quantity in _GAINS.values()

    def ties(self, agent: str) -> bool:
        """Whether a paired t-test at 5% fails to tell the agent from the best.

        The bootstrap would tell too many apart when seeds are few.
        """
        gaps = self.finals[agent] - self.finals[self.best]
        gaps = gaps[~np.isnan(gaps)]
        if len(gaps) < 2:
            return True
        error = gaps.std(ddof=1) / np.sqrt(len(gaps))
        return bool(abs(gaps.mean()) <= stdtrit(len(gaps) - 1, 0.975) * error)


def aligned(entrants: Sequence[Curves], column: str) -> dict[str, Floats]:
    """Each agent's final values, over all the seeds that any of them has played."""
    seeds = np.unique(np.concatenate([np.empty(0), *(curves.seeds for curves in entrants)]))
    finals = {curves["agent"]: np.full(len(seeds), np.nan) for curves in entrants}
    for curves in entrants:
        finals[curves["agent"]][np.searchsorted(seeds, curves.seeds)] = curves.last(column)
    return finals
