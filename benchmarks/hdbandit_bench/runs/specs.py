"""What identifies a run: a task, an agent with its settings, and a seed."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from hdbandit_bench import catalog
from hdbandit_bench.roster import ROSTER, AgentRecord
from hdbandit_bench.runs.adapter import AsBandit, stated_problem
from hdbandit_bench.runs.arguments import (
    as_json,
    as_table,
    combinations,
    located,
    parse_assignments,
    path_of,
    shown,
    split_at_commas,
)
from hdbandit_bench.runs.code import Code
from hdbandit_bench.runs.fingerprint import digest
from hdbandit_gym import ENV_IDS, Problem
from hdbandit_gym.envs.base import DEFAULT_HORIZON, BanditEnv
from hdbandit_gym.support import checks

EnvLike: TypeAlias = str | Callable[..., Any]
AgentLike: TypeAlias = str | Callable[..., Any] | Mapping[str, Any]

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


@dataclass(frozen=True, eq=False)
class Task:
    """An environment with its arguments, and the facts that agents are not told."""

    env: str
    arguments: dict[str, Any]
    horizon: int
    hide: tuple[str, ...]
    spec: EnvSpec | None = None
    """How to make an environment that is not built in."""

    @classmethod
    def checked(
        cls,
        env: EnvLike,
        arguments: Mapping[str, Any],
        horizon: object = None,
        hide: str | Iterable[str] = (),
    ) -> "Task":
        if isinstance(env, partial) and not env.args:
            return cls.checked(env.func, {**env.keywords, **arguments}, horizon, hide)
        spec, arguments = catalog.env_spec(env), dict(arguments)
        if "render_mode" in arguments:
            raise ValueError("render_mode is not allowed in a benchmark, which shows no frames")
        if "horizon" in arguments:
            horizon = checks.implied(
                "horizon", horizon, arguments.pop("horizon"), "the env's arguments"
            )
        if isinstance(function := arguments.get("function"), str) and ":" in function:
            checks.imported("function", function)  # Now, while a suite's folder is on the path.
        if spec.id in ENV_IDS:
            _check_env_arguments(spec.id, arguments)
            task = cls(spec.id, arguments, DEFAULT_HORIZON, cls.checked_hide(hide))
        else:
            name = env if isinstance(env, str) else path_of(env)
            task = cls(name, arguments, DEFAULT_HORIZON, cls.checked_hide(hide), spec)
        horizon = task._own_horizon() if horizon is None else horizon
        return replace(task, horizon=checks.integer("horizon", horizon, high=checks.MAX_HORIZON))

    @staticmethod
    def checked_hide(hide: str | Iterable[str]) -> tuple[str, ...]:
        facts = filter(None, hide.split(",")) if isinstance(hide, str) else hide
        return tuple(
            sorted({checks.choice("fact to hide", str(fact).strip(), HIDEABLE) for fact in facts})
        )

    @cached_property
    def label(self) -> str:
        name = self.env if self.spec else self.env.removeprefix("HDBandit-").removesuffix("-v0")
        hidden = [f"hide={','.join(self.hide)}"] if self.hide else []
        return " ".join([name, *shown(self.arguments), f"n={self.horizon}", *hidden])

    @cached_property
    def code(self) -> Code:
        if self.spec is None:
            return Code.behind(catalog.env_class(self.env), self.arguments)
        registration = {"env": self.env, "spec": self.spec, "defaults": self.spec.kwargs}
        return Code.behind(self.spec.entry_point, {**self.arguments, "": registration})

    def make(self, seed: int, **more: Any) -> tuple[gym.Env[Any, Any], Problem]:
        """The environment of instance `seed`, and the problem as agents see it."""
        env = self._construct({"horizon": self.horizon, "instance_seed": seed}, more)
        if not (isinstance(env.unwrapped, BanditEnv) and env.unwrapped.horizon == self.horizon):
            env = AsBandit(env, self.horizon)
        return env, replace(env.get_wrapper_attr("problem"), **dict.fromkeys(self.hide))

    def _construct(self, offered: dict[str, Any], more: dict[str, Any]) -> gym.Env[Any, Any]:
        if self.spec is None:
            return gym.make(self.env, **(offered | self.arguments | more))
        build = self.spec.entry_point
        taken = {key: offered[key] for key in offered if catalog.env_takes(build, key)}
        try:
            return gym.make(self.spec, **(taken | self.arguments | more))
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot make {self.env}: {type(error).__name__}: {error}") from error

    def _own_horizon(self) -> int:
        """That of the problem which a user's environment states when it is given none."""
        if self.spec is None:
            return DEFAULT_HORIZON
        with closing(self._construct({"instance_seed": 0}, {})) as env:
            return getattr(stated_problem(env), "horizon", None) or DEFAULT_HORIZON


def _check_env_arguments(env: str, arguments: Mapping[str, Any]) -> None:
    allowed = catalog.env_arguments(env)
    for key in arguments:
        checks.choice(f"argument of {env}", key, allowed)
    _require(env, allowed, arguments)


def _require(name: str, allowed: Mapping[str, Any], given: Iterable[str]) -> None:
    if missing := [key for key in catalog.required(allowed) if key not in given]:
        raise ValueError(f"{name} needs the arguments {', '.join(missing)}")


