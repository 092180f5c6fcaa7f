"""Ask an agent for its recommendation in mid-run, and leave the run as it would have been."""

import sys
from contextlib import suppress
from copy import deepcopy
from typing import Any

from hdbandit_bench.play.wrappers import Transform
from hdbandit_gym import Problem
from hdbandit_gym.seeding import generators_behind, restored
from hdbandit_gym.support.arrays import Floats

_OUR_PACKAGES = "hdbandit_agents.", "hdbandit_bench."
_FREE_OBJECTS = 20_000
"""Copying an object costs less than a round. Past this many, each round pays for one more."""
_BYTES_PER_OBJECT = 10_000
"""Copying this many bytes, as of a large array, counts as copying one more object."""


class Recommender:
    """Asks an agent for its recommendation, without any effect on what it plays next.

    The library's agents change nothing when they are asked. Any other may draw random numbers or
    keep notes, so a copy of it is asked. One that is large is asked less often, and one that cannot
    be copied only once the run is over.

    Parameters
    ----------
    agent : object
        Any agent. It need not have `recommend`.
    problem : Problem
        The problem that it plays.
    as_played : callable or None
        Turns an action into what the environment would play. None means that a wrapper hides that,
        so that a recommendation would be of no use.

    Attributes
    ----------
    problem : Problem
        As given.
    """

    def __init__(self, agent: Any, problem: Problem, as_played: Transform | None) -> None:
        self.problem = problem
        self._agent = agent
        self._as_played = as_played
        self._objects_copied = 0

    def recommendation(self, rounds: int, last: bool) -> Floats | None:
        """Return the recommendation as the environment would play it, or None if there is none.

        Parameters
        ----------
        rounds : int
            How many rounds have been played. They decide how much copying is affordable.
        last : bool
            Whether the run is over. The agent is then asked, whatever that costs.
        """
        if self._as_played is None or not hasattr(self._agent, "recommend"):
            return None
        if type(self._agent).__module__.startswith(_OUR_PACKAGES):
            with suppress(NotImplementedError):
                return self._as_played(self._agent.recommend())
            return None

        can_afford_a_copy = self._objects_copied <= _FREE_OBJECTS + rounds
        if last or can_afford_a_copy:
            # No measure is worth a failed run. `check_agent` reports a faulty `recommend`.
            with suppress(Exception), restored(self._shared_generators()):
                return self._as_played(self._agent_to_ask(last).recommend())
        return None

    def _shared_generators(self) -> list[Any]:
        """Find the generators that a copy would share: those in a class, a module or a closure."""
        recommend = self._agent.recommend
        function = getattr(recommend, "__func__", recommend)
        return generators_behind(type(self._agent), function)

    def _agent_to_ask(self, last: bool) -> Any:
        """Return a copy and count its cost. Once the run is over, the agent itself will do."""
        copies: dict[int, Any] = {}  # `deepcopy` notes here every object that it makes.
        try:
            return deepcopy(self._agent, copies)
        except Exception:
            if last:
                return self._agent
            raise
        finally:
            bytes_copied = sum(map(sys.getsizeof, copies.values()))
            self._objects_copied += len(copies) + bytes_copied // _BYTES_PER_OBJECT
