"""A sparse linear model, which is refitted after every round from its moments and its last fit."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.running_statistics import REWARD, ContextUnits, LeastSquaresMoments
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel, row
from hdbandit_gym.kernels.arithmetic import add_scaled, assign, dot
from hdbandit_gym.support.arrays import Floats

_TOLERANCE = 1e-3
"""A fit ends once no coefficient moves the predictions by this share of the rewards' spread."""
_MAX_SWEEPS = 100
"""A fit that has not converged by then goes on in the next round."""
_MOST_UNIT_PER_PLAYED_STD = 3
"""A feature's unit is at most this many of its standard deviations in the rows played."""


class SparseModel(NamedTuple):
    """Sparse linear estimates of the arms' rewards: one model for all arms, or one for each.

    A fit is coordinate descent on the moments, from the last fit. So it takes few sweeps, and its
    cost does not grow with the rounds. `fit_lasso` and `fit_with_penalties` are whole fits. An
    agent can write another from `begin_fit`, `set_coefficient` and `end_fit`.

    Attributes
    ----------
    units : ContextUnits
        The scales of the data.
    moments : LeastSquaresMoments
        Each model's rounds.
    centered : bool
        Whether the models have an intercept.
    theta : ndarray of shape (models, d)
        Each model's coefficients, in the features' own units.
    intercepts : ndarray of shape (models,)
        Each model's intercept. That of an arm's own model is −∞ until its first fit.
    penalties : ndarray of shape (d,)
        The weight of each |θⱼ| in the current fit.
    correlations : ndarray of shape (d + 1,)
        Xᵀ(y − Xθ) during a fit: how each feature goes with the residuals. The last entry is unused.
    scores : ndarray of shape (n_arms,)
        Each arm's score, as `fill_scores` last wrote it. A policy may change it.
    """

    units: ContextUnits
    moments: LeastSquaresMoments
    centered: bool
    theta: Floats
    intercepts: Floats
    penalties: Floats
    correlations: Floats
    scores: Floats

    @classmethod
    def empty(
        cls, problem: Problem, units: ContextUnits, *, n_models: int, centered: bool = True
    ) -> "SparseModel":
        """Return a model that has no data.

        Parameters
        ----------
        problem : Problem
            It gives the numbers of features and of arms.
        units : ContextUnits
            The units, which `add_round` goes on to update.
        n_models : int
            1, or the number of arms.
        centered : bool, default True
            Whether the models have an intercept.
        """
        d = problem.d
        first_intercept = -np.inf if n_models > 1 else 0.0  # An untried arm is never recommended.
        return cls(
            units=units,
            moments=LeastSquaresMoments.empty(n_models, d),
            centered=centered,
            theta=np.zeros((n_models, d)),
            intercepts=np.full(n_models, first_intercept),
            penalties=np.zeros(d),
            correlations=np.zeros(d + 1),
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
        return min(arm, len(self.theta) - 1)

    @long_kernel
    def fill_scores(self, context: Floats) -> None:
        """Write each arm's estimated reward to `scores`.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features.
        """
        for arm in range(len(self.scores)):
            self.scores[arm] = self._prediction(context, arm)

    @kernel
    def _prediction(self, context: Floats, arm: int) -> float:
        i = self.model_of(arm)
        x = context[arm % len(context)]
        return float(self.intercepts[i] + dot(self.theta[i], x))

    # Taking in data

    @long_kernel
    def add_round(self, context: Floats, arm: int, reward: float) -> int:
        """Add a round to `units` and `moments`. It fits nothing.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features.
        arm : int
            The arm played.
        reward : float
            What it paid.

        Returns
        -------
        int
            The number of the model that has got the round.
        """
        self.units.add_round(context, reward, self._prediction(context, arm))
        i = self.model_of(arm)
        self.add_row(i, context[arm % len(context)], reward)
        return i

    @kernel
    def add_row(self, i: int, x: Floats, target: float) -> None:
        """Add a row of data to one model's `moments` alone.

        Parameters
        ----------
        i : int
            The number of the model.
        x : ndarray of shape (d,)
            The features.
        target : float
            The value to regress on them.
        """
        weight = 1.0
        lower_only = False  # A fit reads whole rows.
        row(self.moments, i).add(x, target, weight, self.centered, lower_only)

    def forget_feature(self, j: int, low: float, high: float) -> None:
        """Go on as if a feature had stayed in the middle of a range.

        Parameters
        ----------
        j : int
            The feature.
        low, high : float
            The range of its values that are still believed.
        """
        self.units.features.restart(j, low, high)
        self.moments.make_constant(j, (low + high) / 2)
        self.theta[:, j] = 0.0
        models_with_data = np.flatnonzero(self.moments.n[:, 0])
        for i in models_with_data.tolist():
            self.end_fit(i)

    # Fitting

    @kernel
    def feature_unit(self, i: int, j: int) -> float:
        """Return a feature's standard deviation, or less if the rows played vary far less.

        Parameters
        ----------
        i : int
            The number of a model that has data.
        j : int
            The feature.
        """
        if not self.units.measured:
            return 1.0
        features = self.units.features
        whole_std = features.std(j)
        played_std = math.sqrt(self.moments.products[i, j, j] / self.moments.n[i, 0])
        limit = _MOST_UNIT_PER_PLAYED_STD * played_std
        if limit >= whole_std or features.is_rounding(j, played_std, self.moments.mean[i, j]):
            return whole_std
        return limit

    @long_kernel
    def fit_lasso(self, i: int, theta: Floats, penalty: float) -> None:
        """Minimize RSS/2n + λ‖θ‖₁, with each feature in its unit.

        Parameters
        ----------
        i : int
            The number of the model.
        theta : ndarray of shape (d,)
            The last fit, which is overwritten with the new one.
        penalty : float
            λ, in the rewards' units.
        """
        for j in range(len(theta)):
            self.penalties[j] = self.moments.n[i, 0] * penalty * self.feature_unit(i, j)
        self.fit_with_penalties(i, theta)

    @long_kernel
    def fit_with_penalties(self, i: int, theta: Floats) -> None:
        """Minimize RSS/2 + Σ `penalties[j]` · |θⱼ|, and write the model's intercept.

        Parameters
        ----------
        i : int
            The number of the model.
        theta : ndarray of shape (d,)
            The last fit, which is overwritten with the new one.
        """
        gram = self.moments.products[i]
        tolerance = self.begin_fit(i, theta)
        for _ in range(_MAX_SWEEPS):
            largest_move = 0.0
            for j in range(len(theta)):
                # Soft-threshold the feature's correlation with what the others leave unexplained.
                correlation = self.correlations[j] + gram[j, j] * theta[j]
                if abs(correlation) > self.penalties[j] and gram[j, j] > 0:
                    shrunk = correlation - math.copysign(self.penalties[j], correlation)
                    move = self.set_coefficient(i, theta, j, shrunk / gram[j, j])
                    largest_move = max(largest_move, move)
                elif theta[j] != 0:
                    move = self.set_coefficient(i, theta, j, 0.0)
                    largest_move = max(largest_move, move)
            if largest_move <= tolerance:
                break
        self.end_fit(i)

    @kernel
    def begin_fit(self, i: int, theta: Floats) -> float:
        """Write `correlations` for the coefficients that a fit starts from.

        Parameters
        ----------
        i : int
            The number of the model.
        theta : ndarray of shape (d,)
            Those coefficients.

        Returns
        -------
        float
            The fit may end once no `set_coefficient` of a sweep returns more than this.
        """
        products = self.moments.products[i]
        assign(self.correlations, products[REWARD])
        for j in range(len(theta)):
            if theta[j] != 0:
                add_scaled(self.correlations, -theta[j], products[j])
        return _TOLERANCE * math.sqrt(products[REWARD, REWARD])

    @kernel
    def set_coefficient(self, i: int, theta: Floats, j: int, value: float) -> float:
        """Write one coefficient, and bring `correlations` up to date.

        Parameters
        ----------
        i : int
            The number of the model.
        theta : ndarray of shape (d,)
            The coefficients that are being fitted.
        j : int
            The feature.
        value : float
            Its new coefficient.

        Returns
        -------
        float
            How far that moves the predictions for the model's rows, in the Euclidean norm.
        """
        step = value - theta[j]
        theta[j] = value
        products = self.moments.products[i, j]
        add_scaled(self.correlations, -step, products)
        return float(abs(step) * math.sqrt(products[j]))

    @kernel
    def end_fit(self, i: int) -> None:
        """Write the intercept that goes with a model's row of `theta`.

        Parameters
        ----------
        i : int
            The number of the model.
        """
        mean = self.moments.mean[i]
        self.intercepts[i] = mean[REWARD] - dot(self.theta[i], mean)
