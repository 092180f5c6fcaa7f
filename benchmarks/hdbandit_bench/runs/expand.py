"""From a suite to its cells: one for each task and agent."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from hdbandit_bench import catalog
from hdbandit_bench.runs.arguments import located, shown
from hdbandit_bench.runs.specs import AgentSpec, Cell, Task
from hdbandit_bench.runs.suite import (
    FIRST_TUNING_SEED,
    MAX_RUNS,
    AgentTable,
    Options,
    Suite,
    TaskTable,
)
from hdbandit_gym.inputs import checks


def expand(suite: Suite, first_seed: int = 0, **given: Any) -> list[Cell]:
    """`agents` that are given join the suite's, and other options replace its own."""
    overrides = Options.checked(given)
    first_seed = checks.integer("first_seed", first_seed, low=0, high=2**61)
    defined: dict[str, list[AgentSpec]] = {}
    for word, tables in suite.define.items():
        with located(f"define.{word}"):
            defined[word] = _agents(tables, defined)
    guests, cells = _agents(overrides.agents, defined), []
    for i, table in enumerate(suite.tasks):
        options = suite.updated_by(table)
        place = f"tasks[{i}]" if len(suite.tasks) > 1 else ""
        with located(place):
            named = _agents(options.agents, defined)
            agents = (named or list(map(AgentSpec.checked, catalog.default_agents()))) + guests
            options = options.updated_by(overrides)
            runs = len(agents) * len(options.seeds)
            runs += sum(len(agent.candidates) for agent in agents) * len(options.tuning_seeds)
            tasks = _tasks(table, options, runs)
        seeds = tuple(first_seed + seed for seed in options.seeds)
        cells += [
            Cell(task, agent, seeds, options.tuning_seeds, place, agent not in named + guests)
            for task in tasks
            for agent in agents
        ]
    lowest = min(min(cell.seeds) for cell in cells)
    by_hand = first_seed >= FIRST_TUNING_SEED or lowest == FIRST_TUNING_SEED
    return [replace(cell, by_hand=by_hand) for cell in _distinct(cells)]


def select(
    cells: list[Cell],
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    tasks: Sequence[str] = (),
    peers: bool = True,
) -> list[Cell]:
    """Agents go by name or label, and tasks by words of their label, which may hold a `*`."""
    only, skip, tasks = ([each] if isinstance(each, str) else each for each in (only, skip, tasks))

    def names(cell: Cell) -> set[str]:
        return {cell.agent.name, cell.agent.label}

    def fits(cell: Cell, words: str) -> bool:
        own = [cell.task.env, *cell.task.label.split()]
        return all(
            word in own or any(fnmatchcase(each, word) for each in own) for word in words.split()
        )

    for name in (*only, *skip):
        checks.choice("agent of this suite", name, sorted(set[str]().union(*map(names, cells))))
    for words in tasks:
        if not any(fits(cell, words) for cell in cells):
            example = cells[0].task.label
            raise ValueError(f"no task has the words {words!r}; their labels are like {example!r}")
    return [
        cell
        for cell in cells
        if (not only or names(cell).intersection(only))
        and names(cell).isdisjoint(skip)
        and (not tasks or any(fits(cell, words) for words in tasks))
        and (peers or not (cell.agent.record and cell.agent.record.peer))
    ]


def _tasks(table: TaskTable, options: Options, runs_of_each: int) -> list[Task]:
    if both := {key for swept in table.sweep for key in swept} & table.args.keys():
        raise ValueError(f"sweep: {min(both)} is in args too")
    variants = [table.args | swept for swept in table.sweep]
    horizons: Sequence[int | None] = table.horizon if "horizon" in variants[0] else options.horizon
    pairs = list(itertools.product(horizons or [None], variants))
    checks.integer("the number of runs", len(pairs) * runs_of_each, high=MAX_RUNS)
    return [
        Task.checked(table.env, arguments, horizon, options.hide, options.title)
        for horizon, arguments in pairs
    ]


def _agents(
    tables: Iterable[AgentTable], defined: Mapping[str, list[AgentSpec]]
) -> list[AgentSpec]:
    found = []
    for table in tables:
        if table.model_fields_set == {"name"} and str(table.name) in defined:
            found += defined[table.name]
            continue
        base = AgentSpec.checked(table.name).with_settings(table.args)
        for swept in table.sweep:
            with located("sweep"):
                label = table.label and ",".join([table.label, *shown(swept)])
                agent = replace(base.with_settings(swept), own_label=label, color=table.color)
            with located("tune"):
                found.append(agent.to_be_tuned(table.tune) if table.tune else agent)
    return found


def _distinct(cells: list[Cell]) -> list[Cell]:
    """A cell that is listed twice is played once, on all of its seeds."""

    def identity(cell: Cell) -> list[str]:
        return [each.key + each.code for each in (cell, *cell.trials)]

    found: dict[tuple[str, str], Cell] = {}
    for cell in cells:
        first = found.setdefault(place := (cell.task.label, cell.agent.label), cell)
        if first is not cell:
            if identity(first) != identity(cell):
                raise ValueError(
                    f"two different agents or tasks are both named {cell.label}; "
                    "give each agent a label of its own"
                )
            seeds = tuple(dict.fromkeys([*first.seeds, *cell.seeds]))
            found[place] = replace(cell, seeds=seeds, optional=first.optional and cell.optional)
    return list(found.values())
