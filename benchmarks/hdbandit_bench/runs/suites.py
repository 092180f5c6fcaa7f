"""Suites: tasks, sweeps, agents, horizons and seeds, from a TOML file or its like in Python."""

import itertools
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeAlias

from hdbandit_bench import catalog
from hdbandit_bench.roster import ROSTER
from hdbandit_bench.runs.arguments import as_list, as_table, combinations, located
from hdbandit_bench.runs.specs import AgentLike, Entrant, Match, Task
from hdbandit_gym.support import checks

Suite: TypeAlias = Mapping[str, Sequence[Match]]
"""Matches, by the place that defines them."""
Definitions: TypeAlias = Mapping[str, list[Entrant]]
"""The words of a suite that stand for one or more agents."""

BUILT_IN = {
    path.stem: path for path in sorted((Path(__file__).parents[1] / "built_in").glob("*.toml"))
}
MAX_RUNS = 1_000_000
DEFAULT_SEEDS = 10
DEFAULT_TUNING_SEEDS = 3
FIRST_TUNING_SEED = 1000

_SHARED_KEYS = ("agents", "horizon", "seeds", "tuning_seeds", "hide")


def seed_list(seeds: object, first: int = 0) -> tuple[int, ...]:
    """A count, which means the seeds from 0, or the seeds themselves. `first` is added to each."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        seeds = range(checks.integer("seeds", seeds, high=MAX_RUNS))
    listed = itertools.islice(seeds, MAX_RUNS + 1)
    room = 2**63 - 1 - checks.integer("first_seed", first, low=0, high=2**62)
    unique = dict.fromkeys(checks.integer("a seed", seed, low=0, high=room) for seed in listed)
    checks.integer("the number of seeds", len(unique), high=MAX_RUNS)
    return tuple(first + seed for seed in unique)


def tuning_seed_list(count: object) -> tuple[int, ...]:
    return seed_list(checks.integer("tuning_seeds", count, high=MAX_RUNS), FIRST_TUNING_SEED)


def entrant_list(
    agents: AgentLike | Iterable[AgentLike], defined: Definitions | None = None
) -> list[Entrant]:
    alone = isinstance(agents, str | Mapping) or not isinstance(agents, Iterable)
    listed: Any = [agents] if alone or callable(agents) else agents
    found = []
    for agent in listed:
        known = (defined or {}).get(agent) if isinstance(agent, str) else None
        found += known or Entrant.listed(agent)
    return found


def matches(
    task: Task,
    entrants: Sequence[Entrant] | None,
    seeds: tuple[int, ...],
    tuning_seeds: object = DEFAULT_TUNING_SEEDS,
) -> list[Match]:
    """Without `entrants`, every default agent that can play."""
    if entrants is None:
        names = catalog.default_agents()
        return [Match(task, Entrant.checked(name), seeds, optional=True) for name in names]
    tuning = tuning_seed_list(tuning_seeds)
    return [Match(task, entrant, seeds, tuning_seeds=tuning) for entrant in entrants]


def read_suite(
    suite: str | Path | Mapping[str, Any],
    more_agents: Sequence[Any] = (),
    seeds: object = None,
    *,
    first_seed: int = 0,
    tuning_seeds: int | None = None,
) -> dict[str, list[Match]]:
    """The matches of a built-in suite, a file or a table like it, by the key that defines them.

    `more_agents` play every task too, and `seeds` and `tuning_seeds` replace the suite's.
    """
    guests = entrant_list(more_agents)
    given = {"seeds": seeds, "tuning_seeds": tuning_seeds}
    overrides = _options({key: value for key, value in given.items() if value is not None}, "", {})
    with _opened(suite) as (name, content):
        document = as_table(content, ("tasks", "define", *_SHARED_KEYS))
        tables = document.get("tasks")
        if not isinstance(tables, list | tuple) or not tables:
            raise ValueError("tasks must be one or more [[tasks]] tables")
        with located("define"):
            definitions = as_table(document.get("define", {}))
        defined: dict[str, list[Entrant]] = {}
        for word, agents in definitions.items():
            with located(f"define.{word}"):
                defined[word] = entrant_list(as_list(agents), defined)
        defaults, found = _options(document, "", defined), {}
        for i, table in enumerate(tables):
            where = f"tasks[{i}]"
            with located(where):
                table = as_table(table, ("env", "args", "sweep", *_SHARED_KEYS))
            options = defaults | _options(table, f"{where}.", defined) | overrides
            options["seeds"] = seed_list(options.get("seeds", DEFAULT_SEEDS), first_seed)
            found[f"{name}: {where}"] = _expand(table, where, options, guests)
        return found


@contextmanager
def _opened(suite: str | Path | Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The modules that a file names may lie beside it."""
    if isinstance(suite, Mapping):
        yield "suite", suite
        return
    path = BUILT_IN.get(str(suite), Path(suite))
    if not path.is_file():
        checks.choice("suite or file", str(suite), BUILT_IN)
    sys.path.append(folder := str(path.absolute().parent))
    try:
        with located(str(suite)):
            yield str(suite), tomllib.loads(_text(path))
    finally:
        sys.path.remove(folder)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise ValueError(f"a TOML file must be saved as UTF-8 ({error})") from None


