"""Look up environments and agents by the names that users give, and the arguments they take."""

import inspect
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from hdbandit_bench.registry import AGENTS
from hdbandit_gym import ENV_IDS, META_IDS
from hdbandit_gym.inputs import checks
from hdbandit_gym.sources import is_ours

REQUIRED = inspect.Parameter.empty
"""What stands for the default of an argument that has none."""


def is_built_in(item: object) -> bool:
    """Whether this library defines a class or a function.

    Parameters
    ----------
    item : object
        The class or the function. A user's subclass of a built-in class is not built in.
    """
    return is_ours(str(getattr(item, "__module__", "")))


# Environments


def env_spec(env: object) -> EnvSpec:
    """Return the registration of an environment, with a class or function as its entry point.

    Parameters
    ----------
    env : str, class or function
        A registered ID, `module:ID` as `gym.make` reads it, `module:Class`, or what builds the
        environment. The last two get a registration with the ID "Own".

    Raises
    ------
    ValueError
        If there is no such environment.
    """
    if isinstance(env, str) and ":" in env:
        env = _id_or_class(env)
    if callable(env):
        return EnvSpec("Own", env)
    spec = registered(env)
    if spec is None:
        spec = gym.spec(checks.choice("environment", env, ENV_IDS + META_IDS))
    entry_point: Any = spec.entry_point
    if isinstance(entry_point, str):
        entry_point = load_env_creator(entry_point)
    return replace(spec, entry_point=entry_point)


def _id_or_class(reference: str) -> Any:
    """Import the module of `module:name`. Return the name if it is an ID, or else the object."""
    module, _, name = reference.partition(":")
    try:
        found = checks.imported("environment", reference)
    except ValueError:
        # The module has no such attribute, but its import may have registered such an ID.
        if module in sys.modules and registered(name):
            return name
        raise
    return name if name in gym.registry else found


def registered(env_id: object) -> EnvSpec | None:
    """Return Gymnasium's registration for an ID, if it has one.

    Parameters
    ----------
    env_id : str
        As for `gym.make`, an ID without a version means the latest.
    """
    matches = []
    for full_id, spec in gym.registry.items():
        without_version = full_id.rpartition("-v")[0]
        if env_id in (full_id, without_version):
            matches.append(spec)
    return max(matches, key=lambda spec: spec.version or 0, default=None)


def env_class(env_id: object) -> Any:
    """Return the class or function that builds an environment.

    Parameters
    ----------
    env_id : str
        Anything that `env_spec` takes.
    """
    return env_spec(env_id).entry_point


def env_takes(build: Any, argument: str) -> bool:
    """Whether an environment can be given an argument.

    Parameters
    ----------
    build : class or function
        What builds it. A class with `**kwargs` takes what its bases take. A function or a wrapper
        with `**kwargs` is trusted to take anything.
    argument : str
        The argument's name.
    """
    is_env_class = isinstance(build, type) and not issubclass(build, gym.Wrapper)
    chain = [build]
    if is_env_class:  # A class's own signature may be that of a `__new__`, which takes anything.
        bases = build.__mro__[:-1]  # The last one is `object`.
        chain = [vars(base)["__init__"] for base in bases if "__init__" in vars(base)]
    for each in chain:
        parameters = inspect.signature(each).parameters
        if argument in parameters:
            return True
        if not _takes_any_keyword(parameters.values()):
            return False
    return not is_env_class


def env_arguments(env_id: str) -> dict[str, Any]:
    """Return the arguments of a built-in environment, with their defaults.

    Parameters
    ----------
    env_id : str
        One of `ENV_IDS`.

    Returns
    -------
    dict
        Its own arguments, and then those that it passes up to its bases. One that has no default
        has `REQUIRED`.
    """
    env = env_class(env_id)
    own_parameters, *base_parameters = [
        _parameters_after_first(vars(base)["__init__"])
        for base in env.__mro__
        if "__init__" in vars(base) and base.__module__.startswith("hdbandit_gym")
    ]
    # The last parameter is `**shared: Unpack[Shared]`, and that TypedDict says what is passed up.
    *named_parameters, shared = own_parameters
    passed_up = shared.annotation.__args__[0].__annotations__

    defaults = {parameter.name: parameter.default for parameter in named_parameters}
    for parameters in base_parameters:
        for parameter in parameters:
            if parameter.name in passed_up and parameter.kind != parameter.VAR_KEYWORD:
                defaults[parameter.name] = parameter.default
    defaults["horizon"] = env.default_horizon
    return defaults


# Agents


def agent_arguments(agent: Callable[..., Any]) -> dict[str, Any] | None:
    """Return the arguments that an agent takes after the problem, with their defaults.

    Parameters
    ----------
    agent : class or function
        What builds the agent.

    Returns
    -------
    dict or None
        An argument that has no default has `REQUIRED`. It is None if any keyword is taken.
    """
    parameters = _parameters_after_first(agent)
    if _takes_any_keyword(parameters):
        return None
    return {
        parameter.name: parameter.default
        for parameter in parameters
        if parameter.kind != parameter.VAR_POSITIONAL
    }


def default_agents() -> list[str]:
    """Name the agents that play when none is named: no peer, none slow or in need of a setting."""
    names = []
    for record in AGENTS.values():
        if record.peer or record.slow:
            continue
        if not _required(agent_arguments(record.load())):
            names.append(record.name)
    return names


def agent_builder(agent: Callable[..., Any], settings: dict[str, Any]) -> Callable[[Any, int], Any]:
    """Return a function that builds an agent from a problem and a seed.

    The agent's signature is read only once, which matters when it is built for many episodes.

    Parameters
    ----------
    agent : class or function
        What builds the agent. It gets the seed only if it takes one.
    settings : dict
        Its keyword arguments.
    """
    arguments = agent_arguments(agent)
    takes_seed = arguments is None or "seed" in arguments

    def build(problem: Any, seed: int) -> Any:
        if takes_seed:
            return agent(problem, seed=seed, **settings)
        return agent(problem, **settings)

    return build


def build_agent(
    agent: Callable[..., Any], problem: Any, seed: int, settings: dict[str, Any]
) -> Any:
    """Build one agent.

    Parameters
    ----------
    agent : class or function
        What builds it.
    problem : Problem
        What it may know.
    seed : int
        It is passed on only if the agent takes a seed.
    settings : dict
        Its keyword arguments.
    """
    build = agent_builder(agent, settings)
    return build(problem, seed)


# The arguments of either


def require_arguments(
    name: str, defaults: Mapping[str, Any] | None, given: Collection[str]
) -> None:
    """Raise a `ValueError` if an argument that has no default is not given.

    Parameters
    ----------
    name : str
        What the message calls the environment or the agent.
    defaults : dict or None
        What `env_arguments` or `agent_arguments` returns for it.
    given : collection of str
        The names of the arguments that are given.
    """
    missing = [key for key in _required(defaults) if key not in given]
    if missing:
        raise ValueError(f"{name} needs the arguments {', '.join(missing)}")


def _required(defaults: Mapping[str, Any] | None) -> list[str]:
    """Name the arguments that have no default, but for the seed, which each run supplies."""
    if defaults is None:
        return []
    return [key for key, default in defaults.items() if default is REQUIRED and key != "seed"]


def _parameters_after_first(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())[1:]


def _takes_any_keyword(parameters: Collection[inspect.Parameter]) -> bool:
    return any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
