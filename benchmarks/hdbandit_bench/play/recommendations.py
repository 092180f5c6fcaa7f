"""Look at an agent in mid-run, and leave the run as it would have been."""

import sys
from contextlib import suppress
from copy import deepcopy
from typing import Any

from hdbandit_bench.play.wrappers import Transform
from hdbandit_gym import Problem
from hdbandit_gym.seeding import generators_behind, restored
from hdbandit_gym.support.arrays import Floats

_FREE_OBJECTS = 20_000
"""Copying an object costs less than a round. Past this many, each round pays for one more."""
_BYTES_PER_OBJECT = 10_000


class Recommender:
    """Asks an agent for its recommendation.

    The library's agents change nothing when they are asked. Any other may draw random numbers or
    keep notes, so a copy of it is asked. One that is large is asked less often, and one that cannot
    be copied only once the run is over.
    """

    def __init__(self, agent: Any, problem: Problem, as_played: Transform | None) -> None:
        self.agent, self.problem, self._as_played = agent, problem, as_played
        self._copied = 0

    def recommendation(self, rounds: int, last: bool) -> Floats | None:
        if not (self._as_played and hasattr(self.agent, "recommend")):
            return None
        if type(self.agent).__module__.startswith(("hdbandit_agents.", "hdbandit_bench.")):
            with suppress(NotImplementedError):
                return self._as_played(self.agent.recommend())
        elif last or self._copied <= _FREE_OBJECTS + rounds:
            # No measure is worth a failed run. `check_agent` reports a faulty `recommend`.
            with suppress(Exception), restored(self._shared_generators()):
                return self._as_played(self._copy(last).recommend())
        return None

    def _shared_generators(self) -> list[Any]:
        """A copy shares those in its class, its module or a closure."""
        recommend = self.agent.recommend
        return generators_behind(type(self.agent), getattr(recommend, "__func__", recommend))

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
