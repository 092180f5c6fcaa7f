"""Ridge regression with an intercept: one model for all arms, or one for each."""

import math
from typing import NamedTuple

from hdbandit_agents.models.running_statistics import ContextUnits, LeastSquaresMoments
from hdbandit_gym.kernels import kernel, long_kernel, row
from hdbandit_gym.kernels.arithmetic import add_scaled, dot, fill, multiply_lower
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

DEVIATIONS_IN_A_RANGE = 8


class ArmRidge(NamedTuple):
    """It regresses on (x − `origin`) · `weights`, and on a last 1."""

    units: ContextUnits
    moments: LeastSquaresMoments
    origin: Floats  # the means of the features, and of the reward
    weights: Floats  # 1 / each range, or 0 for a feature that has not yet varied
    estimates: Floats
    roots: Floats  # lower triangular, with V⁻¹ = rootᵀ · root
    rows: Floats
    whitened: Floats
    gain: Floats
    scores: Floats

    @long_kernel
    def predict(self, context: Floats) -> None:
        """Fill `rows`, and `scores` with each arm's estimated reward above the origin."""
        for i in range(len(context)):
            self._read(context[i], self.rows[i])
        for arm in range(len(self.scores)):
            self.scores[arm] = self._score(arm)

    @kernel
    def width(self, arm: int) -> float:
        """√(xᵀV⁻¹x), for the context last read. It leaves root · x in `whitened`."""
        x, root = self.rows[arm % len(self.rows)], self.roots[self.model_of(arm)]
        multiply_lower(self.whitened, root, x)
        return math.sqrt(dot(self.whitened, self.whitened))

    @long_kernel
    def perturb(self, scale: float, stream: Stream) -> None:
        """Turn `scores` into those of a θ drawn from N(θ̂, scale² · V⁻¹)."""
        if len(self.roots) > 1:  # The arms are independent, so each needs only one number.
            for arm in range(len(self.scores)):
                self.scores[arm] += scale * self.width(arm) * stream.normal()
            return
        fill(self.gain, 0.0)
        for i in range(len(self.gain)):
            add_scaled(self.gain[: i + 1], scale * stream.normal(), self.roots[0, i, : i + 1])
        for arm in range(len(self.scores)):
            self.scores[arm] += dot(self.gain, self.rows[arm])

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.units.observe(context, reward, self.origin[-1] + self.expected(context, arm))
        self.add(context, arm, reward, 1.0)

    @kernel
    def expected(self, context: Floats, arm: int) -> float:
        self._read(context[arm % len(context)], self.rows[arm % len(context)])
        return self._score(arm)

    @long_kernel
    def add(self, context: Floats, arm: int, target: float, weight: float) -> None:
        """Carlson's update of the root, in O(d²). `units` must have observed the context."""
        for j in range(len(self.weights)):
            if self.weights[j] == 0:
                reach = self.units.features.reach(j, self.origin[j])
                self.weights[j] = 1 / reach if reach else 0.0
        model = self.model_of(arm)
        row(self.moments, model).add(context[arm % len(context)], target, weight, True, True)
        surprise = target - self.origin[-1] - self.expected(context, arm)
        self.width(arm)
        fill(self.gain, 0.0)  # It becomes V⁻¹x.
        variance = 1 / weight
        for i in range(len(self.gain)):
            root, part = self.roots[model, i], self.whitened[i]
            kept = math.sqrt(variance / (variance + part * part))
            mixed = kept * part / variance
            for j in range(i + 1):
                entry = root[j]
                root[j] = kept * entry - mixed * self.gain[j]
                self.gain[j] += part * entry
            variance += part * part
        add_scaled(self.estimates[model], surprise / variance, self.gain)

    def forget_feature(self, j: int, low: float, high: float) -> None:
        """As if feature j had stayed in the middle of this range so far. A refit must follow."""
        self.units.features.restart(j, low, high)
        self.moments.make_constant(j, (low + high) / 2)

    @long_kernel
    def narrow_to_played(self, ranges: Floats) -> None:
        """With one model, the rewards come from the rows played, and others may be far wider."""
        count, mean, products, _ = row(self.moments, 0)
        for j in range(len(ranges)):
            played = math.sqrt(products[j, j] / count[0])
            if not self.units.features.is_rounding(j, played, mean[j]):
                ranges[j] = min(ranges[j], DEVIATIONS_IN_A_RANGE * played)

    @kernel
    def model_of(self, arm: int) -> int:
        return min(arm, len(self.roots) - 1)

    @kernel
    def _score(self, arm: int) -> float:
        return dot(self.estimates[self.model_of(arm)], self.rows[arm % len(self.rows)])

    @kernel
    def _read(self, x: Floats, out: Floats) -> None:
        for j in range(len(x)):
            out[j] = (x[j] - self.origin[j]) * self.weights[j]