def _options(table: dict[str, Any], prefix: str, defined: Definitions) -> dict[str, Any]:
    """The keys that a task may inherit, checked."""
    readers: dict[str, Callable[[Any], Any]] = {
        "agents": lambda value: entrant_list(as_list(value), defined),
        "horizon": lambda value: [checks.integer("horizon", each) for each in as_list(value)],
        "seeds": seed_list,
        "tuning_seeds": lambda value: len(tuning_seed_list(value)),
        "hide": lambda value: Task.checked_hide(
            value if isinstance(value, str | list | tuple) else [value]
        ),
    }
    options = {}
    for key in filter(table.__contains__, readers):
        with located(prefix + key):
            options[key] = readers[key](table[key])
    return options


def _expand(
    table: dict[str, Any], where: str, options: dict[str, Any], guests: list[Entrant]
) -> list[Match]:
    if "env" not in table:
        raise ValueError(f"{where}: the key env is missing")
    with located(f"{where}.env"):
        catalog.env_spec(table["env"])
    with located(f"{where}.args"):
        arguments = as_table(table.get("args", {}))
    with located(f"{where}.sweep"):
        variants = [arguments | each for each in combinations(table.get("sweep", {}), arguments)]
    has_own_horizon = "horizon" in variants[0] and "horizon" not in table
    horizons = [None] if has_own_horizon else options.get("horizon", [None])
    entrants, seeds = options.get("agents"), options["seeds"]
    tuning_seeds = options.get("tuning_seeds", DEFAULT_TUNING_SEEDS)

    found = []
    with located(where):
        check_size(len(variants) * len(horizons), entrants, len(seeds), tuning_seeds)
        for horizon, variant in itertools.product(horizons, variants):
            task = Task.checked(table["env"], variant, horizon, options.get("hide", ()))
            found += matches(task, entrants, seeds, tuning_seeds)
            found += matches(task, guests, seeds, tuning_seeds)
    return found


def check_size(
    tasks: int, entrants: Sequence[Entrant] | None, seeds: int, tuning_seeds: int
) -> None:
    trials = sum(len(entrant.candidates) for entrant in entrants or ())
    runs = tasks * (len(entrants or ROSTER) * seeds + trials * tuning_seeds)
    checks.integer("the number of runs", runs, high=MAX_RUNS)


def without_peers(suite: Suite) -> dict[str, list[Match]]:
    peers = [name for name, record in ROSTER.items() if record.peer]
    return _kept(suite, lambda match: match.entrant.name not in peers)


def selected(
    suite: Suite, only: Sequence[str] = (), skip: Sequence[str] = (), tasks: Sequence[str] = ()
) -> dict[str, list[Match]]:
    """Agents go by name or label, and tasks by words of their label, which may hold a `*`."""
    everything = list(itertools.chain(*suite.values()))
    only, skip, tasks = ([each] if isinstance(each, str) else each for each in (only, skip, tasks))

    def names(match: Match) -> set[str]:
        return {match.entrant.name, match.entrant.label}

    def fits(match: Match, words: str) -> bool:
        own = [match.task.env, *match.task.label.split()]
        return all(
            word in own or any(fnmatchcase(each, word) for each in own) for word in words.split()
        )

    for name in (*only, *skip):
        checks.choice(
            "agent of this suite", name, sorted(set[str]().union(*map(names, everything)))
        )
    for words in tasks:
        if not any(fits(match, words) for match in everything):
            example = everything[0].task.label
            raise ValueError(f"no task has the words {words!r}; their labels are like {example!r}")
    return _kept(
        suite,
        lambda match: (
            (not only or not names(match).isdisjoint(only))
            and names(match).isdisjoint(skip)
            and (not tasks or any(fits(match, words) for words in tasks))
        ),
    )


def _kept(suite: Suite, keep: Callable[[Match], bool]) -> dict[str, list[Match]]:
    return {where: list(filter(keep, listed)) for where, listed in suite.items()}
