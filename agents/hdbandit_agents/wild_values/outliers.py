"""Keep a very low reward, such as a code of −10³⁰ for a crash, out of an agent's estimates.

A `RewardScreen` passes over a single wild reward, but believes one that comes again. This filter
comes after it, so that a code which a system gives at every crash does no lasting harm.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.probes import Probes
from hdbandit_agents.phases import Phase, Policy
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats

_OUTLIER_RANGES = 1e3  # An outlier lies this many times the range of earlier rewards below them.
_EARLY_OUTLIER_RANGES = 1e20  # The same in the first rounds.
_EARLY_ROUNDS = 40  # Before these, the range may be only that of the noise at one point.
_LARGEST_REWARD = 1e303  # Sums of such rewards are still finite.

# The slots of `Filtered.seen`.
_LOWEST, _SECOND_LOWEST, _HIGHEST, _COUNT = range(4)


class Filtered(NamedTuple):
    """A policy to which a reward far below all earlier ones counts as the lowest of them.

    High rewards pass as they are: they are what the agent is looking for.

    Attributes
    ----------
    policy : Policy
        The policy that plays, and learns from the filtered rewards.
    seen : ndarray of shape (4,)
        The lowest reward so far, the next distinct one, the highest, and the number of rewards.
        `update` writes to it.
    """

    policy: Policy
    seen: Floats

    @kernel
    def act(self, out: Floats) -> None:
        self.policy.act(out)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        seen = self.seen
        lowest = seen[_LOWEST]
        highest = seen[_HIGHEST]
        ranges = _OUTLIER_RANGES if seen[_COUNT] >= _EARLY_ROUNDS else _EARLY_OUTLIER_RANGES
        if lowest < highest and reward < lowest - ranges * (highest - lowest):
            reward = lowest
        reward = min(max(reward, -_LARGEST_REWARD), _LARGEST_REWARD)

        if reward != lowest:
            seen[_LOWEST] = min(lowest, reward)
            seen[_SECOND_LOWEST] = min(seen[_SECOND_LOWEST], max(lowest, reward))
        seen[_HIGHEST] = max(highest, reward)
        seen[_COUNT] += 1
        return self.policy.update(action, reward)


class OutlierFilter:
    """Filters the rewards of an agent's phases, and remembers their range from phase to phase.

    An agent's `next_phase` returns `replay()` if there is one, and else `around` its next phase.
    """

    def __init__(self) -> None:
        self._seen = np.zeros(4)
        self._seen[_LOWEST] = math.inf
        self._seen[_SECOND_LOWEST] = math.inf
        self._seen[_HIGHEST] = -math.inf
        self._opening_policy: Policy | None = None  # It is None once a second phase has begun.

    def around(self, phase: Phase) -> Phase:
        """Return a phase that plays as the given one does, but learns from filtered rewards.

        Parameters
        ----------
        phase : Phase
            The phase to play next.
        """
        is_opening = self._seen[_COUNT] == 0
        self._opening_policy = phase.policy if is_opening else None
        return Phase(Filtered(phase.policy, self._seen), phase.rounds)

    def replay(self) -> Phase | None:
        """Return the opening probes anew if they hold an outlier that came too early to be caught.

        Returns
        -------
        Phase or None
            The same probes with their rewards forgotten, or None if the agent may go on.
        """
        probes = self._opening_policy
        if not isinstance(probes, Probes) or not self._lowest_is_outlier():
            return None
        self._seen[_LOWEST] = self._seen[_SECOND_LOWEST]
        probes.forget()
        return self.around(probes.phase)

    def _lowest_is_outlier(self) -> bool:
        """Judge the lowest reward by the range of the others, or by their size if all are alike."""
        lowest = float(self._seen[_LOWEST])
        second_lowest = float(self._seen[_SECOND_LOWEST])
        highest = float(self._seen[_HIGHEST])
        yardstick = highest - second_lowest
        if yardstick == 0:
            yardstick = abs(second_lowest)
        return yardstick > 0 and lowest < second_lowest - _EARLY_OUTLIER_RANGES * yardstick
