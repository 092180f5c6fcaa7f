"""A task: an environment with its arguments, a horizon, and the facts that agents are not told."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from hdbandit_bench import catalog
from hdbandit_bench.play.wrappers import stated_problem, without_checkers
from hdbandit_bench.runs.adapter import AsBandit
from hdbandit_bench.runs.arguments import as_label_parts, path_of
from hdbandit_bench.runs.identity.code import Code
from hdbandit_gym import ENV_IDS, Problem
from hdbandit_gym.envs.base import DEFAULT_HORIZON, BanditEnv
from hdbandit_gym.inputs import checks


@dataclass(frozen=True, eq=False)
class TaskSpec:
    """How to make the environment of a run. `TaskSpec.checked` builds one from a user's input.

    Attributes
    ----------
    env : str
        The environment's ID, or the `module:name` of the user's class or function.
    arguments : dict
        The environment's arguments, without the horizon.
    horizon : int
        The rounds in a run.
    hide : tuple of str
        The fields of the `Problem` that agents are not told.
    title : str or None
        The task's name in figures and tables, if it has one of its own.
    spec : EnvSpec or None
        How to make an environment that is not built in. A built-in one has None.
    """

    env: str
    arguments: dict[str, Any]
    horizon: int
    hide: tuple[str, ...]
    title: str | None
    spec: EnvSpec | None

    @classmethod
    def checked(
        cls,
        env: Any,
        arguments: Mapping[str, Any],
        *,
        horizon: int | None,
        hide: tuple[str, ...],
        title: str | None,
    ) -> "TaskSpec":
        """Build a task. The names of a built-in environment's arguments are checked.

        Parameters
        ----------
        env : str, class or function
            An ID, `module:ID`, `module:Class`, a class or a function, or a `functools.partial`
            of one with keywords.
        arguments : dict
            The environment's arguments. A horizon among them must agree with `horizon`.
        horizon : int or None
            The rounds in a run. With None, it is the environment's own.
        hide : tuple of str
            The facts to withhold from agents.
        title : str or None
            The task's name in figures and tables.
        """
        if isinstance(env, partial) and not env.args:
            merged = {**env.keywords, **arguments}
            return cls.checked(env.func, merged, horizon=horizon, hide=hide, title=title)

        spec = catalog.env_spec(env)
        arguments = dict(arguments)
        if "render_mode" in arguments:
            raise ValueError("render_mode is not allowed in a benchmark, which shows no frames")
        if "horizon" in arguments:
            stated = checks.integer("horizon", arguments.pop("horizon"), high=checks.MAX_HORIZON)
            horizon = checks.implied("horizon", horizon, stated, "the env's arguments")

        if spec.id in ENV_IDS:
            defaults = catalog.env_arguments(spec.id)
            for key in arguments:
                checks.choice(f"argument of {spec.id}", key, defaults)
            catalog.require_arguments(spec.id, defaults, arguments)
            horizon = horizon or defaults["horizon"]
            name = spec.id
            users_spec = None
        else:
            name = env if isinstance(env, str) else path_of(env)
            users_spec = spec

        task = cls(name, arguments, horizon=horizon or 0, hide=hide, title=title, spec=users_spec)
        if not horizon:  # Only the environment itself can tell.
            task = replace(task, horizon=task._stated_horizon())
        return task

    @property
    def is_built_in(self) -> bool:
        """Whether the environment is one of this library's."""
        return self.spec is None

    @cached_property
    def label(self) -> str:
        """Its name in the results, such as "FewVars d=20 n=1000 hide=k"."""
        name = self.env
        if self.is_built_in:
            name = name.removeprefix("HDBandit-").removesuffix("-v0")
        words = [name, *as_label_parts(self.arguments), f"n={self.horizon}"]
        if self.hide:
            words.append(f"hide={','.join(self.hide)}")
        return " ".join(words)

    @cached_property
    def code(self) -> Code:
        """All that the environment depends on."""
        if self.spec is None:
            return Code.behind(catalog.env_class(self.env), self.arguments)
        return Code.behind(self.spec.entry_point, self.arguments, [self.env, self.spec])

    def make(self, seed: int, **overrides: Any) -> tuple[gym.Env[Any, Any], Problem]:
        """Make the environment of one instance.

        Parameters
        ----------
        seed : int
            The `instance_seed`, unless the task's arguments fix one.
        **overrides
            Arguments that take the place of the task's.

        Returns
        -------
        env : gymnasium.Env
            An environment whose episodes last for the task's horizon.
        problem : Problem
            Its problem as agents see it, with None for each hidden fact.
        """
        env = self._construct({"horizon": self.horizon, "instance_seed": seed}, overrides)
        bare = without_checkers(env)
        is_ready = isinstance(bare, BanditEnv) and bare.horizon == self.horizon
        if not is_ready:
            env = AsBandit(env, self.horizon)
        hidden = dict.fromkeys(self.hide, None)
        return env, replace(env.get_wrapper_attr("problem"), **hidden)

    def _construct(self, offered: dict[str, Any], overrides: dict[str, Any]) -> gym.Env[Any, Any]:
        """Call `gym.make`. A user's environment gets only those of `offered` that it takes."""
        if self.spec is None:
            return gym.make(self.env, **(offered | self.arguments | overrides))
        build = self.spec.entry_point
        taken = {key: value for key, value in offered.items() if catalog.env_takes(build, key)}
        try:
            return gym.make(self.spec, **(taken | self.arguments | overrides))
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot make {self.env}: {type(error).__name__}: {error}") from error

    def _stated_horizon(self) -> int:
        """Return the horizon of the problem that the environment states when it is given none."""
        with closing(self._construct({"instance_seed": 0}, {})) as env:
            problem = stated_problem(env)
        return getattr(problem, "horizon", None) or DEFAULT_HORIZON
