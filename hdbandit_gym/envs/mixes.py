"""A mix of tasks: settings of one environment, of which each episode plays one at random."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hdbandit_gym.inputs import checks
from hdbandit_gym.problem import Problem

MAX_TASKS = 100


def built_tasks(tasks: object, build: partial[Any], shared: Collection[str]) -> list[Any]:
    """Return an environment for each task, or raise a `ValueError` that names the task at fault.

    Parameters
    ----------
    tasks : list of dict
        What the user gave.
    build : partial
        The environment's class, with the arguments that were given beside `tasks`.
    shared : collection of str
        The arguments that must be the same for all tasks.
    """
    if not (isinstance(tasks, list | tuple) and 1 <= len(tasks) <= MAX_TASKS):
        raise ValueError(
            f"tasks must be a list of 1 to {MAX_TASKS} dicts of arguments, "
            f"got {checks.brief(tasks)}"
        )
    envs: list[Any] = []
    for number, arguments in enumerate(tasks):
        try:
            _require_own_arguments(arguments, shared)
            envs.append(build(**arguments))
            _require_same_spaces(envs[-1], envs[0])
        except (TypeError, ValueError) as error:
            raise ValueError(f"task {number}, {checks.brief(arguments)}: {error}") from error
    _require_an_effect(build, tasks)
    return envs


def common_problem(problems: Sequence[Problem]) -> Problem:
    """Return the facts that hold for every task, so that they do not give away which is played.

    Parameters
    ----------
    problems : sequence of Problem
        Those of the tasks, which have the same spaces.
    """
    weakest: dict[str, Callable[[list[Any]], Any]] = {
        "k": max,
        "noise_std": max,
        "norm_bound": max,
        "hardness": max,
        "alpha": min,
        "adversarial": any,
        "reward_range": _hull,
        "structure": _unanimous,
    }
    facts: dict[str, Any] = {}
    for name, combine in weakest.items():
        values = [getattr(problem, name) for problem in problems]
        facts[name] = None if None in values else combine(values)
    return replace(problems[0], **facts)


def _require_an_effect(build: partial[Any], tasks: Sequence[Mapping[str, Any]]) -> None:
    """Refuse an argument that every task replaces, unless nothing can be built without it."""
    for name, value in build.keywords.items():
        if not all(name in arguments for arguments in tasks):
            continue
        others = {key: each for key, each in build.keywords.items() if key != name}
        try:
            build.func(*build.args, **others)
        except (TypeError, ValueError):
            continue
        raise ValueError(
            f"{name}={checks.brief(value)} would have no effect, as each of the tasks has its own; "
            "leave it out, or give other tasks"
        )


def _require_own_arguments(arguments: object, shared: Collection[str]) -> None:
    if not isinstance(arguments, Mapping):
        raise ValueError("a task must be a dict of arguments")
    for name in arguments:
        if name in shared:
            raise ValueError(f"{name} is the same for all tasks, so give it beside tasks")


def _require_same_spaces(env: Any, first: Any) -> None:
    pairs = {
        "action space": (env.action_space, first.action_space),
        "action set": (env.problem.action_set, first.problem.action_set),
        "shape of a context": (env.problem.context_shape, first.problem.context_shape),
        "observation space": (env.observation_space, first.observation_space),
    }
    for name, (own, other) in pairs.items():
        if own != other:
            raise ValueError(
                f"its {name} must be that of task 0, {checks.brief(other)}, got {checks.brief(own)}"
            )


def _hull(intervals: list[tuple[float, float]]) -> tuple[float, float]:
    lows, highs = zip(*intervals, strict=True)
    return min(lows), max(highs)


def _unanimous(values: list[Any]) -> Any:
    return values[0] if len(set(values)) == 1 else None
