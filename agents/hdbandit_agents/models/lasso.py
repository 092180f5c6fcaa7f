"""A sparse linear model, which is refitted after every round from its moments and its last fit."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.running_statistics import ContextUnits, LeastSquaresMoments
from hdbandit_gym.kernels import kernel, long_kernel, row
from hdbandit_gym.kernels.arithmetic import add_scaled, assign, dot
from hdbandit_gym.support.arrays import Floats

TOLERANCE = 1e-3
"""A fit ends once no coefficient moves the predictions by this share of the rewards' spread."""
MAX_SWEEPS = 100


class SparseModel(NamedTuple):
    """Its methods take the number of a model, `i`: there is one for all arms, or one for each."""

    units: ContextUnits
    moments: LeastSquaresMoments
    centered: bool
    theta: Floats
    intercepts: Floats
    penalties: Floats
    gradient: Floats  # Xᵀ(y − Xθ), during a fit
    scores: Floats

    @classmethod
    def empty(
        cls, units: ContextUnits, models: int, n_arms: int, centered: bool = True
    ) -> "SparseModel":
        d = units.features.table.shape[1]
        intercepts = np.full(models, -np.inf if models > 1 else 0.0)
        scratch = np.zeros(d), np.zeros(d + 1), np.zeros(n_arms)
        return cls(
            units,
            LeastSquaresMoments.empty(models, d),
            centered,
            np.zeros((models, d)),
            intercepts,
            *scratch,
        )

    @kernel
    def model_of(self, arm: int) -> int:
        return min(arm, len(self.theta) - 1)

    @kernel
    def unit(self, i: int, j: int) -> float:
        """Of feature j: its spread, unless that is far less in the rows that were played."""
        if not self.units.measured:
            return 1.0
        played = math.sqrt(self.moments.products[i, j, j] / self.moments.n[i, 0])
        features = self.units.features
        whole = features.std(j)
        if 3 * played >= whole or features.is_rounding(j, played, self.moments.mean[i, j]):
            return whole
        return 3 * played

    def forget_feature(self, j: int, low: float, high: float) -> None:
        """As if feature j had stayed in the middle of this range so far."""
        self.units.features.restart(j, low, high)
        self.moments.make_constant(j, (low + high) / 2)
        self.theta[:, j] = 0.0
        for i in np.flatnonzero(self.moments.n[:, 0]).tolist():
            self.end_fit(i)

    @kernel
    def expected(self, context: Floats, arm: int) -> float:
        i = self.model_of(arm)
        return float(self.intercepts[i] + dot(self.theta[i], context[arm % len(context)]))

    @long_kernel
    def predict(self, context: Floats) -> None:
        for arm in range(len(self.scores)):
            self.scores[arm] = self.expected(context, arm)

    @long_kernel
    def record(self, context: Floats, arm: int, reward: float) -> int:
        """Take in a round, and return the model that it belongs to."""
        self.units.observe(context, reward, self.expected(context, arm))
        self.add(self.model_of(arm), context[arm % len(context)], reward)
        return self.model_of(arm)

    @kernel
    def add(self, i: int, x: Floats, reward: float) -> None:
        row(self.moments, i).add(x, reward, 1.0, self.centered, False)

    @long_kernel
    def lasso(self, i: int, theta: Floats, penalty: float) -> None:
        """Move `theta` to the minimizer of RSS/2n + `penalty` · ‖θ‖₁, each feature in its unit."""
        for j in range(len(theta)):
            self.penalties[j] = self.moments.n[i, 0] * penalty * self.unit(i, j)
        self.descend(i, theta)

    @long_kernel
    def descend(self, i: int, theta: Floats) -> None:
        """Coordinate descent on RSS/2 + Σ `penalties`[j] · |θ[j]|."""
        gram, enough = self.moments.products[i], self.begin_fit(i, theta)
        for _ in range(MAX_SWEEPS):
            largest = 0.0
            for j in range(len(theta)):
                pull = self.gradient[j] + gram[j, j] * theta[j]
                if abs(pull) > self.penalties[j] and gram[j, j] > 0:
                    value = (pull - math.copysign(self.penalties[j], pull)) / gram[j, j]
                    largest = max(largest, self.move(i, theta, j, value))
                elif theta[j]:
                    largest = max(largest, self.move(i, theta, j, 0.0))
            if largest <= enough:
                break
        self.end_fit(i)

    @kernel
    def begin_fit(self, i: int, theta: Floats) -> float:
        """Set `gradient`, and return the size of a move that is too small to go on for."""
        products = self.moments.products[i]
        assign(self.gradient, products[-1])
        for j in range(len(theta)):
            if theta[j]:
                add_scaled(self.gradient, -theta[j], products[j])
        return TOLERANCE * math.sqrt(products[-1, -1])

    @kernel
    def move(self, i: int, theta: Floats, j: int, value: float) -> float:
        """Set a coefficient, and return how far that moves the predictions."""
        step, products = value - theta[j], self.moments.products[i, j]
        theta[j] = value
        add_scaled(self.gradient, -step, products)
        return float(abs(step) * math.sqrt(products[j]))

    @kernel
    def end_fit(self, i: int) -> None:
        mean = self.moments.mean[i]
        self.intercepts[i] = mean[-1] - dot(self.theta[i], mean)
