"""Look at an agent in mid-run, and leave the run as it would have been."""

import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from typing import Any

import numpy as np

from hdbandit_agents.base import Agent, BaseAgent
from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats

_FREE_OBJECTS = 20_000
"""Copying an object costs less than a round. Past this many, each round pays for one more."""
_BYTES_PER_OBJECT = 10_000


def player(agent: Any) -> Any:
    """The agent that does the playing: its `delegate`, unless a subclass stands in between."""
    if not (isinstance(agent, BaseAgent) and isinstance(agent.delegate, BaseAgent)):
        return agent
    layers = [agent, *(kind for kind in type(agent).__mro__ if kind is not BaseAgent)]
    overridden = any(sum(name in vars(each) for each in layers) > 1 for name in ("act", "update"))
    return agent if overridden or Agent in type(agent).__mro__ else player(agent.delegate)


class Watcher:
    """Asks an agent for its recommendation.

    The library's agents change nothing when they are asked. Any other may draw random numbers or
    keep notes, so a copy of it is asked. One that is large is asked less often, and one that cannot
    be copied only once the run is over.
    """

    def __init__(self, agent: Any, problem: Problem) -> None:
        self.agent, self.problem = agent, problem
        self._copied = 0

    def recommendation(self, rounds: int, last: bool) -> Floats | None:
        if not hasattr(self.agent, "recommend"):
            return None
        if type(self.agent).__module__.startswith(("hdbandit_agents.", "hdbandit_bench.")):
            with suppress(NotImplementedError):
                return self._projected(self.agent.recommend())
        elif last or self._copied <= _FREE_OBJECTS + rounds:
            # No measure is worth a failed run. `check_agent` reports a faulty `recommend`.
            with suppress(Exception), _shared_randomness_restored(self.agent):
                return self._projected(self._copy(last).recommend())
        return None

    def _copy(self, last: bool) -> Any:
        copies: dict[int, Any] = {}
        try:
            return deepcopy(self.agent, copies)
        except Exception:
            if last:
                return self.agent
            raise
        finally:
            size = sum(map(sys.getsizeof, copies.values()))
            self._copied += len(copies) + size // _BYTES_PER_OBJECT

    def _projected(self, action: Any) -> Floats:
        rows = np.reshape(action, (-1, self.problem.d))
        projected = [self.problem.action_set.project(row) for row in rows]
        return np.reshape(projected, self.problem.action_shape)


@contextmanager
def _shared_randomness_restored(agent: Any) -> Iterator[None]:
    """A copy shares the global generators, and those in its class, its module or a closure."""
    shared = [value for kind in type(agent).__mro__ for value in vars(kind).values()]
    if inspect.isfunction(function := getattr(agent.recommend, "__func__", agent.recommend)):
        shared += [
            *function.__globals__.values(),
            *inspect.getclosurevars(function).nonlocals.values(),
        ]
    with ExitStack() as restore:
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        restore.callback(random.setstate, random.getstate())
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
        for each in shared:
            if isinstance(each, np.random.Generator):
                restore.callback(setattr, each.bit_generator, "state", each.bit_generator.state)
            elif isinstance(each, np.random.RandomState):
                restore.callback(each.set_state, each.get_state())
            elif type(each) is random.Random:
                restore.callback(each.setstate, each.getstate())
        yield
