"""The statistics that a cell of the manual's tables can show. tables.toml names them."""

from collections.abc import Callable

import numpy as np

from hdbandit_bench import regret_ratios
from hdbandit_bench.report.intervals import Estimate, mean_of
from hdbandit_bench.report.names import bracketed, number, plus_minus, spelled
from hdbandit_bench.report.tasks import Runs, TaskResults
from hdbandit_gym.support.arrays import Floats

FEWEST_SEEDS = 10


def cell(tasks: list[TaskResults], statistic: str, agent: str, *more: str) -> str:
    """Return the text of a cell. It is empty if the agent, or its rival, has not played.

    Parameters
    ----------
    tasks : list of TaskResults
        Those of the cell's row.
    statistic : str
        A key of `OF_ONE_TASK` or `OF_MANY_TASKS`.
    agent : str
        An agent's name or label.
    *more : str
        The statistic's further arguments. For "ratio" and "gain", the first is the rival.
    """
    played = {task: task.agents[label] for task in tasks if (label := task.find(agent))}
    if not played:
        return ""
    if statistic in ("ratio", "gain") and not all(task.find(more[0]) for task in played):
        return ""
    if any(runs["failed"] or runs.played.sum() < FEWEST_SEEDS for runs in played.values()):
        raise ValueError(f"{agent} has failed runs or too few seeds, near {tasks[0].label}")
    if statistic in OF_MANY_TASKS:
        return OF_MANY_TASKS[statistic](list(played), agent, *more)
    ((task, runs),) = played.items()
    return OF_ONE_TASK[statistic](task, runs, *more)


def _mean(task: TaskResults, runs: Runs, column: str | None = None) -> str:
    """By default of the regret, or where that is unknown of the reward a round."""
    if column:
        values = runs.finals(column)
    elif task.against == "optimum":
        values = runs.finals("cumulative_regret")
    else:
        values = runs.finals("cumulative_reward") / task["horizon"]
    return plus_minus(mean_of(values))


def _gain(task: TaskResults, runs: Runs, rival: str, column: str = "cumulative_reward") -> str:
    """The mean lead over a rival, by default in the reward a round."""
    gaps = runs.finals(column) - task.agents[str(task.find(rival))].finals(column)
    if column == "cumulative_reward":
        gaps = gaps / task["horizon"]
    return plus_minus(mean_of(gaps))


def _setting(task: TaskResults, runs: Runs) -> str:
    shown = {key: value for key, value in runs.settings.items() if value is not False}
    return f"`{spelled(shown)}`"


def _worst(task: TaskResults, runs: Runs) -> str:
    return number(_worst_regret(runs))


def _ratio(tasks: list[TaskResults], agent: str, rival: str, measure: str = "regret") -> str:
    ratios = regret_ratios(tasks, rival, measure).set_index("agent")
    row = ratios.loc[tasks[0].find(agent)]
    return bracketed(Estimate(row.ratio, row.ratio_low, row.ratio_high), 2)


def _average(tasks: list[TaskResults], agent: str, column: str, horizon: str) -> str:
    """The mean over the tasks of one horizon. The interval is over the seeds."""
    return plus_minus(mean_of(_finals_by_task(tasks, agent, column, horizon).mean(axis=0)))


def _lowest(tasks: list[TaskResults], agent: str, column: str, horizon: str) -> str:
    """The mean in the task of one horizon where that is lowest."""
    return f"{_finals_by_task(tasks, agent, column, horizon).mean(axis=1).min():.2f}"


def _finals_by_task(tasks: list[TaskResults], agent: str, column: str, horizon: str) -> Floats:
    """Return a row for each task, and a column for each seed. A cumulative value is for a round."""
    chosen = [task for task in tasks if task["horizon"] == int(horizon)]
    finals = np.array([task.agents[agent].finals(column) for task in chosen])
    finals = finals.round(9)  # The default's gain is 0 but for rounding.
    return finals / int(horizon) if column.startswith("cumulative") else finals


def _growth(tasks: list[TaskResults], agent: str) -> str:
    """The largest exponent of the worst run's regret over the last tenfold, in any task."""
    exponents = []
    for task in tasks:
        early, late = np.nanmax(task.agents[agent].curves("cumulative_regret"), axis=0)
        if early > 0:
            exponents.append(np.log10(late / early))
    return f"{max(exponents):.2f}"


def _worst_share(tasks: list[TaskResults], agent: str) -> str:
    """The worst run's regret over the worst of `default`, in the task where that is highest."""
    shares = [
        _worst_regret(task.agents[agent]) / _worst_regret(task.agents["default"]) for task in tasks
    ]
    return f"{max(shares):.2f}"


def _worst_regret(runs: Runs) -> float:
    return float(np.nanmax(runs.finals("cumulative_regret")))


OF_ONE_TASK: dict[str, Callable[..., str]] = {
    "mean": _mean,
    "gain": _gain,
    "setting": _setting,
    "worst": _worst,
}
OF_MANY_TASKS: dict[str, Callable[..., str]] = {
    "ratio": _ratio,
    "average": _average,
    "lowest": _lowest,
    "growth": _growth,
    "worst_share": _worst_share,
}
