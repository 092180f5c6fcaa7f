"""Sparse Thompson sampling (Chakraborty, Roy and Tewari, 2023).

Its posterior is the mean-field spike and slab of Ray and Szabó (2022).
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.sparse import SparseAgent, best_scored_arm
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import sigmoid
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

UNIFORM_ROUNDS, SWEEPS = 5, 10
NEGLIGIBLE = 1e-3
"""A feature that is less likely than this is left out of the others' updates."""
_FOLD = math.sqrt(2 / math.pi)


@kernel
def fit_slab(pull: float, rate: float) -> tuple[float, float, float]:
    """The Gaussian that is nearest to exp(pull·θ − θ²/2) times a Laplace density of this rate.

    Returns its mean, its standard deviation, and the log of its Bayes factor against θ = 0.
    """
    mean, std = math.copysign(max(abs(pull) - rate, 0.0), pull), 1 / (1 + rate)
    density = sign = 0.0
    for _ in range(50):  # Newton's method, on the evidence bound
        z = mean / std
        density, sign = _FOLD * math.exp(-z * z / 2), math.erf(z / math.sqrt(2))
        by_mean, by_std = pull - mean - rate * sign, 1 / std - std - rate * density
        bend = rate * density / std
        a, b, c = 1 + bend, -bend * z, 1 + 1 / (std * std) + bend * z * z  # minus the Hessian
        determinant = a * c - b * b
        shift, growth = (
            (c * by_mean - b * by_std) / determinant,
            (a * by_std - b * by_mean) / determinant,
        )
        if abs(shift) + abs(growth) < 1e-3 * std:
            break
        damping = min(1.0, std / max(abs(shift), 2 * abs(growth)))
        mean, std = mean + damping * shift, std + damping * growth
    size = std * density + mean * sign  # the mean of |θ|
    fit = pull * mean - (mean * mean + std * std) / 2
    return mean, std, fit - rate * size + math.log(std * rate / _FOLD) + 0.5


class SpikeAndSlab(NamedTuple):
    model: SparseModel
    rate: float
    inclusion: Floats  # These three have a row for each model.
    means: Floats
    stds: Floats
    stream: Stream

    @long_kernel
    def choose(self, context: Floats) -> int:
        model, stream = self.model, self.stream
        if model.units.rounds() < UNIFORM_ROUNDS:
            return stream.below(len(model.scores))
        for i in range(len(model.theta)):
            center, count = model.moments.mean[i], max(model.moments.n[i, 0], 1)
            arms = range(len(model.scores)) if len(model.theta) == 1 else range(i, i + 1)
            level = center[-1] + model.units.noise_std() / math.sqrt(count) * stream.normal()
            for arm in arms:
                model.scores[arm] = level
            for j in range(context.shape[1]):
                if stream.uniform() < self.inclusion[i, j]:
                    drawn = self.means[i, j] + self.stds[i, j] * stream.normal()
                    for arm in arms:
                        model.scores[arm] += drawn * (context[arm % len(context)][j] - center[j])
        return best_scored_arm(model, stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        model = self.model
        i = model.record(context, arm, reward)
        enough = model.begin_fit(i, model.theta[i])
        for _ in range(SWEEPS):
            if self._sweep(i) <= enough:
                break
        model.end_fit(i)

    @kernel
    def _sweep(self, i: int) -> float:
        model, units = self.model, self.model.units
        theta, noise, largest = model.theta[i], units.noise_std(), 0.0
        prior = -1.001 * math.log(len(theta))  # the log odds of Beta(1, d^1.001)
        for j in range(len(theta)):
            length = math.sqrt(model.moments.products[i, j, j])
            if length > 0:
                error = noise / length  # of θ[j], if all else were known
                pull = model.gradient[j] / length / noise + theta[j] / error
                rate = self.rate * error * model.unit(i, j) / units.reward()
                mean, std, evidence = fit_slab(pull, rate)
                chance = self.inclusion[i, j] = sigmoid(prior + evidence)
                self.means[i, j], self.stds[i, j] = mean * error, std * error
                if theta[j] or chance > NEGLIGIBLE:
                    value = chance * mean * error if chance > NEGLIGIBLE else 0.0
                    largest = max(largest, model.move(i, theta, j, value))
        return largest


class SparseTS(SparseAgent):
    """Plays the best arm for a θ drawn from a variational spike-and-slab posterior.

    The slab is a Laplace density of rate `penalty`. The paper's bound is for the exact posterior.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        penalty: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed)
        rate = checks.real("penalty", penalty, at_least=1e-12, at_most=1e12)
        self.model = self.new_model(preset)
        self._inclusion, means, stds = (np.zeros_like(self.model.theta) for _ in range(3))
        self._begin(
            SpikeAndSlab(self.model, rate, self._inclusion, means, stds, self._new_stream())
        )

    def _forget_feature(self, j: int) -> None:
        super()._forget_feature(j)
        self._inclusion[:, j] = 0.0

    @property
    def active(self) -> Ints:
        """The features that are more likely in than out, for any arm."""
        return np.flatnonzero((self._inclusion > 0.5).any(axis=0))
