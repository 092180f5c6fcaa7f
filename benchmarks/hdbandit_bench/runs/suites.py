"""Suites: TOML files of tasks, sweeps, agents, horizons and seeds."""

import itertools
import math
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hdbandit_bench import catalog
from hdbandit_bench.runs.specs import Entrant, Match, Task
from hdbandit_gym.support import checks

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "built_in").glob("*.toml"))}
MAX_RUNS = 1_000_000
DEFAULT_SEEDS = 10

_SHARED_KEYS = ("agents", "horizon", "seeds", "hide")


def seed_list(seeds: object) -> tuple[int, ...]:
    """A count, which means the seeds from 0, or the seeds themselves."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return tuple(range(checks.integer("seeds", seeds, high=MAX_RUNS)))
    listed = itertools.islice(seeds, MAX_RUNS + 1)
    unique = tuple(
        dict.fromkeys(checks.integer("a seed", seed, low=0, high=2**63 - 1) for seed in listed)
    )
    checks.integer("the number of seeds", len(unique), high=MAX_RUNS)
    return unique


def matches(task: Task, entrants: Sequence[Entrant] | None, seeds: tuple[int, ...]) -> list[Match]:
    """Without `entrants`, every built-in agent that can play."""
    if entrants is None:
        return [Match(task, Entrant.checked(name), seeds, optional=True) for name in catalog.OURS]
    return [Match(task, entrant, seeds) for entrant in entrants]


def read_suite(
    suite: str | Path, more_agents: Sequence[Any] = (), seeds: object = None
) -> dict[str, list[Match]]:
    """The matches of a built-in suite or a file, by the key that defines them.

    `more_agents` play every task too, and `seeds` replaces the file's.
    """
    path = BUILT_IN.get(str(suite), Path(suite))
    if not path.is_file():
        checks.choice("suite or file", str(suite), BUILT_IN)
    guests = [Entrant.checked(agent) for agent in more_agents]
    chosen_seeds = None if seeds is None else seed_list(seeds)
    with located(str(suite)):
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key in document:
            checks.choice("key", key, ("tasks", *_SHARED_KEYS))
        tables = document.pop("tasks", None)
        if not isinstance(tables, list) or not tables:
            raise ValueError("tasks must be one or more [[tasks]] tables")
        defaults = _options(document, "")
        return {
            f"{suite}: tasks[{i}]": _expand(table, f"tasks[{i}]", defaults, guests, chosen_seeds)
            for i, table in enumerate(tables)
        }


def _options(table: dict[str, Any], prefix: str) -> dict[str, Any]:
    """The keys that a task may inherit, checked."""
    readers: dict[str, Callable[[Any], Any]] = {
        "agents": lambda value: [Entrant.checked(agent) for agent in _as_list(value)],
        "horizon": lambda value: [checks.integer("horizon", each) for each in _as_list(value)],
        "seeds": seed_list,
        "hide": lambda value: Task.checked_hide(
            value if isinstance(value, str | list) else [value]
        ),
    }
    options = {}
    for key in table.keys() & readers.keys():
        with located(prefix + key):
            options[key] = readers[key](table[key])
    return options


def _expand(
    table: Any,
    where: str,
    defaults: dict[str, Any],
    guests: list[Entrant],
    seeds: tuple[int, ...] | None,
) -> list[Match]:
    with located(where):
        for key in _as_table(table):
            checks.choice("key", key, ("env", "args", "sweep", *_SHARED_KEYS))
        if "env" not in table:
            raise ValueError("the key env is missing")
    with located(f"{where}.env"):
        catalog.env_class(table["env"])
    with located(f"{where}.args"):
        arguments = _as_table(table.get("args", {}))
    with located(f"{where}.sweep"):
        sweep = {
            key: _as_list(values, key) for key, values in _as_table(table.get("sweep", {})).items()
        }
        if both := sorted(sweep.keys() & arguments.keys()):
            raise ValueError(f"{both[0]} is in args too")
    options = defaults | _options(table, f"{where}.")
    seeds = seeds or options.get("seeds", seed_list(DEFAULT_SEEDS))
    has_own_horizon = "horizon" in arguments | sweep and "horizon" not in table
    horizons = [None] if has_own_horizon else options.get("horizon", [None])

    found = []
    with located(where):
        runs = math.prod(
            map(len, (*sweep.values(), horizons, seeds, options.get("agents", catalog.OURS)))
        )
        checks.integer("the number of runs", runs, high=MAX_RUNS)
        for horizon, *values in itertools.product(horizons, *sweep.values()):
            swept = dict(zip(sweep, values, strict=True))
            task = Task.checked(table["env"], arguments | swept, horizon, options.get("hide", ()))
            found += matches(task, options.get("agents"), seeds) + matches(task, guests, seeds)
    return found


def _as_list(value: object, name: str = "the list") -> list[Any]:
    if value == []:
        raise ValueError(f"{name} must not be empty")
    return value if isinstance(value, list) else [value]


def _as_table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"expected a table, got {checks.brief(value)}")
    return value


@contextmanager
def located(where: str) -> Iterator[None]:
    """Say where bad input came from."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}" if where else str(error)) from error
