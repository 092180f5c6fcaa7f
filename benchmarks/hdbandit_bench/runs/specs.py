"""What identifies a run: a task, an agent with its settings, and a seed."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_bench import catalog
from hdbandit_gym import Problem
from hdbandit_gym.envs.base import DEFAULT_HORIZON
from hdbandit_gym.support import checks

HIDEABLE = (
    "horizon",
    "k",
    "noise_std",
    "alpha",
    "norm_bound",
    "hardness",
    "reward_range",
    "structure",
)


def parse_assignments(texts: Iterable[str]) -> dict[str, Any]:
    """`key=value` pairs. A value is JSON where it can be, and text otherwise."""
    parsed = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not key.isidentifier():
            raise ValueError(f"expected key=value, got {checks.brief(text)}")
        if key in parsed:
            raise ValueError(f"{key} is given twice")
        try:
            parsed[key] = json.loads(
                {"True": "true", "False": "false", "None": "null"}.get(value, value)
            )
        except json.JSONDecodeError:
            parsed[key] = value
    return parsed


def as_json(value: Any) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        if callable(item):
            return path_of(item)
        raise ValueError(f"an argument must have a JSON form, got {checks.brief(item)}")

    return json.dumps(
        value, default=plain, sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )


def path_of(item: Any) -> str:
    named = item if hasattr(item, "__qualname__") else type(item)
    return f"{named.__module__}:{named.__qualname__}"


def digest(text: str, length: int = 16) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _shown(arguments: Mapping[str, Any]) -> list[str]:
    """`key=value` for labels. A long value is cut, and a hash keeps it distinct."""
    texts = {key: as_json(arguments[key]).strip('"') for key in sorted(arguments)}
    return [
        f"{key}={text if len(text) <= 40 else text[:24] + '…' + digest(text, 6)}"
        for key, text in texts.items()
    ]


@dataclass(frozen=True, eq=False)
class Task:
    """An environment with its arguments, and the facts that agents are not told."""

    env: str
    arguments: dict[str, Any]
    horizon: int
    hide: tuple[str, ...]

    @classmethod
    def checked(
        cls,
        env: str,
        arguments: Mapping[str, Any],
        horizon: object = None,
        hide: str | Iterable[str] = (),
    ) -> "Task":
        allowed, arguments = catalog.env_arguments(env), dict(arguments)
        for key in arguments:
            checks.choice(f"argument of {env}", key, allowed)
        if missing := [
            key
            for key, value in allowed.items()
            if value is catalog.REQUIRED and key not in arguments
        ]:
            raise ValueError(f"{env} needs the arguments {', '.join(missing)}")
        if "horizon" in arguments:
            horizon = checks.implied(
                "horizon", horizon, arguments.pop("horizon"), "the env's arguments"
            )
        if "render_mode" in arguments:
            raise ValueError("render_mode is not allowed in a benchmark, which shows no frames")
        return cls(
            env.removeprefix("hdbandit_gym:"),
            arguments,
            checks.integer(
                "horizon", DEFAULT_HORIZON if horizon is None else horizon, high=checks.MAX_HORIZON
            ),
            cls.checked_hide(hide),
        )

    @staticmethod
    def checked_hide(hide: str | Iterable[str]) -> tuple[str, ...]:
        facts = filter(None, hide.split(",")) if isinstance(hide, str) else hide
        return tuple(
            sorted({checks.choice("fact to hide", str(fact).strip(), HIDEABLE) for fact in facts})
        )

    @cached_property
    def label(self) -> str:
        name = self.env.removeprefix("HDBandit-").removesuffix("-v0")
        hidden = [f"hide={','.join(self.hide)}"] if self.hide else []
        return " ".join([name, *_shown(self.arguments), f"n={self.horizon}", *hidden])

    def make(self, seed: int) -> tuple[gym.Env[Any, Any], Problem]:
        """The environment of instance `seed`, and the problem as agents see it."""
        env = gym.make(self.env, horizon=self.horizon, **{"instance_seed": seed, **self.arguments})
        return env, replace(env.get_wrapper_attr("problem"), **dict.fromkeys(self.hide))


@dataclass(frozen=True, eq=False)
class Entrant:
    """An agent with its settings."""

    name: str
    build: Callable[..., Any]
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def checked(cls, given: str | Callable[..., Any]) -> "Entrant":
        """From `NAME[,key=value…]`, from a class, or from a `functools.partial` of one."""
        if isinstance(given, partial) and not given.args:
            return replace(cls.checked(given.func), settings=dict(given.keywords))
        if callable(given):
            known = [name for name, agent in catalog.AGENTS.items() if agent is given]
            return cls(known[0] if known else path_of(given), given)
        if not isinstance(given, str):
            raise ValueError(
                f"an agent must be NAME[,key=value…] or a class, got {checks.brief(given)}"
            )
        name, *assignments = (part.strip() for part in re.split(r",(?![^\[]*\])", given))
        if ":" in name:
            build = checks.imported("agent", name)
            if not callable(build) or (
                isinstance(build, type) and not (hasattr(build, "act") and hasattr(build, "update"))
            ):
                raise ValueError(f"agent {name!r} must be a class with act and update")
        else:
            build = catalog.AGENTS[checks.choice("agent", name, catalog.AGENTS)]
        settings, allowed = parse_assignments(assignments), catalog.agent_arguments(build)
        if "seed" in settings:
            raise ValueError(f"{name} cannot be given a seed: each run seeds its own agent")
        for key in settings if allowed is not None else ():
            checks.choice(
                f"argument of {name}", key, [each for each in allowed or () if each != "seed"]
            )
        return cls(name, build, settings)

    @cached_property
    def label(self) -> str:
        return ",".join([self.name, *_shown(self.settings)])


@dataclass(frozen=True, eq=False)
class Match:
    """One agent on one task, for some seeds."""

    task: Task
    entrant: Entrant
    seeds: tuple[int, ...]
    optional: bool = False
    """Whether nobody asked for this agent by name, so that a refusal is not worth a mention."""

    @cached_property
    def key(self) -> str:
        task, entrant = self.task, self.entrant
        return digest(
            as_json(
                [task.env, task.arguments, task.horizon, task.hide, entrant.name, entrant.settings]
            )
        )

    @property
    def label(self) -> str:
        return f"{self.entrant.label} on {self.task.label}"
