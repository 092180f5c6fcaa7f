"""Three Bayesian models of the reward, and a blend that favors those which have predicted well."""

import math
from typing import NamedTuple

from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_agents.models.gibbs_slab import GibbsSlab
from hdbandit_agents.models.local.process import LocalProcess
from hdbandit_agents.models.running_statistics import REWARD, ContextUnits
from hdbandit_agents.models.stacking import Stacking
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import dot, fill
from hdbandit_gym.support.arrays import Bools, Floats

DENSE, SPARSE, SMOOTH = range(3)
"""The places of the models among the weights."""

_LEAST_WEIGHT = 0.1  # A model with less is not asked about the arms, though it goes on learning.


class Ensemble(NamedTuple):
    """The models. One that the stacking does not use has no room for data, and is never called.

    Attributes
    ----------
    dense : ArmRidge
        The reward is linear in all features. It keeps the units for all three.
    sparse : GibbsSlab
        It is linear in some of them.
    smooth : LocalProcess
        It is any smooth function of them.
    stacking : Stacking
        Their weights.
    means, stds : ndarray of shape (n_arms,)
        The blend of their means and of their standard deviations, as `predict` last wrote them.
    errors : ndarray of shape (3,)
        Each model's error in the latest round.
    """

    dense: ArmRidge
    sparse: GibbsSlab
    smooth: LocalProcess
    stacking: Stacking
    means: Floats
    stds: Floats
    errors: Floats

    @long_kernel
    def predict(self, context: Floats, available: Bools) -> None:
        """Write `means` and `stds`. An arm that is not on offer gets a mean of −∞.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features.
        available : ndarray of bool, of shape (n_arms,)
            The arms on offer.
        """
        weights = self.stacking.weights
        means = self.means
        for arm in range(len(means)):
            means[arm] = 0.0 if available[arm] else -math.inf
        fill(self.stds, 0.0)

        total_weight = 0.0
        for kind in range(len(weights)):
            if weights[kind] < _LEAST_WEIGHT:
                continue
            total_weight += weights[kind]
            share = weights[kind] / total_weight
            for arm in range(len(means)):
                if available[arm]:
                    mean, std = self._ask(kind, context, arm)
                    means[arm] += share * (mean - means[arm])
                    self.stds[arm] += share * (std - self.stds[arm])

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> float:
        """Learn from a round, and return what the blend had predicted for it.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features.
        arm : int
            The arm played.
        reward : float
            What it paid.
        """
        is_used = self.stacking.is_used
        units = self.units()
        for kind in range(len(is_used)):
            if is_used[kind]:
                mean, _ = self._ask(kind, context, arm)
                self.errors[kind] = reward - mean
        predicted = reward - dot(self.stacking.weights, self.errors)
        if units.rounds() > 0:  # The first error is only the rewards' distance from 0.
            self.stacking.add(self.errors)
        if is_used[SMOOTH]:  # This and its `add` work on the point that it has just been asked.
            self.smooth.tune(units)

        units.add_round(context, reward, predicted)
        model = arm // len(context)
        self.sparse.learn(units, context[arm % len(context)], model, reward)
        if is_used[DENSE]:
            self.dense.add(context, arm, reward, 1.0)
        if is_used[SMOOTH]:
            self.smooth.add(units, model, reward)
        return predicted

    @kernel
    def units(self) -> ContextUnits:
        """Return the scales of the data."""
        return self.dense.units

    @kernel
    def plays(self, model: int) -> float:
        """Return how many rounds an arm's own model has had.

        Parameters
        ----------
        model : int
            The arm, or 0 where each arm has its own row.
        """
        return float(self.sparse.moments.n[model, 0])

    # The next three are plain Python, for the time between rounds.

    def refit(self, regularization: float) -> None:
        """Let the models take up the latest units, and any other change to their data.

        Parameters
        ----------
        regularization : float
            As in `ArmRidge.refit`.
        """
        if self.stacking.is_used[DENSE]:
            self.dense.refit(regularization)
        self.smooth.take_up_units(self.units())

    def discount(self, share: float) -> None:
        """Let all rounds so far count for less. A `refit` must follow.

        Parameters
        ----------
        share : float
            The share of its weight that each keeps.
        """
        self.dense.moments.discount(share)
        self.sparse.moments.discount(share)
        self.smooth.memory.counts[:] *= share
        self.stacking.rounds[:] *= share

    def forget_feature(self, j: int, low: float, high: float) -> None:
        """Go on as if a feature had stayed in the middle of a range. A `refit` must follow.

        Parameters
        ----------
        j : int
            The feature.
        low, high : float
            The range of its values that are still believed.
        """
        middle = (low + high) / 2
        self.dense.forget_feature(j, low, high)
        self.sparse.forget_feature(j, middle)
        self.smooth.memory.features[j] = middle

    @long_kernel
    def _ask(self, kind: int, context: Floats, arm: int) -> tuple[float, float]:
        """Return one model's mean and standard deviation, for an arm's mean reward."""
        x = context[arm % len(context)]
        model = arm // len(context)  # the arm, or 0 where each arm has its own row
        if kind == SPARSE:
            return self.sparse.predict(self.units(), x, model)
        if kind == SMOOTH:
            return self.smooth.predict(self.units(), x, model)
        self.dense.load_arm(context, arm)
        mean = self.dense.origin[REWARD] + self.dense.prediction(arm)
        # The error of a prediction is the noise and the model's own, in the ratio 1 : width.
        width = self.dense.whiten(arm)
        return mean, self.stacking.error() * width / math.hypot(1.0, width)
