"""Keep a wild reward, such as a code of −10³⁰ for a crash, out of an agent's estimates."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.probes import Probes
from hdbandit_agents.phases import Phase, Policy
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats

_SETTLED = 40  # Rounds, before which the range may be that of the noise at one point.
_EARLY_RANGES, _RANGES = 1e20, 1e3
_LARGEST = 1e303  # Sums of such rewards are still finite.


class Filtered(NamedTuple):
    """A policy to which a reward far below all earlier ones is the lowest of them.

    High rewards pass as they are: they are what the agent is looking for.
    """

    policy: Policy
    seen: Floats  # the lowest reward admitted, the next lowest, the highest, and their number

    @kernel
    def act(self, out: Floats) -> None:
        self.policy.act(out)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        seen = self.seen
        low, high, ranges = seen[0], seen[2], _RANGES if seen[3] >= _SETTLED else _EARLY_RANGES
        if low < high and reward < low - ranges * (high - low):
            reward = low
        reward = min(max(reward, -_LARGEST), _LARGEST)
        if reward != low:
            seen[0], seen[1] = min(low, reward), min(seen[1], max(low, reward))
        seen[2], seen[3] = max(high, reward), seen[3] + 1
        return self.policy.update(action, reward)


class OutlierFilter:
    """Stands between an agent's phases and their rewards."""

    def __init__(self) -> None:
        self._seen = np.array([math.inf, math.inf, -math.inf, 0.0])
        self._opening: Policy | None = None

    def around(self, phase: Phase) -> Phase:
        self._opening = None if self._seen[3] else phase.policy
        return Phase(Filtered(phase.policy, self._seen), phase.rounds)

    def replay(self) -> Phase | None:
        """The opening probes again, if a wild reward came too early to be known for one."""
        low, second, high, _ = self._seen.tolist()
        yardstick = high - second or abs(second)
        wild = yardstick > 0 and low < second - _EARLY_RANGES * yardstick
        if not (wild and isinstance(probes := self._opening, Probes)):
            return None
        self._seen[0] = second
        probes.means[:] = probes.scatter[:] = probes.played[:] = 0
        return self.around(probes.phase)
