"""Ridge regression with an intercept: one model for all arms, or one for each."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from hdbandit_agents.models.running_statistics import REWARD, ContextUnits, LeastSquaresMoments
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel, row
from hdbandit_gym.kernels.arithmetic import add_scaled, dot, fill, multiply_lower
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

INTERCEPT = -1
"""The place of the constant 1 in a regressor, and of its coefficient in an estimate."""

_DEVIATIONS_IN_A_RANGE = 8
"""A feature's range counts as at most this many standard deviations of the rows played."""
_JITTER = 1e-11
"""V's diagonal is raised by this share, lest rounding outweigh λ where features repeat."""


class ArmRidge(NamedTuple):
    """Ridge estimates of the arms' rewards, and their uncertainty.

    An arm's *regressor* z is its features, centered and divided by their ranges, and then a 1 for
    the intercept. A model regresses the centered reward on z, and V is Σzzᵀ + λI. Each round
    updates it in O(d²), in the current units. `refit` takes up new units, in O(d³).

    Attributes
    ----------
    units : ContextUnits
        The scales of the data. Unless they are measured, nothing is centered or divided.
    moments : LeastSquaresMoments
        Each model's rounds in their own units, from which `refit` starts again.
    origin : ndarray of shape (d + 1,)
        What is subtracted from each feature, and from the reward.
    inverse_ranges : ndarray of shape (d,)
        What each feature is then multiplied by. It is 0 for one that has not yet varied.
    estimates : ndarray of shape (models, d + 1)
        Each model's θ̂, the coefficients of z.
    roots : ndarray of shape (models, d + 1, d + 1)
        Each model's lower triangular root, with V⁻¹ = rootᵀ · root.
    regressors : ndarray of shape (rows, d + 1)
        The z of each row of the context that was last loaded.
    whitened : ndarray of shape (d + 1,)
        The product root · z, as `whiten` last wrote it.
    scratch : ndarray of shape (d + 1,)
        Space for one vector.
    scores : ndarray of shape (n_arms,)
        Each arm's score, as `fill_scores` last wrote it. A policy may change it.
    """

    units: ContextUnits
    moments: LeastSquaresMoments
    origin: Floats
    inverse_ranges: Floats
    estimates: Floats
    roots: Floats
    regressors: Floats
    whitened: Floats
    scratch: Floats
    scores: Floats

    @classmethod
    def empty(
        cls, problem: Problem, units: ContextUnits, *, n_models: int, regularization: float
    ) -> "ArmRidge":
        """Return a model that has no data.

        Parameters
        ----------
        problem : Problem
            It gives the shape of a context and the number of arms.
        units : ContextUnits
            The units, which the model goes on to update.
        n_models : int
            1, or the number of arms. With 0 it only holds the units.
        regularization : float
            λ, until the first `refit`.
        """
        d = problem.d
        roots = np.zeros((n_models, d + 1, d + 1))
        for root in roots:
            np.fill_diagonal(root, 1 / math.sqrt(regularization))
        return cls(
            units=units,
            moments=LeastSquaresMoments.empty(n_models, d),
            origin=np.zeros(d + 1),
            inverse_ranges=np.zeros(d) if units.measured else np.ones(d),
            estimates=np.zeros((n_models, d + 1)),
            roots=roots,
            regressors=np.ones((problem.context_rows, d + 1)),  # The last 1 stays for good.
            whitened=np.zeros(d + 1),
            scratch=np.zeros(d + 1),
            scores=np.zeros(problem.n_arms),
        )

    # Predicting

    @kernel
    def model_of(self, arm: int) -> int:
        """Return the number of the model that predicts an arm's reward.

        Parameters
        ----------
        arm : int
            The arm.
        """
        return min(arm, len(self.roots) - 1)

    @long_kernel
    def fill_scores(self, context: Floats) -> None:
        """Load a context into `regressors`, and write each arm's `prediction` to `scores`.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features, in their own units.
        """
        for i in range(len(context)):
            self._load_row(context, i)
        for arm in range(len(self.scores)):
            self.scores[arm] = self.prediction(arm)

    @kernel
    def load_arm(self, context: Floats, arm: int) -> None:
        """Write only one arm's row of `regressors`.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features, in their own units.
        arm : int
            The arm.
        """
        self._load_row(context, arm % len(context))

    @kernel
    def prediction(self, arm: int) -> float:
        """Return ⟨z, θ̂⟩, an arm's estimated reward above the origin.

        Parameters
        ----------
        arm : int
            An arm whose regressor has been loaded.
        """
        z = self.regressors[arm % len(self.regressors)]
        return dot(self.estimates[self.model_of(arm)], z)

    @kernel
    def whiten(self, arm: int) -> float:
        """Write root · z to `whitened`, and return its norm.

        Parameters
        ----------
        arm : int
            An arm whose regressor has been loaded.

        Returns
        -------
        float
            The width √(zᵀV⁻¹z): the standard error of the arm's prediction, under unit noise.
        """
        z = self.regressors[arm % len(self.regressors)]
        multiply_lower(self.whitened, self.roots[self.model_of(arm)], z)
        return math.sqrt(dot(self.whitened, self.whitened))

    @long_kernel
    def perturb_scores(self, scale: float, stream: Stream) -> None:
        """After `fill_scores`, turn `scores` into those of a θ drawn from N(θ̂, scale² · V⁻¹).

        Parameters
        ----------
        scale : float
            The factor of the standard deviations, in the rewards' units.
        stream : Stream
            The source of the draw.
        """
        if len(self.roots) > 1:  # The arms are independent, so each needs only one number.
            for arm in range(len(self.scores)):
                width = self.whiten(arm)
                self.scores[arm] += scale * width * stream.normal()
            return

        # θ − θ̂ is scale · rootᵀ times a standard normal vector.
        shift = self.scratch
        fill(shift, 0.0)
        for i in range(len(shift)):
            add_scaled(shift[: i + 1], scale * stream.normal(), self.roots[0, i, : i + 1])
        for arm in range(len(self.scores)):
            self.scores[arm] += dot(shift, self.regressors[arm])

    # Learning

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        """Add a round to `units`, and to the model of the arm played.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features, in their own units.
        arm : int
            The arm played.
        reward : float
            What it paid.
        """
        self.load_arm(context, arm)
        predicted = self.origin[REWARD] + self.prediction(arm)
        self.units.add_round(context, reward, predicted)
        self.add(context, arm, reward, 1.0)

    @long_kernel
    def add(self, context: Floats, arm: int, target: float, weight: float) -> None:
        """Add a weighted round to one model's `moments`, `roots` and `estimates`.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features. They must have been added to `units`.
        arm : int
            The arm played.
        target : float
            The value to regress on its features.
        weight : float
            How many rounds it counts as.
        """
        self._scale_new_features()
        model = self.model_of(arm)
        centered = True
        lower_only = True  # `refit` reads no more.
        x = context[arm % len(context)]
        row(self.moments, model).add(x, target, weight, centered, lower_only)

        self.load_arm(context, arm)
        residual = target - self.origin[REWARD] - self.prediction(arm)
        self.whiten(arm)

        # Carlson's update of a triangular root. On the way, `gain` becomes V⁻¹z for the V before
        # this round, and `variance` becomes 1/weight + zᵀV⁻¹z.
        gain = self.scratch
        fill(gain, 0.0)
        variance = 1 / weight
        for i in range(len(gain)):
            root_row = self.roots[model, i]
            component = self.whitened[i]
            shrinkage = math.sqrt(variance / (variance + component * component))
            correction = shrinkage * component / variance
            for j in range(i + 1):
                entry = root_row[j]
                root_row[j] = shrinkage * entry - correction * gain[j]
                gain[j] += component * entry
            variance += component * component
        add_scaled(self.estimates[model], residual / variance, gain)

    # These three are plain Python, for the time between rounds.

    def coefficients(self) -> Floats:
        """Return each model's θ̂ in the features' own units, without the intercept."""
        return self.estimates[:, :INTERCEPT] * self.inverse_ranges

    def forget_feature(self, j: int, low: float, high: float) -> None:
        """Go on as if a feature had stayed in the middle of a range. A `refit` must follow.

        Parameters
        ----------
        j : int
            The feature.
        low, high : float
            The range of its values that are still believed.
        """
        self.units.features.restart(j, low, high)
        self.moments.make_constant(j, (low + high) / 2)

    def refit(self, regularization: float) -> None:
        """Take up the latest units, and compute `roots` and `estimates` afresh from `moments`.

        Parameters
        ----------
        regularization : float
            λ is this times (2σ / the rewards' range)², and never more than this.
        """
        self._take_up_units()
        reward_range = float(self.units.rewards.ranges()[0])
        signal_to_noise = max(reward_range / self.units.noise_unit(), 1)
        penalty = regularization / signal_to_noise**2

        # The moments have the reward in the place where z has its constant, so a 0 masks that.
        counts, means, products, _ = self.moments
        factors = np.append(self.inverse_ranges, 0)
        pair_factors = np.outer(factors, factors)
        mean_regressors = (means - self.origin) * factors
        mean_regressors[:, INTERCEPT] = 1
        mean_rewards = means[:, REWARD:] - self.origin[REWARD]
        reward_sums = products[:, REWARD] * factors + counts * mean_rewards * mean_regressors  # Σyz

        for i, root in enumerate(self.roots):
            if counts[i, 0] == 0:
                np.fill_diagonal(root, penalty**-0.5)
                continue
            # V is built in the root's own memory. To LAPACK, which sees it transposed, the lower
            # triangle is the upper one.
            np.multiply(products[i], pair_factors, out=root)
            blas.dsyr(counts[i, 0], mean_regressors[i], a=root.T, overwrite_a=1)
            np.fill_diagonal(root, root.diagonal() * (1 + _JITTER) + penalty)
            cholesky, _ = lapack.dpotrf(root.T, overwrite_a=1)
            lapack.dtrtri(cholesky, overwrite_c=1)
            self.estimates[i] = (root @ reward_sums[i]) @ root

    def _take_up_units(self) -> None:
        """Write the data's present means to `origin`, and its ranges to `inverse_ranges`."""
        ranges = self.units.features.ranges()
        if len(self.roots) == 1:
            # The rewards come from the rows played, and the others may be far wider.
            self.origin[:REWARD] = self.moments.mean[0, :REWARD]
            self._narrow_to_rows_played(ranges)
        else:
            self.origin[:REWARD] = self.units.features.means()
        self.origin[REWARD] = self.units.rewards.means()[0]
        self.inverse_ranges[:] = 1 / np.where(ranges == 0, np.inf, ranges)

    @long_kernel
    def _narrow_to_rows_played(self, ranges: Floats) -> None:
        """Lower each of `ranges` that far exceeds the feature's spread in the one model's rows."""
        moments = row(self.moments, 0)
        for j in range(len(ranges)):
            played_std = math.sqrt(moments.products[j, j] / moments.n[0])
            if not self.units.features.is_rounding(j, played_std, moments.mean[j]):
                ranges[j] = min(ranges[j], _DEVIATIONS_IN_A_RANGE * played_std)

    @kernel
    def _scale_new_features(self) -> None:
        """Write `inverse_ranges` for each feature that has just left its origin.

        Its entry of z has been 0 so far, so the fit stays valid without a refit.
        """
        for j in range(len(self.inverse_ranges)):
            if self.inverse_ranges[j] == 0:
                distance = self.units.features.farthest_from(j, self.origin[j])
                self.inverse_ranges[j] = 1 / distance if distance != 0 else 0.0

    @kernel
    def _load_row(self, context: Floats, i: int) -> None:
        x = context[i]
        z = self.regressors[i]
        for j in range(len(x)):
            z[j] = (x[j] - self.origin[j]) * self.inverse_ranges[j]
