"""A suite, as a TOML file or a dict states it: tasks, sweeps, agents, horizons and seeds."""

import itertools
import math
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, BeforeValidator, PlainValidator, ValidationError, model_validator

from hdbandit_bench.runs.arguments import located
from hdbandit_gym.inputs import checks

BUILT_IN = {
    path.stem: path for path in sorted((Path(__file__).parents[1] / "built_in").glob("*.toml"))
}
MAX_RUNS = 1_000_000
MAX_COMBINATIONS = 100_000
DEFAULT_SEEDS = 10
DEFAULT_TUNING_SEEDS = 3
FIRST_TUNING_SEED = 1000
HIDEABLE = (
    "horizon",
    "k",
    "noise_std",
    "alpha",
    "norm_bound",
    "hardness",
    "reward_range",
    "structure",
    "default",
)


def _listed(value: Any, name: str = "the list") -> list[Any]:
    """One value stands for a list of it."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping | type)
    if not (listed := list(itertools.islice(value, MAX_RUNS + 1)) if several else [value]):
        raise ValueError(f"{name} must not be empty")
    return listed


def _seeds(seeds: object) -> tuple[int, ...]:
    """A count, which means the seeds from 0, or the seeds themselves."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        seeds = range(checks.integer("seeds", seeds, high=MAX_RUNS))
    unique = dict.fromkeys(checks.integer("a seed", each, 0, 2**62) for each in _listed(seeds))
    checks.integer("the number of seeds", len(unique), high=MAX_RUNS)
    return tuple(unique)


def _tuning_seeds(count: object) -> range:
    count = checks.integer("tuning_seeds", count, high=MAX_RUNS)
    return range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + count)


def _horizons(horizons: object) -> list[int]:
    return [checks.integer("horizon", each, high=checks.MAX_HORIZON) for each in _listed(horizons)]


def hidden_facts(hide: Any) -> tuple[str, ...]:
    facts = filter(None, ",".join(map(str, _listed(hide or ""))).split(","))
    return tuple(sorted({checks.choice("fact to hide", fact.strip(), HIDEABLE) for fact in facts}))


def _name(name: object) -> str:
    text = " ".join(unicodedata.normalize("NFC", name).split()) if isinstance(name, str) else ""
    if not (0 < len(text) <= 80 and text.isprintable()):
        raise ValueError(f"it must be text of 1 to 80 characters, got {checks.brief(name)}")
    return text


def _color(color: Any) -> str:
    from matplotlib import colors  # It takes a while to load.

    if not colors.is_color_like(color):
        raise ValueError(f"it must be a color such as 'teal' or '#0077BB', got {color!r}")
    return colors.to_hex(color)


def _combinations(grid: object) -> list[dict[str, Any]]:
    """Every combination of a table of lists, or those of each of several such tables."""
    found: list[dict[str, Any]] = []
    for table in map(_table, _listed(grid)):
        lists = [_listed(values, key) for key, values in table.items()]
        count = len(found) + math.prod(map(len, lists))
        checks.integer("the number of combinations", count, high=MAX_COMBINATIONS)
        found += [dict(zip(table, values, strict=True)) for values in itertools.product(*lists)]
    return found


def _table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected a table, got {checks.brief(value)}")
    return value


def _agent_tables(agents: object) -> list[Any]:
    return [each if isinstance(each, Mapping) else {"name": each} for each in _listed(agents)]


Name: TypeAlias = Annotated[str, PlainValidator(_name)]
Grid: TypeAlias = Annotated[list[dict[str, Any]], BeforeValidator(_combinations)]


class Table(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_unset_keys(cls, table: object) -> dict[str, Any]:
        return {
            checks.choice("key", key, cls.model_fields): value
            for key, value in _table(table).items()
            if value is not None
        }

    @classmethod
    def checked(cls, table: object) -> Self:
        """The first fault is raised in one line, with its place."""
        try:
            return cls.model_validate(table)
        except ValidationError as faults:
            fault = faults.errors()[0]
        place = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in fault["loc"])[1:]
        if fault["type"] == "missing":
            raise ValueError(f"{place} is missing")
        with located(place):
            general = f"{fault['msg']}, got {checks.brief(fault['input'])}"
            raise ValueError(fault.get("ctx", {}).get("error", general))


class AgentTable(Table):
    name: Any
    label: Name | None = None
    color: Annotated[str, PlainValidator(_color)] | None = None
    args: dict[str, Any] = {}
    sweep: Grid = [{}]
    tune: Grid = []


Agents: TypeAlias = Annotated[list[AgentTable], BeforeValidator(_agent_tables)]


class Options(Table):
    """What a task takes from its suite, unless it says otherwise."""

    agents: Agents = []
    horizon: Annotated[list[int], PlainValidator(_horizons)] = []
    seeds: Annotated[tuple[int, ...], PlainValidator(_seeds)] = _seeds(DEFAULT_SEEDS)
    tuning_seeds: Annotated[Any, PlainValidator(_tuning_seeds)] = _tuning_seeds(
        DEFAULT_TUNING_SEEDS
    )
    hide: Annotated[tuple[str, ...], PlainValidator(hidden_facts)] = ()
    title: Name | None = None

    def updated_by(self, other: "Options") -> Self:
        keys = other.model_fields_set & Options.model_fields.keys()
        return self.model_copy(update={key: getattr(other, key) for key in keys})


class TaskTable(Options):
    env: Any
    args: dict[str, Any] = {}
    sweep: Grid = [{}]


class Suite(Options):
    define: dict[str, Agents] = {}
    tasks: Annotated[list[TaskTable], BeforeValidator(_listed)]


@contextmanager
def opened(suite: str | Path | Mapping[str, Any]) -> Iterator[Suite]:
    """A built-in suite, a file or a dict. Within, modules that lie beside a file can be found."""
    if isinstance(suite, Mapping):
        yield Suite.checked(suite)
        return
    path = BUILT_IN.get(str(suite), Path(suite))
    if not path.is_file():
        checks.choice("suite or file", str(suite), BUILT_IN)
    with located(str(suite)):
        try:
            model = Suite.checked(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except UnicodeError as error:
            raise ValueError(f"a TOML file must be saved as UTF-8 ({error})") from None
    with checks.searched(path.absolute().parent):
        yield model
