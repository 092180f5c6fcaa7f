"""Local ascent from any rows near the center, at O(d) a round and in no units of reward."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdbandit_agents.auto.recent import Recent
from hdbandit_agents.auto.tally import Estimate
from hdbandit_agents.auto.tuning import Tuning
from hdbandit_gym.action_sets import ActionSet, Geometry
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import dot
from hdbandit_gym.support.arrays import Floats

_LONGEST_PROBE, _FAR = 3.0, 5.0  # in radii, for one knob
_RADII = 1e-9, 0.4
_FAILURE_PENALTY = 8.0  # in spreads, times the rate of failures: rare ones are likely flukes
_NOW = np.dtype(
    [(name, float) for name in ("age", "level", "mean_size", "trend_noise", "tries", "failing")]
)


class Climber(NamedTuple):
    """A center, and a radius for each knob.

    A row at x = center + radius·z with advantage u moves the center along u·z, and widens each
    radius unless u·z² shows a cost. Both rates fall as 1/√age. The age counts rounds, and is cut
    whenever the reward changes, be it through progress or because the optimum has moved.
    """

    tuning: Tuning
    geometry: Geometry
    recent: Recent
    middle: Floats  # of the action set
    first_radius: float
    center: Floats
    radius: Floats
    trend: Floats
    """A running sum of u·z, scaled to unit variance where there is no slope."""
    z: Floats
    scratch: Floats
    now: NDArray[Any]  # one record, with the numbers that change

    @classmethod
    def start(cls, actions: ActionSet, center: Floats, tuning: Tuning) -> "Climber":
        d = actions.d
        first = tuning.first_radius * math.pow(20 / min(d, 60), 0.18)
        now = np.zeros(1, _NOW)
        now["age"], now["mean_size"] = tuning.youngest, 1
        fixed = tuning, actions.geometry, Recent.empty(), actions.center.copy(), first
        trend, z, scratch = (np.zeros(d) for _ in range(3))
        return cls(*fixed, center.copy(), np.full(d, first), trend, z, scratch, now)

    @property
    def age(self) -> float:
        return float(self.now["age"][0])

    @property
    def noise(self) -> float:
        """The spread of the rewards near the center, the probes' own effect included."""
        return float(self.recent.spread[0])

    @property
    def lost(self) -> bool:
        """Whether nearly every recent try near the center has failed."""
        return bool(self.now["failing"][0] > 0.85 and self.now["tries"][0] >= 4)

    def restart(self, center: Floats) -> None:
        """Go on from another place, young again, but with what the radii have learnt."""
        age = min(self.age, 4 * self.tuning.youngest)
        self.radius[:] = np.clip(self.radius * (self.age / age) ** self.tuning.shrinking, *_RADII)
        self.center[:], self.trend[:], self.now[:] = center, 0, 0
        self.now["age"], self.now["mean_size"] = age, 1
        self.recent.counts[0] = 0

    def level(self) -> Estimate | None:
        """What the probes have paid lately, if there have been enough of them."""
        if self.recent.counts[0] < 6 or self.lost:
            return None
        lately = self.recent.baseline[0] if self.age < 50 else self.now["level"][0]
        rows = max(self.age / 4, 8)
        return Estimate(float(lately), self.noise / math.sqrt(rows), rows)

    def is_far(self, point: Floats) -> bool:
        return math.isinf(self.size_of(point))

    @kernel
    def probe(self, normals: Floats, scale: float, out: Floats) -> None:
        for i in range(len(out)):
            z = min(max(normals[i], -_LONGEST_PROBE), _LONGEST_PROBE)
            self.scratch[i] = self.center[i] + scale * self.radius[i] * z
        self.geometry.project(self.scratch, out)
        for i in range(len(out)):
            if out[i] == self.scratch[i]:
                return
        # Probes that all land in one corner would be equal.
        out[0] += 1e-6 * abs(normals[0]) * (self.middle[0] - out[0])

    @kernel
    def size_of(self, x: Floats) -> float:
        """The mean of z², which is about 1 for a probe, or infinity if no probe goes so far."""
        longest = 0.0
        for i in range(len(x)):
            self.z[i] = (x[i] - self.center[i]) / self.radius[i]
            longest = max(longest, abs(self.z[i]))
        size = dot(self.z, self.z) / len(x)
        return size if longest < _FAR and size < 2.5 + 12 / len(x) else math.inf

    @long_kernel
    def learn(self, x: Floats, reward: float) -> None:
        """Learn from a row that is not far. NaN stands for a failure."""
        size, now = self.size_of(x), self.now[0]
        failed = 1.0 if math.isnan(reward) else 0.0
        # Measured from the usual rate, failures that strike anywhere alike push nowhere.
        penalty = min(_FAILURE_PENALTY * (now["failing"] + 0.02), 3.0)
        advantage = penalty * (now["failing"] - failed)
        now["tries"] += 1
        now["failing"] += (failed - now["failing"]) / min(now["tries"], 16.0)
        before = now["age"]
        if not failed:
            largest = self.tuning.largest_advantage
            advantage += min(max(self.recent.advantage(reward), -largest), largest)
            self._grow_older()
        shrinkage = self.tuning.shrinking * math.log(now["age"] / before)
        growth = self._common_growth(advantage, size) - shrinkage
        self._move(advantage, size)
        self._resize(advantage, size, growth)

    @kernel
    def _grow_older(self) -> None:
        now, tuning = self.now[0], self.tuning
        baseline, spread = self.recent.baseline[0], self.recent.spread[0]
        if self.recent.counts[0] <= 2:
            now["level"] = baseline
        if abs(baseline - now["level"]) > tuning.surprise * spread:
            now["age"] -= tuning.rejuvenation * (now["age"] - tuning.youngest)
        now["age"] += 1
        now["level"] += (baseline - now["level"]) * tuning.level_rate / now["age"]

    @kernel
    def _common_growth(self, advantage: float, size: float) -> float:
        """Radii grow while probes cost less than is fair, and while the slope lasts."""
        now, tuning, d = self.now[0], self.tuning, len(self.z)
        excess = min(size, 4.0) - now["mean_size"]
        now["mean_size"] += excess / (min(now["tries"], 30.0) + 3)
        resting = tuning.rest / (2 - tuning.rest)
        size_variance = (resting + (2 + resting) / d) / (1 - resting)
        cost = -advantage * excess / size_variance  # the regression of the loss on the size
        rate = 1 / math.sqrt(now["age"])
        chance = now["trend_noise"]
        lasting = (dot(self.trend, self.trend) / d - chance) / max(chance, 0.05)
        growth: float = tuning.cost_rate * rate * (tuning.fair_cost * rate - cost)
        return growth + tuning.widening * self._forgetting() * min(lasting, 2.0)

    @kernel
    def _forgetting(self) -> float:
        rate: float = min(self.tuning.trend_rate / self.now[0]["age"], 0.3)
        return rate

    @kernel
    def _move(self, advantage: float, size: float) -> None:
        now, tuning, z, trend = self.now[0], self.tuning, self.z, self.trend
        step = tuning.step / math.sqrt(now["age"] + tuning.inertia * len(z))
        kept = 1 - self._forgetting()
        added = math.sqrt(1 - kept**2)
        for i in range(len(z)):
            self.scratch[i] = self.center[i] + step * self.radius[i] * advantage * z[i]
            trend[i] = kept * trend[i] + added * advantage * z[i]
        now["trend_noise"] = kept**2 * now["trend_noise"] + (added * advantage) ** 2 * size
        self.geometry.project(self.scratch, self.center)

    @kernel
    def _resize(self, advantage: float, size: float, growth: float) -> None:
        """Each knob also gives radius to the others, or takes it, by whether it costs more."""
        tuning, age = self.tuning, self.now[0]["age"]
        rate = tuning.knob_rate / math.sqrt(age) * advantage / 2
        shrunk = (tuning.youngest / age) ** tuning.shrinking
        usual = tuning.usual_radius * self.first_radius * shrunk
        for i in range(len(self.z)):
            pull = tuning.reversion / age * min(usual / self.radius[i] - 1, 2.0)
            radius = self.radius[i] * math.exp(growth + pull + rate * (self.z[i] ** 2 - size))
            self.radius[i] = min(max(radius, _RADII[0]), _RADII[1])
