"""The names on the command line, and the arguments that each takes."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from hdbandit_bench.registry import AGENTS
from hdbandit_gym import ENV_IDS
from hdbandit_gym.inputs import checks
from hdbandit_gym.sources import is_ours

REQUIRED = inspect.Parameter.empty


def env_spec(env: object) -> EnvSpec:
    """From an ID, `module:ID`, `module:Class` or a class. Its entry point is loaded."""
    if isinstance(env, str) and ":" in env:
        module, _, name = env.partition(":")
        try:
            found = checks.imported("environment", env)
        except ValueError:
            if module not in sys.modules or not registered(name):
                raise
            found = name
        env = name if name in gym.registry else found
    if callable(env):
        return EnvSpec("Own", env)
    spec = registered(env) or gym.spec(checks.choice("environment", env, ENV_IDS))
    entry = spec.entry_point
    loaded: Any = load_env_creator(entry) if isinstance(entry, str) else entry
    return replace(spec, entry_point=loaded)


def registered(env_id: object) -> EnvSpec | None:
    """As for `gym.make`, an ID without a version means the latest."""
    found = [spec for key, spec in gym.registry.items() if env_id in (key, key.rpartition("-v")[0])]
    return max(found, key=lambda spec: spec.version or 0, default=None)


def env_class(env_id: object) -> Any:
    return env_spec(env_id).entry_point


def is_built_in(thing: object) -> bool:
    return is_ours(str(getattr(thing, "__module__", "")))


def env_takes(build: Any, argument: str) -> bool:
    """Whether a class or function names this argument, or passes it on to one that may."""
    is_env = isinstance(build, type) and not issubclass(build, gym.Wrapper)
    for each in build.__mro__[:-1] if is_env else [build]:
        parameters = inspect.signature(each).parameters
        if argument in parameters:
            return True
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
            return False
    return not is_env


def env_arguments(env_id: str) -> dict[str, Any]:
    """A built-in one's arguments with defaults: its own, then those that it passes up."""
    env = env_class(env_id)
    found: dict[str, Any] = {}
    shared = None
    for base in env.__mro__:
        if "__init__" not in vars(base) or not base.__module__.startswith("hdbandit_gym"):
            continue
        parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
        found |= {
            each.name: each.default
            for each in list(parameters)[1:]
            if each.kind != each.VAR_KEYWORD and (shared is None or each.name in shared)
        }
        if shared is None:  # The TypedDict in `**shared: Unpack[...]` says what is passed up.
            shared = list(parameters)[-1].annotation.__args__[0].__annotations__
    return found | {"horizon": env.default_horizon}


def agent_arguments(agent: Callable[..., Any]) -> dict[str, Any] | None:
    """Each argument after the problem, with its default. None if it takes any keyword."""
    parameters = list(inspect.signature(agent).parameters.values())[1:]
    if any(each.kind == each.VAR_KEYWORD for each in parameters):
        return None
    return {each.name: each.default for each in parameters if each.kind != each.VAR_POSITIONAL}


def required(arguments: Mapping[str, Any] | None) -> list[str]:
    """Those that have no default, and that no run supplies."""
    return [key for key, value in (arguments or {}).items() if value is REQUIRED and key != "seed"]


def default_agents() -> list[str]:
    """Those that play when none is named: no peer, and none that is slow or needs a setting."""
    ours = (record for record in AGENTS.values() if not (record.peer or record.slow))
    return [record.name for record in ours if not required(agent_arguments(record.build))]


def agent_builder(agent: Callable[..., Any], settings: dict[str, Any]) -> Callable[[Any, int], Any]:
    """A function of the problem and the seed."""
    arguments = agent_arguments(agent)
    if arguments is None or "seed" in arguments:
        return lambda problem, seed: agent(problem, seed=seed, **settings)
    return lambda problem, _: agent(problem, **settings)


def build_agent(
    agent: Callable[..., Any], problem: Any, seed: int, settings: dict[str, Any]
) -> Any:
    return agent_builder(agent, settings)(problem, seed)
