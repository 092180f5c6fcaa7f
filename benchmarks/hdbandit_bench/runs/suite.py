"""A suite, as a TOML file or a dict states it: tasks, sweeps, agents, horizons and seeds.

This module checks the form of a suite, with a pydantic model for each kind of table in it. `expand`
then looks up the environments and agents that it names.
"""

import itertools
import math
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    PlainValidator,
    StrictBool,
    ValidationError,
    model_validator,
)

from hdbandit_bench.runs import DEFAULT_SEEDS
from hdbandit_bench.runs.arguments import located
from hdbandit_gym.inputs import checks

_BUILT_IN_FOLDER = Path(__file__).parents[1] / "built_in"
BUILT_IN = {path.stem: path for path in sorted(_BUILT_IN_FOLDER.glob("*.toml"))}
"""The file of each built-in suite, by its name."""

DEFAULT_TUNING_SEEDS = 3
FIRST_TUNING_SEED = 1000
"""Seeds from here on are for tuning, so that no setting is ranked on the seeds that chose it."""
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
"""The fields of a `Problem` that can be withheld from agents."""

# These limits refuse a slip of the pen before it fills the memory.
MAX_RUNS = 1_000_000
MAX_COMBINATIONS = 100_000
MAX_SEED = 2**62
"""The results hold a seed in 64 bits, after `first_seed` has been added to it."""
MAX_NAME_LENGTH = 80
"""The most characters in a label or a title."""


# Each of these functions checks the value of one key, and returns it in its usual form.


def _as_list(value: Any, name: str = "the list") -> list[Any]:
    """Let one value stand for a list of it."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, Iterable) or isinstance(value, str | Mapping | type):
        return [value]
    items = list(itertools.islice(value, MAX_RUNS + 1))  # An iterator may have no end.
    if not items:
        raise ValueError(f"{name} must not be empty")
    return items


def _seeds(seeds: object) -> tuple[int, ...]:
    """Take a count, which means the seeds from 0, or the seeds themselves."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        count = checks.integer("seeds", seeds, high=MAX_RUNS)
        seeds = range(count)
    listed = [checks.integer("a seed", seed, low=0, high=MAX_SEED) for seed in _as_list(seeds)]
    unique = tuple(dict.fromkeys(listed))
    checks.integer("the number of seeds", len(unique), high=MAX_RUNS)
    return unique


def _tuning_seeds(count: object) -> range:
    count = checks.integer("tuning_seeds", count, high=MAX_RUNS)
    return range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + count)


def _horizons(horizons: object) -> list[int]:
    return [checks.integer("horizon", each, high=checks.MAX_HORIZON) for each in _as_list(horizons)]


def _hidden_facts(hide: Any) -> tuple[str, ...]:
    """Take a list of facts, or a text with commas between them."""
    facts = set()
    for text in _as_list(hide or ""):
        for fact in str(text).split(","):
            if fact:
                facts.add(checks.choice("fact to hide", fact.strip(), HIDEABLE))
    return tuple(sorted(facts))


def _name(name: object) -> str:
    """Take a label or a title. Texts that look alike are made equal."""
    text = ""
    if isinstance(name, str):
        words = unicodedata.normalize("NFC", name).split()
        text = " ".join(words)
    if not (0 < len(text) <= MAX_NAME_LENGTH and text.isprintable()):
        raise ValueError(
            f"it must be text of 1 to {MAX_NAME_LENGTH} characters, got {checks.brief(name)}"
        )
    return text


def _latex(text: Any) -> str:
    is_one_line = isinstance(text, str) and text.isascii() and text.isprintable()
    if is_one_line:
        bare = re.sub(r"\\.", "", text)
        if bare.count("{") == bare.count("}") and bare.count("$") % 2 == 0 and "%" not in bare:
            return str(text)
    raise ValueError(
        "it must be a line of LaTeX in ASCII, with its braces and dollar signs in pairs and no "
        f"comment, such as '$\\epsilon$-greedy' in single quotes; got {checks.brief(text)}"
    )


def _color(color: Any) -> str:
    from matplotlib import colors  # It takes a while to load.

    if not colors.is_color_like(color):
        raise ValueError(f"it must be a color such as 'teal' or '#0077BB', got {color!r}")
    return colors.to_hex(color)


def _combinations(grid: object) -> list[dict[str, Any]]:
    """List every combination of a table of lists, or those of each of several such tables."""
    combinations: list[dict[str, Any]] = []
    for item in _as_list(grid):
        table = _as_table(item)
        axes = [_as_list(values, name=key) for key, values in table.items()]
        count = len(combinations) + math.prod(len(axis) for axis in axes)
        checks.integer("the number of combinations", count, high=MAX_COMBINATIONS)
        for values in itertools.product(*axes):
            combinations.append(dict(zip(table, values, strict=True)))
    return combinations


def _as_table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected a table, got {checks.brief(value)}")
    return value


def _agent_tables(agents: object) -> list[Any]:
    """Let a name or a class stand for a table with only that `name`."""
    return [each if isinstance(each, Mapping) else {"name": each} for each in _as_list(agents)]


_Name: TypeAlias = Annotated[str, PlainValidator(_name)]
_Color: TypeAlias = Annotated[str, PlainValidator(_color)]
_Latex: TypeAlias = Annotated[str, PlainValidator(_latex)]
_Grid: TypeAlias = Annotated[list[dict[str, Any]], BeforeValidator(_combinations)]
_Horizons: TypeAlias = Annotated[list[int], PlainValidator(_horizons)]
_Seeds: TypeAlias = Annotated[tuple[int, ...], PlainValidator(_seeds)]
_TuningSeeds: TypeAlias = Annotated[Any, PlainValidator(_tuning_seeds)]
_HiddenFacts: TypeAlias = Annotated[tuple[str, ...], PlainValidator(_hidden_facts)]


