"""Put the agents on one task in order, and find those that cannot be told from the best."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from hdbandit_bench.report.intervals import Estimate, jackknife_means, mean_of
from hdbandit_bench.report.tasks import ROUNDING_ERROR, Results, TaskResults, by_task
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

MEASURES = ("regret", "simple_regret")
"""Regret judges all the rounds, and simple regret only the final recommendation."""

# What stands in for each measure where the optimum is unknown.
_GAINS = {
    "regret": "gain a round over Default",
    "simple_regret": "recommendation's gain over Default",
}
_TIE_LEVEL = 0.05


@dataclass(frozen=True)
class Ranking:
    """The agents on one task, from the best to the worst. `Ranking.of` builds it.

    Attributes
    ----------
    task : TaskResults
        The task that they played.
    column : str
        The column of the results that the values come from.
    quantity : str
        What the values are, in words.
    higher_is_better : bool
        True for rewards and gains, and False for regrets.
    finals : dict of str to ndarray of shape (n_seeds,)
        Each agent's final values, with NaN for a gap. The keys are labels, in order of rank.
    failed : dict of str to int
        How many of each agent's runs raised, or gave no number.
    """

    task: TaskResults
    column: str
    quantity: str
    higher_is_better: bool
    finals: dict[str, Floats]
    failed: dict[str, int]

    @classmethod
    def of(cls, task: TaskResults, measure: str = "regret") -> "Ranking":
        """Rank a task's agents by their regret.

        Where the optimum is unknown they rank by their gain over `default`. If that has not played,
        they rank by reward, or by regret against the environment's reference.

        Parameters
        ----------
        task : TaskResults
            The task and its runs.
        measure : {"regret", "simple_regret"}, default "regret"
            What to rank by. Simple regret leaves out the agents that recommend nothing.
        """
        checks.choice("measure", measure, MEASURES)
        column = _column_of(task, measure)
        finals = {}
        failed = {}
        for agent, runs in task.agents.items():
            values = runs.finals(column)
            if measure == "regret" or _count_finite(values):
                finals[agent] = values
                without_a_number = runs.played.sum() - _count_finite(values)
                failed[agent] = int(without_a_number + (runs["failed"] or 0))

        quantity = column.removeprefix("cumulative_").replace("_", " ")
        higher_is_better = column.endswith("reward")
        if task.against != "optimum":
            default = task.label_of("default")
            if default in finals and _count_finite(finals[default]):
                sign = 1 if higher_is_better else -1
                rounds = task["horizon"] if measure == "regret" else 1
                finals = _gains(finals, over=finals[default], scale=sign / rounds)
                quantity = _GAINS[measure]
                higher_is_better = True
            elif not higher_is_better:
                quantity += " against the reference"

        losses = finals
        if higher_is_better:
            losses = {agent: -values for agent, values in finals.items()}
        return cls(
            task=task,
            column=column,
            quantity=quantity,
            higher_is_better=higher_is_better,
            finals={agent: finals[agent] for agent in _best_first(losses, failed)},
            failed=failed,
        )

    @property
    def best(self) -> str | None:
        """The first agent. None while runs are still to be played, or if every agent has failed."""
        first = next(iter(self.finals))
        if self.task["unplayed"] or self.failed[first]:
            return None
        return first

    @property
    def tied(self) -> list[str]:
        """The agents that never failed, and that paired t-tests cannot tell from `best`.

        Holm's correction keeps the chance of any false difference on the task at 5%.
        """
        if self.best is None:
            return []
        best, *others = (agent for agent in self.finals if not self.failed[agent])
        p_values = {agent: _p_value(self.finals[agent] - self.finals[best]) for agent in others}
        tied = list(others)
        for agent in sorted(others, key=p_values.__getitem__):
            if p_values[agent] * len(tied) >= _TIE_LEVEL:
                break
            tied.remove(agent)
        return tied

    @property
    def is_regret(self) -> bool:
        """Whether these are regrets whose ratios make sense. An adversary's can be negative."""
        means = [jackknife_means(values)[0] for values in self.finals.values()]
        lowest = min(np.nan_to_num(mean) for mean in means)
        return self.task.against == "optimum" and bool(lowest > -ROUNDING_ERROR)

    @property
    def is_gain(self) -> bool:
        """Whether the values are gains over `default`."""
        return self.quantity in _GAINS.values()

    @property
    def most_seeds(self) -> int:
        """The largest number of seeds on which any agent has a value."""
        return max(self.seeds(agent) for agent in self.finals)

    def seeds(self, agent: str) -> int:
        """Count the seeds on which an agent has a value.

        Parameters
        ----------
        agent : str
            Its label.
        """
        return _count_finite(self.finals[agent])

    def mean(self, agent: str) -> Estimate:
        """Return the mean of an agent's values, with its interval.

        Parameters
        ----------
        agent : str
            Its label.
        """
        estimate = mean_of(self.finals[agent])
        if self.is_gain:
            return estimate
        return self.task.agents[agent].bounded(self.column, estimate)

    def median(self, agent: str) -> float:
        """Return the median of an agent's values, or NaN if it has none.

        Parameters
        ----------
        agent : str
            Its label.
        """
        if not self.seeds(agent):
            return np.nan
        return float(np.nanmedian(self.finals[agent]))

    def worst(self, agent: str) -> float:
        """Return the worst of an agent's values, or NaN if it has none.

        Parameters
        ----------
        agent : str
            Its label.
        """
        worse_of_two = np.fmin if self.higher_is_better else np.fmax  # Both pass over NaN.
        return float(worse_of_two.reduce(self.finals[agent]))


def rankings(results: Results, measure: str = "regret") -> list[Ranking]:
    """Rank the agents on each task that has a measure.

    Parameters
    ----------
    results : DataFrame or list of TaskResults
        Rows of `load` or `compare`, or those grouped by task.
    measure : {"regret", "simple_regret"}, default "regret"
        What to rank by.
    """
    of_all_tasks = [Ranking.of(task, measure) for task in by_task(results)]
    return [ranking for ranking in of_all_tasks if ranking.finals]


def _column_of(task: TaskResults, measure: str) -> str:
    if measure == "regret":
        return task.main_column
    return "simple_regret" if task.against == "optimum" else "recommended_reward"


def _p_value(gaps: Floats) -> float:
    """Return that of a two-sided t-test of a mean of 0. It is 1 if there are too few seeds."""
    gaps = gaps[np.isfinite(gaps)]
    if len(gaps) < 2 or not gaps.any():
        return 1.0
    standard_error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    if standard_error == 0:
        return 0.0
    return float(2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / standard_error))


def _gains(finals: dict[str, Floats], over: Floats, scale: float) -> dict[str, Floats]:
    return {agent: (values - over) * scale for agent, values in finals.items()}


def _count_finite(values: Floats) -> int:
    return int(np.isfinite(values).sum())


def _best_first(losses: dict[str, Floats], failed: dict[str, int]) -> list[str]:
    """Order agents by their failures, and then by how many others beat them.

    Two agents are compared on the seeds that both have played, since a plain mean would favor one
    that happened to play only the easy instances.
    """
    rivals = [losses[agent] for agent in losses if not failed[agent]]

    def sort_key(agent: str) -> tuple[float, ...]:
        own = losses[agent]
        played = _count_finite(own)
        failed_share = failed[agent] / max(1, failed[agent] + played)
        beaten_by = sum(1 for rival in rivals if np.nansum(own - rival) > 0)
        mean_loss = np.nansum(own) / max(1, played)
        return played == 0, failed_share, beaten_by, mean_loss

    return sorted(losses, key=sort_key)
