"""What identifies a run: a task, an agent with its settings, and a seed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from hdbandit_bench import catalog
from hdbandit_bench.play.wrappers import stated_problem, without_checkers
from hdbandit_bench.registry import AGENTS, AgentRecord
from hdbandit_bench.runs.adapter import AsBandit
from hdbandit_bench.runs.arguments import (
    as_json,
    as_stored,
    parse_assignments,
    path_of,
    shown,
    split_at_commas,
)
from hdbandit_bench.runs.identity.code import Code, modules_digest
from hdbandit_bench.runs.identity.fingerprint import digest
from hdbandit_gym import ENV_IDS, Problem
from hdbandit_gym.envs.base import DEFAULT_HORIZON, BanditEnv
from hdbandit_gym.inputs import checks


@dataclass(frozen=True, eq=False)
class Task:
    """An environment with its arguments, and the facts that agents are not told."""

    env: str
    arguments: dict[str, Any]
    horizon: int
    hide: tuple[str, ...]
    title: str | None
    spec: EnvSpec | None
    """How to make an environment that is not built in."""

    @classmethod
    def checked(
        cls, env: Any, given: Mapping[str, Any], horizon: Any, hide: Any, title: str | None
    ) -> "Task":
        if isinstance(env, partial) and not env.args:
            return cls.checked(env.func, {**env.keywords, **given}, horizon, hide, title)
        spec, arguments = catalog.env_spec(env), dict(given)
        if "render_mode" in arguments:
            raise ValueError("render_mode is not allowed in a benchmark, which shows no frames")
        if "horizon" in arguments:
            stated = checks.integer("horizon", arguments.pop("horizon"), high=checks.MAX_HORIZON)
            horizon = checks.implied("horizon", horizon, stated, "the env's arguments")
        if spec.id in ENV_IDS:
            allowed = catalog.env_arguments(spec.id)
            for key in arguments:
                checks.choice(f"argument of {spec.id}", key, allowed)
            _require(spec.id, allowed, arguments)
            task = cls(spec.id, arguments, horizon or allowed["horizon"], hide, title, None)
        else:
            task = cls(
                env if isinstance(env, str) else path_of(env), arguments, horizon, hide, title, spec
            )
        return task if task.horizon else replace(task, horizon=task._own_horizon())

    @cached_property
    def label(self) -> str:
        name = self.env if self.spec else self.env.removeprefix("HDBandit-").removesuffix("-v0")
        hidden = [f"hide={','.join(self.hide)}"] if self.hide else []
        return " ".join([name, *shown(self.arguments), f"n={self.horizon}", *hidden])

    @cached_property
    def code(self) -> Code:
        if self.spec is None:
            return Code.behind(catalog.env_class(self.env), self.arguments)
        return Code.behind(self.spec.entry_point, self.arguments, self.env, self.spec)

    def make(self, seed: int, **more: Any) -> tuple[gym.Env[Any, Any], Problem]:
        """The environment of instance `seed`, and the problem as agents see it."""
        env = self._construct({"horizon": self.horizon, "instance_seed": seed}, more)
        bare = without_checkers(env)
        if not (isinstance(bare, BanditEnv) and bare.horizon == self.horizon):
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
        """That of the problem which an environment states when it is given none."""
        with closing(self._construct({"instance_seed": 0}, {})) as env:
            return getattr(stated_problem(env), "horizon", None) or DEFAULT_HORIZON


@dataclass(frozen=True, eq=False)
class AgentSpec:
    """An agent with its settings."""

    name: str
    build: Callable[..., Any]
    settings: dict[str, Any] = field(default_factory=dict)
    own_label: str | None = None
    color: str | None = None
    candidates: tuple["AgentSpec", ...] = ()
    """The settings among which tuning has yet to choose."""
    tuned: tuple[str, ...] = ()
    """The keys that tuning sets."""

    @classmethod
    def checked(cls, given: object) -> "AgentSpec":
        """From `NAME[,key=value…]`, from a class, or from a `functools.partial` of one."""
        if isinstance(given, partial) and not given.args:
            return cls.checked(given.func).with_settings(given.keywords)
        if callable(given):
            known = [name for name, record in AGENTS.items() if record.build is given]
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
            build = AGENTS[checks.choice("agent", name, AGENTS)].build
        return cls(name, build).with_settings(parse_assignments(assignments))

    def with_settings(self, more: Mapping[str, Any]) -> "AgentSpec":
        allowed = catalog.agent_arguments(self.build)
        for key in more:
            if key == "seed":
                raise ValueError(f"{self.name} cannot be given a seed: each run has its own")
            if key in self.settings:
                raise ValueError(f"{key} is given twice")
            if allowed is not None:
                checks.choice(f"argument of {self.name}", key, [*filter("seed".__ne__, allowed)])
        return AgentSpec(self.name, self.build, {**self.settings, **more})

    def to_be_tuned(self, grid: list[dict[str, Any]]) -> "AgentSpec":
        if not (keys := tuple(sorted({key for settings in grid for key in settings}))):
            raise ValueError("expected the values to try, such as { sigma = [0.1, 0.3] }")
        label = self.own_label or ",".join([f"{self.name} (tuned)", *shown(self.settings)])
        candidates = {each.label: each for each in map(self.with_settings, grid)}
        return replace(self, own_label=label, candidates=tuple(candidates.values()), tuned=keys)

    @cached_property
    def label(self) -> str:
        return self.own_label or ",".join([self.name, *shown(self.settings)])

    @cached_property
    def code(self) -> Code:
        if self.candidates:
            return self.candidates[0].code
        if self.name in AGENTS:
            _require(self.name, catalog.agent_arguments(self.build) or {}, self.settings)
        return Code.behind(self.build, self.settings)

    @property
    def record(self) -> AgentRecord | None:
        alike = (each for each in AGENTS.values() if each.build is self.build)
        return AGENTS.get(self.name) or next(alike, None)


@dataclass(frozen=True, eq=False)
class Cell:
    """One agent on one task, for some seeds: a cell of the leaderboard."""

    task: Task
    agent: AgentSpec
    seeds: Sequence[int]
    tuning_seeds: Sequence[int] = ()
    place: str = ""
    """Where its suite defines it."""
    optional: bool = False
    """Whether nobody asked for this agent by name, so that a refusal is not worth a mention."""
    by_hand: bool = False
    """Whether the user is tuning, so that a report should leave these seeds out."""

    @property
    def label(self) -> str:
        return f"{self.agent.label} on {self.task.label}"

    @cached_property
    def key(self) -> str:
        """The hash of its label, and after a dot that of its settings, if the label hides them."""
        task, agent = self.task, self.agent
        where = [task.env, task.arguments, task.horizon, task.hide]
        who = [agent.name, agent.settings]
        if agent.own_label is None:
            return digest(as_json(where + who))
        return f"{digest(as_json([*where, agent.own_label, {}]))}.{digest(as_json(who), 8)}"

    @property
    def modules(self) -> list[str]:
        """Those of this library that its runs use directly."""
        adapter = [AsBandit.__module__] if self.task.spec else []
        used = self.task.code.modules | self.agent.code.modules
        return sorted({"hdbandit_bench.play.episode", *adapter, *used})

    @property
    def distributions(self) -> tuple[str, ...]:
        """The optional libraries whose versions its runs record."""
        return self.task.code.distributions + self.agent.code.distributions

    @cached_property
    def code(self) -> str:
        """It changes with the loop, the environment and the agent, and with whatever those use."""
        parts = modules_digest(*self.modules), self.task.code.digest, self.agent.code.digest
        return digest("".join(parts), 12)

    @cached_property
    def dependencies(self) -> dict[str, str]:
        """The hashes that all runs in a folder must agree on, or they could not be compared."""
        owners = (self.task.env, self.task.code), (self.agent.label, self.agent.code)
        return {self.task.label: self.task.code.digest} | {
            f"{owner} ({name})": part for owner, code in owners for name, part in code.parts.items()
        }

    @cached_property
    def trials(self) -> list["Cell"]:
        """Each candidate for its setting, on the tuning seeds."""
        return [
            Cell(self.task, candidate, self.tuning_seeds, place=self.place, optional=True)
            for candidate in self.agent.candidates
        ]

    @cached_property
    def columns(self) -> dict[str, Any]:
        """How its runs are described in the results."""
        task, agent = self.task, self.agent
        return {
            "env": task.env,
            "task": task.label,
            "agent": agent.label,
            "env_args": as_stored(task.arguments),
            "horizon": task.horizon,
            "hide": ",".join(task.hide),
            "agent_name": agent.record.name if agent.record else agent.name,
            "agent_args": as_stored(agent.settings),
            "tuned": ",".join(agent.tuned),
            "dependencies": as_json(self.dependencies),
        }


def _require(name: str, allowed: Mapping[str, Any], given: Iterable[str]) -> None:
    if missing := [key for key in catalog.required(allowed) if key not in given]:
        raise ValueError(f"{name} needs the arguments {', '.join(missing)}")
