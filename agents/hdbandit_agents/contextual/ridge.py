"""Ridge regression with an intercept: one model for all arms, or one for each."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from hdbandit_agents.contextual.model_based import ModelAgent
from hdbandit_agents.contextual.statistics import Moments, Units
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel, row
from hdbandit_gym.kernels.arithmetic import add_scaled, dot, fill, multiply_lower
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats

DEVIATIONS_IN_A_RANGE = 8


class Ridge(NamedTuple):
    """It regresses on (x − `origin`) · `weights`, and on a last 1."""

    units: Units
    moments: Moments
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


class RidgeAgent(ModelAgent):
    """With units that are measured, λ is `regularization` times (2σ / the rewards' range)²."""

    model: Ridge

    def __init__(
        self, problem: Problem, seed: int | None, preset: str, regularization: float
    ) -> None:
        super().__init__(problem, seed=seed)
        self.regularization = checks.real(
            "regularization", regularization, at_least=1e-12, at_most=1e12
        )
        models, d = self.models(matrices=2), problem.d
        units = Units.of(problem, preset)
        self.model = Ridge(
            units,
            Moments.empty(models, d),
            np.zeros(d + 1),
            np.full(d, 0.0 if units.measured else 1.0),
            np.zeros((models, d + 1)),
            np.tile(np.eye(d + 1) / math.sqrt(self.regularization), (models, 1, 1)),
            np.ones((problem.context_rows, d + 1)),
            np.zeros(d + 1),
            np.zeros(d + 1),
            np.zeros(problem.n_arms),
        )

    def coefficients(self) -> Floats:
        return self.model.estimates[:, :-1] * self.model.weights

    def scores(self, context: Floats) -> Floats:
        return np.where(self.model.moments.n[:, 0], super().scores(context), -np.inf)

    def refit(self) -> None:
        """Start again from the moments, in the units as they are known now."""
        model, penalty = self.model, self.regularization
        if not model.units.measured:
            return
        model.origin[:-1], ranges = model.units.features.mean_and_range()
        counts, means, products, _ = model.moments
        if len(counts) == 1:
            model.origin[:-1] = means[0, :-1]
            model.narrow_to_played(ranges)
        model.weights[:] = 1 / np.where(ranges, ranges, np.inf)
        model.origin[-1:], span = model.units.rewards.mean_and_range()
        penalty /= max(float(span[0]) / model.units.noise(), 1) ** 2
        weights = np.append(model.weights, 0)  # The intercept takes the reward's place.
        pairs, diagonal = np.outer(weights, weights), slice(None, None, len(weights) + 1)
        centers = (means - model.origin) * weights
        centers[:, -1] = 1
        moments = products[:, -1] * weights + counts * (means[:, -1:] - model.origin[-1]) * centers
        for i, root in enumerate(model.roots):
            if not counts[i]:
                root.flat[diagonal] = penalty**-0.5
                continue
            # LAPACK works in place, on what is to it the upper triangle.
            np.multiply(products[i], pairs, out=root)
            blas.dsyr(counts[i, 0], centers[i], a=root.T, overwrite_a=1)
            # The factor keeps rounding from outweighing λ, where features repeat each other.
            root.flat[diagonal] = root.diagonal() * (1 + 1e-11) + penalty
            lapack.dtrtri(lapack.dpotrf(root.T, overwrite_a=1)[0], overwrite_c=1)
            model.estimates[i] = (root @ moments[i]) @ root
