"""An agent with its settings, or with the settings among which tuning is to choose."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from hdbandit_bench import catalog
from hdbandit_bench.registry import AGENTS, AgentRecord
from hdbandit_bench.runs.arguments import (
    as_label_parts,
    parse_assignments,
    path_of,
    split_at_commas,
)
from hdbandit_bench.runs.identity.code import Code
from hdbandit_gym.inputs import checks


@dataclass(frozen=True, eq=False)
class AgentSpec:
    """How to build the agent of a run. `AgentSpec.checked` makes one from a user's input.

    Attributes
    ----------
    name : str
        Its name in the registry, or the `module:name` of the user's class or function.
    build : class or function
        It takes the problem, the settings, and perhaps a seed.
    settings : dict
        The keyword arguments for `build`.
    own_label : str or None
        The name that the user or tuning has given it, in place of its name and settings.
    color : str or None
        Its color in figures, if the suite gives one.
    latex : str or None
        Its name in LaTeX tables, if the suite gives one.
    tunes_once : bool
        Whether one setting is chosen for all the tasks of a sweep.
    candidates : tuple of AgentSpec
        The settings among which tuning has yet to choose.
    tuned : tuple of str
        The names of the settings that tuning sets, or has set.
    """

    name: str
    build: Callable[..., Any]
    settings: dict[str, Any] = field(default_factory=dict)
    own_label: str | None = None
    color: str | None = None
    latex: str | None = None
    tunes_once: bool = False
    candidates: tuple["AgentSpec", ...] = ()
    tuned: tuple[str, ...] = ()

    @classmethod
    def checked(cls, given: object) -> "AgentSpec":
        """Read an agent as a user gives it.

        Parameters
        ----------
        given : str, class or function
            `NAME[,key=value…]`, where NAME is registered or is `module:Class`. Or else a class or
            a function, or a `functools.partial` of one with keywords.
        """
        if isinstance(given, partial) and not given.args:
            return cls.checked(given.func).with_settings(given.keywords)
        if callable(given):
            record = _record_that_builds(given)
            return cls(record.name if record else path_of(given), given)
        if not isinstance(given, str):
            raise ValueError(
                f"an agent must be NAME[,key=value…], a class or a table, got {checks.brief(given)}"
            )
        name, *assignments = split_at_commas(given)
        return cls(name, _build_named(name)).with_settings(parse_assignments(assignments))

    def with_settings(self, more: Mapping[str, Any]) -> "AgentSpec":
        """Return the agent with further settings, and without a label, a color or tuning.

        Parameters
        ----------
        more : dict
            Arguments that `build` takes, and that have no value yet.
        """
        arguments = catalog.agent_arguments(self.build)
        for key in more:
            if key == "seed":
                raise ValueError(f"{self.name} cannot be given a seed: each run has its own")
            if key in self.settings:
                raise ValueError(f"{key} is given twice")
            if arguments is not None:
                allowed = [name for name in arguments if name != "seed"]
                checks.choice(f"argument of {self.name}", key, allowed)
        return AgentSpec(self.name, self.build, {**self.settings, **more})

    def to_be_tuned(self, grid: list[dict[str, Any]]) -> "AgentSpec":
        """Return the agent with a candidate for each point of a grid.

        Parameters
        ----------
        grid : list of dict
            The further settings of each candidate. One that is listed twice is tried once.
        """
        tuned = sorted({key for settings in grid for key in settings})
        if not tuned:
            raise ValueError("expected the values to try, such as { sigma = [0.1, 0.3] }")
        details = as_label_parts(self.settings) + ["once"] * self.tunes_once
        label = self.own_label or ",".join([f"{self.name} (tuned)", *details])
        candidates = {}
        for settings in grid:
            candidate = self.with_settings(settings)
            candidates[candidate.label] = candidate
        return replace(
            self, own_label=label, candidates=tuple(candidates.values()), tuned=tuple(tuned)
        )

    @cached_property
    def label(self) -> str:
        """Its name in the results, such as "cab,resolution=3"."""
        return self.own_label or ",".join([self.name, *as_label_parts(self.settings)])

    @cached_property
    def code(self) -> Code:
        """All that the agent depends on. Asking for it refuses one that lacks a setting."""
        if self.candidates:
            return self.candidates[0].code
        if self.name in AGENTS:
            arguments = catalog.agent_arguments(self.build)
            catalog.require_arguments(self.name, arguments, self.settings)
        return Code.behind(self.build, self.settings)

    @property
    def record(self) -> AgentRecord | None:
        """Its entry in the registry, by its name or else by its class."""
        return AGENTS.get(self.name) or _record_that_builds(self.build)


def _record_that_builds(build: object) -> AgentRecord | None:
    for record in AGENTS.values():
        if record.load() is build:
            return record
    return None


def _build_named(name: str) -> Callable[..., Any]:
    """Return the class or function that a registered name or `module:Class` stands for."""
    if ":" not in name:
        return AGENTS[checks.choice("agent", name, AGENTS)].load()
    build: Callable[..., Any] = checks.imported("agent", name)
    if isinstance(build, type):
        is_agent = hasattr(build, "act") and hasattr(build, "update")
    else:
        is_agent = callable(build)
    if not is_agent:
        raise ValueError(f"agent {name!r} must be a class with act and update")
    return build
