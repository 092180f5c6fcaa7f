"""What the contextual agents on a ridge model share."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from hdbandit_agents.contextual.model_based import ModelAgent
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_agents.models.running_statistics import ContextUnits, LeastSquaresMoments
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class RidgeAgent(ModelAgent):
    """With units that are measured, λ is `regularization` times (2σ / the rewards' range)²."""

    model: ArmRidge

    def __init__(
        self, problem: Problem, seed: int | None, preset: str, regularization: float
    ) -> None:
        super().__init__(problem, seed=seed)
        self.regularization = checks.real(
            "regularization", regularization, at_least=1e-12, at_most=1e12
        )
        models, d = self.models(matrices=2), problem.d
        units = ContextUnits.of(problem, preset)
        self.model = ArmRidge(
            units,
            LeastSquaresMoments.empty(models, d),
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

    def _refit(self) -> None:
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
