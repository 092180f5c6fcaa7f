"""From a suite to its cells: one for each task and agent."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hdbandit_bench import catalog
from hdbandit_bench.runs.agent_spec import AgentSpec
from hdbandit_bench.runs.arguments import as_label_parts, located
from hdbandit_bench.runs.cell import Cell
from hdbandit_bench.runs.suite import (
    FIRST_TUNING_SEED,
    MAX_RUNS,
    MAX_SEED,
    AgentTable,
    Options,
    Suite,
    TaskTable,
)
from hdbandit_bench.runs.task_spec import TaskSpec
from hdbandit_gym.inputs import checks

_MAX_FIRST_SEED = MAX_SEED // 2
"""With this added, any seed still fits the results' 64-bit column."""


def expand(
    suite: Suite,
    first_seed: int = 0,
    *,
    agents: Iterable[Any] | None = None,
    seeds: int | Iterable[int] | None = None,
    tuning_seeds: int | None = None,
) -> list[Cell]:
    """List the cells of a suite, with every sweep written out.

    Parameters
    ----------
    suite : Suite
        The suite. A task for which it names no agents gets `catalog.default_agents`.
    first_seed : int, default 0
        It is added to every seed, but not to the tuning seeds.
    agents : iterable, optional
        Agents that join the suite's own on every task.
    seeds : int or iterable of int, optional
        A count or a list of seeds, in place of the suite's.
    tuning_seeds : int, optional
        A count of tuning seeds, in place of the suite's.

    Examples
    --------
    >>> task = {"env": "HDBandit-FewVars-v0", "sweep": {"d": [5, 50]}}
    >>> suite = Suite.checked({"tasks": task, "agents": ["uniform"], "horizon": 100})
    >>> [cell.label for cell in expand(suite)]
    ['uniform on FewVars d=5 n=100', 'uniform on FewVars d=50 n=100']
    """
    overrides = Options.checked({"agents": agents, "seeds": seeds, "tuning_seeds": tuning_seeds})
    first_seed = checks.integer("first_seed", first_seed, low=0, high=_MAX_FIRST_SEED)
    definitions = _definitions(suite)
    added_agents = _agents(overrides.agents, definitions)

    cells = []
    for index, table in enumerate(suite.tasks):
        place = f"tasks[{index}]" if len(suite.tasks) > 1 else ""
        options = suite.updated_by(table)
        with located(place):
            named_agents = _agents(options.agents, definitions)
            default_agents = [] if named_agents else _default_agents()
            players = named_agents + default_agents + added_agents
            options = options.updated_by(overrides)
            tasks = _tasks(table, options, _runs_per_task(players, options))

        shifted_seeds = tuple(first_seed + seed for seed in options.seeds)
        for task, agent in itertools.product(tasks, players):
            cell = Cell(
                task,
                agent,
                seeds=shifted_seeds,
                tuning_seeds=options.tuning_seeds,
                tuning_tasks=tasks if agent.tunes_once else (),
                place=place,
                is_optional=agent in default_agents,
            )
            cells.append(cell)

    # A list such as [0, 42, 1234] merely happens to reach into the seeds that are kept for tuning.
    lowest_seed = min(min(cell.seeds) for cell in cells)
    is_manual_tuning = first_seed >= FIRST_TUNING_SEED or lowest_seed == FIRST_TUNING_SEED
    return [replace(cell, is_manual_tuning=is_manual_tuning) for cell in _without_repeats(cells)]


def _definitions(suite: Suite) -> dict[str, list[AgentSpec]]:
    """Return the agents that each word of `[define]` stands for. A word may use earlier ones."""
    definitions: dict[str, list[AgentSpec]] = {}
    for word, tables in suite.define.items():
        with located(f"define.{word}"):
            definitions[word] = _agents(tables, definitions)
    return definitions


def _default_agents() -> list[AgentSpec]:
    return [AgentSpec.checked(name) for name in catalog.default_agents()]


def _agents(
    tables: Iterable[AgentTable], definitions: Mapping[str, list[AgentSpec]]
) -> list[AgentSpec]:
    agents = []
    for table in tables:
        is_bare_name = table.model_fields_set == {"name"}
        if is_bare_name and str(table.name) in definitions:
            agents += definitions[table.name]
        else:
            agents += _swept_agents(table)
    return agents


def _swept_agents(table: AgentTable) -> list[AgentSpec]:
    """Return an agent for each point of a table's sweep. A table without a sweep has one."""
    base = AgentSpec.checked(table.name).with_settings(table.args)
    agents = []
    for swept in table.sweep:
        with located("sweep"):
            label = None
            if table.label:
                label = ",".join([table.label, *as_label_parts(swept)])
            agent = replace(
                base.with_settings(swept),
                own_label=label,
                color=table.color,
                latex=table.latex,
                tunes_once=table.tune_once,
            )
        if table.tune:
            with located("tune"):
                agent = agent.to_be_tuned(table.tune)
        agents.append(agent)
    return agents


def _runs_per_task(agents: list[AgentSpec], options: Options) -> int:
    candidates = sum(len(agent.candidates) for agent in agents)
    return len(agents) * len(options.seeds) + candidates * len(options.tuning_seeds)


def _tasks(table: TaskTable, options: Options, runs_per_task: int) -> list[TaskSpec]:
    """Return a task for each horizon, and each point of a table's sweep."""
    swept_keys = {key for swept in table.sweep for key in swept}
    if repeated := swept_keys & table.args.keys():
        raise ValueError(f"sweep: {min(repeated)} is in args too")
    variants = [table.args | swept for swept in table.sweep]

    # A horizon among the environment's arguments replaces the suite's, but must match the task's.
    stated_horizons = table.horizon if "horizon" in variants[0] else options.horizon
    horizons: Sequence[int | None] = stated_horizons or [None]

    runs = len(horizons) * len(variants) * runs_per_task
    checks.integer("the number of runs", runs, high=MAX_RUNS)
    return [
        TaskSpec.checked(
            table.env, arguments, horizon=horizon, hide=options.hide, title=options.title
        )
        for horizon, arguments in itertools.product(horizons, variants)
    ]


def _without_repeats(cells: list[Cell]) -> list[Cell]:
    """Merge cells of the same labels, so that one which is listed twice is played once."""
    by_labels: dict[tuple[str, str], Cell] = {}
    for cell in cells:
        labels = (cell.task.label, cell.agent.label)
        if labels in by_labels:
            by_labels[labels] = _merged(by_labels[labels], cell)
        else:
            by_labels[labels] = cell
    return list(by_labels.values())


def _merged(earlier: Cell, later: Cell) -> Cell:
    """Return the later cell with the seeds of both."""
    if _identity(earlier) != _identity(later):
        raise ValueError(
            f"two different agents or tasks are both named {later.label}; "
            "give each agent a label of its own"
        )
    seeds = tuple(dict.fromkeys([*earlier.seeds, *later.seeds]))
    return replace(later, seeds=seeds, is_optional=earlier.is_optional and later.is_optional)


def _identity(cell: Cell) -> list[tuple[str, str]]:
    return [(each.key, each.code_hash) for each in [cell, *cell.trials]]
