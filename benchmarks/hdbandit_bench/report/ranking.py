"""The agents on one task in order, and which of them cannot be told from the best."""

from dataclasses import dataclass

import numpy as np

from hdbandit_bench.report.intervals import mean_of, means
from hdbandit_bench.report.tasks import Results, TaskResults, by_task
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

MEASURES = ("regret", "simple_regret")
_GAINS = {
    "regret": "gain a round over Default",
    "simple_regret": "recommendation's gain over Default",
}


@dataclass(frozen=True)
class Ranking:
    task: TaskResults
    quantity: str
    """What the values are, in words."""
    higher_is_better: bool
    finals: dict[str, Floats]
    """Each agent's values by seed, with NaN for a gap. The agents are in order."""
    failed: dict[str, int]
    """Each agent's runs that raised, or that gave no number."""

    @classmethod
    def of(cls, task: TaskResults, measure: str = "regret") -> "Ranking":
        """By regret. Where the optimum is unknown, by the gain over `default`, if that played."""
        known, by_regret = task.against == "optimum", measure == "regret"
        if checks.choice("measure", measure, MEASURES) == "regret":
            column, rounds = task.measure, task["horizon"]
        else:
            column, rounds = "simple_regret" if known else "recommended_reward", 1
        finals = {agent: runs.finals(column) for agent, runs in task.agents.items()}
        finals = {agent: own for agent, own in finals.items() if by_regret or _count(own)}
        failed = {
            agent: int(runs.played.sum() - _count(finals[agent]) + (runs["failed"] or 0))
            for agent, runs in task.agents.items()
            if agent in finals
        }
        quantity = column.removeprefix("cumulative_").replace("_", " ")
        higher, default = column.endswith("reward"), task.playing("default")
        if not known and default in finals and _count(finals[default]):
            scale = (1 if higher else -1) / rounds
            finals = {agent: (own - finals[default]) * scale for agent, own in finals.items()}
            quantity, higher = _GAINS[measure], True
        elif not known and not higher:
            quantity += " against the reference"
        order = _in_order({at: -own if higher else own for at, own in finals.items()}, failed)
        return cls(task, quantity, higher, {agent: finals[agent] for agent in order}, failed)

    @property
    def best(self) -> str | None:
        """None while runs are still to be played, or if every agent has failed."""
        first = next(iter(self.finals))
        return None if self.task["unplayed"] or self.failed[first] else first

    @property
    def tied(self) -> list[str]:
        """Those that never failed, and that a paired t-test at 5% cannot tell from the best."""
        if self.best is None:
            return []
        best, *others = (agent for agent in self.finals if not self.failed[agent])
        gaps = {agent: mean_of(self.finals[agent] - self.finals[best]) for agent in others}
        return [agent for agent, gap in gaps.items() if not (gap.low > 0 or gap.high < 0)]

    @property
    def is_regret(self) -> bool:
        """Whether these are regrets whose ratios make sense. An adversary's can be negative."""
        lowest = min(np.nan_to_num(means(own)[0]) for own in self.finals.values())
        return self.task.against == "optimum" and bool(lowest > -1e-9)

    @property
    def is_gain(self) -> bool:
        return self.quantity in _GAINS.values()

    def seeds(self, agent: str) -> int:
        return _count(self.finals[agent])

    def median(self, agent: str) -> float:
        return float(np.nanmedian(self.finals[agent])) if self.seeds(agent) else np.nan

    def worst(self, agent: str) -> float:
        return float((np.fmin if self.higher_is_better else np.fmax).reduce(self.finals[agent]))


def rankings(results: Results, measure: str = "regret") -> list[Ranking]:
    """Of the tasks that have this measure."""
    found = [Ranking.of(task, measure) for task in by_task(results)]
    return [ranking for ranking in found if ranking.finals]


def _count(values: Floats) -> int:
    return int(np.isfinite(values).sum())


def _in_order(losses: dict[str, Floats], failed: dict[str, int]) -> list[str]:
    """By failures, and then by the agents that do better on the seeds that both have played."""
    others = [losses[agent] for agent in losses if not failed[agent]]

    def place(agent: str) -> tuple[float, ...]:
        played, own = _count(losses[agent]), losses[agent]
        beaten_by = sum(bool(np.nansum(own - other) > 0) for other in others)
        share = failed[agent] / max(1, failed[agent] + played)
        return not played, share, beaten_by, np.nansum(own) / max(1, played)

    return sorted(losses, key=place)