@dataclass(frozen=True, eq=False)
class Entrant:
    """An agent with its settings."""

    name: str
    build: Callable[..., Any]
    settings: dict[str, Any] = field(default_factory=dict)
    own_label: str | None = None
    candidates: tuple["Entrant", ...] = ()
    """The settings among which tuning has yet to choose."""
    tuned: tuple[str, ...] = ()
    """The keys that tuning sets."""

    @classmethod
    def checked(cls, given: str | Callable[..., Any]) -> "Entrant":
        """From `NAME[,key=value…]`, from a class, or from a `functools.partial` of one."""
        if isinstance(given, partial) and not given.args:
            return cls.checked(given.func).with_settings(given.keywords)
        if callable(given):
            known = [name for name, record in ROSTER.items() if record.build is given]
            return cls(known[0] if known else path_of(given), given)
        if not isinstance(given, str):
            raise ValueError(
                f"an agent must be NAME[,key=value…], a class or a table, got {checks.brief(given)}"
            )
        name, *assignments = split_at_commas(given)
        if ":" in name:
            build = checks.imported("agent", name)
            if not callable(build) or (
                isinstance(build, type) and not (hasattr(build, "act") and hasattr(build, "update"))
            ):
                raise ValueError(f"agent {name!r} must be a class with act and update")
        else:
            build = ROSTER[checks.choice("agent", name, ROSTER)].build
        return cls(name, build).with_settings(parse_assignments(assignments))

    @classmethod
    def listed(cls, given: AgentLike) -> list["Entrant"]:
        """Like `checked`, or from a table, which gives an entrant for each swept setting."""
        if not isinstance(given, Mapping):
            return [cls.checked(given)]
        table = as_table(given, ("name", "label", "args", "sweep", "tune"))
        if "name" not in table:
            raise ValueError(f"the key name is missing from {checks.brief(table)}")
        base = cls.checked(table["name"]).with_settings(as_table(table.get("args", {})))
        label = _checked_label(table["label"]) if "label" in table else None
        with located("sweep"):
            rows = [
                replace(
                    base.with_settings(swept), own_label=label and ",".join([label, *shown(swept)])
                )
                for swept in combinations(table.get("sweep", {}))
            ]
        with located("tune"):
            return [row._to_tune(table["tune"]) for row in rows] if "tune" in table else rows

    def with_settings(self, more: Mapping[str, Any]) -> "Entrant":
        allowed = catalog.agent_arguments(self.build)
        for key in more:
            if key == "seed":
                raise ValueError(
                    f"{self.name} cannot be given a seed: each run seeds its own agent"
                )
            if key in self.settings:
                raise ValueError(f"{key} is given twice")
            if allowed is not None:
                checks.choice(f"argument of {self.name}", key, [*filter("seed".__ne__, allowed)])
        return Entrant(self.name, self.build, {**self.settings, **more})

    def _to_tune(self, grid: object) -> "Entrant":
        settings = combinations(grid)
        if not (keys := tuple(sorted({key for each in settings for key in each}))):
            raise ValueError("expected the values to try, such as { sigma = [0.1, 0.3] }")
        label = self.own_label or ",".join([f"{self.name} (tuned)", *shown(self.settings)])
        candidates = {each.label: each for each in map(self.with_settings, settings)}
        return replace(self, own_label=label, candidates=tuple(candidates.values()), tuned=keys)

    @cached_property
    def label(self) -> str:
        return self.own_label or ",".join([self.name, *shown(self.settings)])

    @cached_property
    def code(self) -> Code:
        if self.name in ROSTER:
            _require(self.name, catalog.agent_arguments(self.build) or {}, self.settings)
        return Code.behind(self.build, self.settings)

    @property
    def record(self) -> AgentRecord | None:
        alike = (each for each in ROSTER.values() if each.build is self.build)
        return ROSTER.get(self.name) or next(alike, None)


def _checked_label(label: object) -> str:
    text = " ".join(unicodedata.normalize("NFC", label).split()) if isinstance(label, str) else ""
    if not (0 < len(text) <= 80 and text.isprintable()):
        raise ValueError(f"label must be text of 1 to 80 characters, got {checks.brief(label)}")
    return text


@dataclass(frozen=True, eq=False)
class Match:
    """One agent on one task, for some seeds."""

    task: Task
    entrant: Entrant
    seeds: tuple[int, ...]
    optional: bool = False
    """Whether nobody asked for this agent by name, so that a refusal is not worth a mention."""
    tuning_seeds: tuple[int, ...] = ()

    @cached_property
    def key(self) -> str:
        """Its row in a table, and after a dot its settings, if its label does not spell them."""
        task, entrant = self.task, self.entrant
        where = [task.env, task.arguments, task.horizon, task.hide]
        agent = [entrant.name, entrant.settings]
        if entrant.own_label is None:
            return digest(as_json(where + agent))
        return f"{digest(as_json([*where, entrant.own_label, {}]))}.{digest(as_json(agent), 8)}"

    @property
    def row(self) -> str:
        return self.key.partition(".")[0]

    @property
    def label(self) -> str:
        return f"{self.entrant.label} on {self.task.label}"

    @cached_property
    def columns(self) -> dict[str, Any]:
        """How its runs are described in the results."""
        task, entrant = self.task, self.entrant
        return {
            "env": task.env,
            "task": task.label,
            "agent": entrant.label,
            "env_args": as_json(task.arguments),
            "horizon": task.horizon,
            "hide": ",".join(task.hide),
            "agent_name": entrant.name,
            "agent_args": as_json(entrant.settings),
            "tuned": ",".join(entrant.tuned),
        }