class _CheckedTable(BaseModel):
    """A table that refuses unknown keys, takes None for a key left out, and has short errors."""

    @model_validator(mode="before")
    @classmethod
    def _without_unset_keys(cls, table: object) -> dict[str, Any]:
        given = {}
        for key, value in _as_table(table).items():
            if value is not None:
                given[checks.choice("key", key, cls.model_fields)] = value
        return given

    @classmethod
    def checked(cls, table: object) -> Self:
        """Validate a table, and those inside it.

        Parameters
        ----------
        table : dict
            As the user gave it.

        Raises
        ------
        ValueError
            With the first fault and its place, in one line.
        """
        try:
            return cls.model_validate(table)
        except ValidationError as faults:
            fault = faults.errors()[0]
        place = _place(fault["loc"])
        if fault["type"] == "missing":
            raise ValueError(f"{place} is missing")
        pydantic_message = f"{fault['msg']}, got {checks.brief(fault['input'])}"
        # The context has the error, if one of this module's functions raised it.
        message = fault.get("ctx", {}).get("error", pydantic_message)
        with located(place):
            raise ValueError(message)


def _place(location: Iterable[str | int]) -> str:
    """Write ("tasks", 1, "seeds") as "tasks[1].seeds"."""
    place = ""
    for step in location:
        place += f"[{step}]" if isinstance(step, int) else f".{step}"
    return place.removeprefix(".")


class AgentTable(_CheckedTable):
    """An agent as a suite states it.

    Attributes
    ----------
    name : str, class or function
        `NAME[,key=value…]`, a word of the suite's `define`, or what builds the agent.
    label : str or None
        Its name in results and reports.
    color : str or None
        Its color in figures, as "#rrggbb".
    latex : str or None
        Its name in LaTeX tables, as LaTeX.
    args : dict
        Its fixed settings.
    sweep : list of dict
        Every combination of the swept settings. Each is an agent of its own in the results.
    tune : list of dict
        Every combination of the settings among which tuning chooses one for each task.
    tune_once : bool
        Whether it chooses one for all the tasks of a sweep instead.
    """

    name: Any
    label: _Name | None = None
    color: _Color | None = None
    latex: _Latex | None = None
    args: dict[str, Any] = {}
    sweep: _Grid = [{}]
    tune: _Grid = []
    tune_once: StrictBool = False

    @model_validator(mode="after")
    def _require_what_the_keys_need(self) -> Self:
        if self.tune_once and not self.tune:
            raise ValueError("tune_once needs tune, with the values to try")
        if self.latex and len(self.sweep) > 1:
            raise ValueError("latex names one agent, and sweep makes several; list each by itself")
        return self


_Agents: TypeAlias = Annotated[list[AgentTable], BeforeValidator(_agent_tables)]


class Options(_CheckedTable):
    """What a task takes from its suite, unless it says otherwise.

    Attributes
    ----------
    agents : list of AgentTable
        Who plays. If it is empty, the default agents do.
    horizon : list of int
        There is a task for each. If it is empty, the environment has its own.
    seeds : tuple of int
        There is a run for each.
    tuning_seeds : range
        The seeds on which settings are tried.
    hide : tuple of str
        The facts to withhold from agents, sorted.
    title : str or None
        The task's name in figures and tables.
    """

    agents: _Agents = []
    horizon: _Horizons = []
    seeds: _Seeds = _seeds(DEFAULT_SEEDS)
    tuning_seeds: _TuningSeeds = _tuning_seeds(DEFAULT_TUNING_SEEDS)
    hide: _HiddenFacts = ()
    title: _Name | None = None

    def updated_by(self, other: "Options") -> Self:
        """Return a copy with the options that another table states.

        Parameters
        ----------
        other : Options
            Its defaults replace nothing.
        """
        stated = other.model_fields_set & Options.model_fields.keys()
        return self.model_copy(update={key: getattr(other, key) for key in stated})


class TaskTable(Options):
    """An environment as a suite states it, with any `Options` of its own.

    Attributes
    ----------
    env : str, class or function
        An ID, `module:ID`, `module:Class`, or what builds the environment.
    args : dict
        Its fixed arguments.
    sweep : list of dict
        Every combination of the swept arguments. Each is a task of its own.
    """

    env: Any
    args: dict[str, Any] = {}
    sweep: _Grid = [{}]


class Suite(Options):
    """A whole suite, with the `Options` that its tasks share. `Suite.checked` reads a dict.

    Attributes
    ----------
    define : dict
        Words that stand for an agent, or for a list of agents.
    tasks : list of TaskTable
        What is played.
    """

    define: dict[str, _Agents] = {}
    tasks: Annotated[list[TaskTable], BeforeValidator(_as_list)]


@contextmanager
def opened(suite: str | Path | Mapping[str, Any]) -> Iterator[Suite]:
    """Read a suite. Within the block, the modules that lie beside its file can be imported.

    Parameters
    ----------
    suite : str, Path or dict
        The name of a built-in suite, a TOML file in UTF-8, or a dict with the keys of one.
    """
    if isinstance(suite, Mapping):
        yield Suite.checked(suite)
        return
    path = BUILT_IN.get(str(suite), Path(suite))
    if not path.is_file():
        checks.choice("suite or file", str(suite), BUILT_IN)  # It raises, and suggests a name.
    with located(str(suite)):
        try:
            text = path.read_text(encoding="utf-8-sig")  # This skips a byte order mark.
        except UnicodeError as error:
            raise ValueError(f"a TOML file must be saved as UTF-8 ({error})") from None
        checked = Suite.checked(tomllib.loads(text))
    with checks.searched(path.absolute().parent):
        yield checked
