"""The names on the command line, and the arguments that each takes."""

import inspect
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from hdbandit_bench.roster import ROSTER
from hdbandit_gym import ENV_IDS
from hdbandit_gym.support import checks

OURS = {name: record.build for name, record in ROSTER.items() if not record.peer}
PEERS = {name: record.build for name, record in ROSTER.items() if record.peer}
AGENTS = OURS | PEERS

REQUIRED = inspect.Parameter.empty


def env_class(env_id: object) -> type:
    name = checks.choice("environment", str(env_id).removeprefix("hdbandit_gym:"), ENV_IDS)
    found: Any = load_env_creator(str(gym.spec(name).entry_point))
    assert isinstance(found, type)
    return found


def env_arguments(env_id: str) -> dict[str, Any]:
    """Each argument with its default: the environment's own, then those that it passes up."""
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
    return found


def agent_arguments(agent: Callable[..., Any]) -> dict[str, Any] | None:
    """Each argument after the problem, with its default. None if it takes any keyword."""
    parameters = list(inspect.signature(agent).parameters.values())[1:]
    if any(each.kind == each.VAR_KEYWORD for each in parameters):
        return None
    return {each.name: each.default for each in parameters if each.kind != each.VAR_POSITIONAL}


def build_agent(
    agent: Callable[..., Any], problem: Any, seed: int, settings: dict[str, Any]
) -> Any:
    arguments = agent_arguments(agent)
    takes_seed = arguments is None or "seed" in arguments
    return agent(problem, **({"seed": seed} if takes_seed else {}), **settings)
