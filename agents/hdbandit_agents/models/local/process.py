"""The local Gaussian process as a whole: it predicts, tunes itself, and keeps its memory."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.local.covariance import SHARPNESS, Covariance, covariance_of
from hdbandit_agents.models.local.memory import Memory
from hdbandit_agents.models.local.neighborhood import Neighborhood
from hdbandit_agents.models.local.tuning import Settings, Tuner
from hdbandit_agents.models.running_statistics import ContextUnits
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, assign
from hdbandit_gym.support.arrays import Floats

CAPACITY = 2_048
"""The most rows in the memory."""
NEIGHBORS = 48
"""How many of them a prediction rests on."""

_FEWEST_ROUNDS_TO_TUNE = 5
_ROUNDS_FOR_A_STEP = 2  # at first. It rises by one
_ROUNDS_TO_SETTLE = 1_000  # after each so many rounds,
_MOST_ROUNDS_FOR_A_STEP = 8  # up to this.


class LocalProcess(NamedTuple):
    """A model of any smooth reward. Where each arm has its own row, the rows alone tell them apart.

    Attributes
    ----------
    memory : Memory
        The rounds.
    near : Neighborhood
        The rows around `point`.
    tuner : Tuner
        The hyperparameters.
    n_arms : int
        The number of arms.
    metric : ndarray of shape (d,)
        What each feature is multiplied by, so that distances are in the covariance's unit.
    metric_shares : ndarray of shape (d,)
        Each feature's share of the squared distance between two contexts, on average.
    point : ndarray of shape (d,)
        Where the model was last asked. It holds a NaN if the model has learnt since.
    """

    memory: Memory
    near: Neighborhood
    tuner: Tuner
    n_arms: int
    metric: Floats
    metric_shares: Floats
    point: Floats

    @classmethod
    def empty(cls, problem: Problem, settings: Settings, capacity: int) -> "LocalProcess":
        """Return a model that has no data.

        Parameters
        ----------
        problem : Problem
            It gives the numbers of features and of arms.
        settings : Settings
            The priors, and the steps of the tuning.
        capacity : int
            The most rows in the memory.
        """
        return cls(
            memory=Memory.empty(problem.d, capacity),
            near=Neighborhood.empty(problem.d, NEIGHBORS),
            tuner=Tuner.at_prior(settings, problem.d, NEIGHBORS),
            n_arms=problem.n_arms,
            metric=np.zeros(problem.d),
            metric_shares=np.zeros(problem.d),
            point=np.full(problem.d, math.nan),
        )

    @long_kernel
    def predict(self, units: ContextUnits, x: Floats, model: int) -> tuple[float, float]:
        """Return the mean and the standard deviation of a mean reward.

        Parameters
        ----------
        units : ContextUnits
            The scales of the rounds that it has learnt from.
        x : ndarray of shape (d,)
            The features.
        model : int
            The arm, or 0 where each arm has its own row.
        """
        covariance = self._covariance()
        center = units.rewards.mean(0)
        unit = _half_range(units)
        if not _are_equal(x, self.point):
            assign(self.point, x)
            self.near.gather(self.memory, x, self.metric)
            self.near.condition(self.memory, covariance, center, unit)
        mean, variance = self.near.posterior(covariance, model)
        return center + unit * mean, units.rewards.range(0) / 2 * math.sqrt(variance)

    @long_kernel
    def tune(self, units: ContextUnits) -> None:
        """Take a step on the neighborhood of the latest prediction, if one is due.

        Parameters
        ----------
        units : ContextUnits
            As they were in that prediction.
        """
        rounds = int(units.rounds())
        period = min(_ROUNDS_FOR_A_STEP + rounds // _ROUNDS_TO_SETTLE, _MOST_ROUNDS_FOR_A_STEP)
        if rounds < _FEWEST_ROUNDS_TO_TUNE or rounds % period or units.rewards.range(0) == 0:
            return
        tuner = self.tuner
        tuner.differentiate(self.near, self.memory, self._covariance(), _half_range(units))
        # The metric is normalized, so a feature gains weight only at the cost of the others.
        add_scaled(tuner.relevance_gradient, -tuner.gradient[SHARPNESS], self.metric_shares)
        tuner.step(self.near.size[0] / self.memory.size[0], rounds)

    @long_kernel
    def add(self, units: ContextUnits, model: int, reward: float) -> None:
        """Remember a round at the point of the latest prediction.

        Parameters
        ----------
        units : ContextUnits
            They have had this round too.
        model : int
            As in `predict`.
        reward : float
            What it paid.
        """
        twin = self._twin(model)
        if twin >= 0:
            self.memory.pool(twin, 1.0, reward, 0.0)
        else:
            self.memory.write(self._free_place(), self.point, model, reward)
        self.take_up_units(units)

    @long_kernel
    def take_up_units(self, units: ContextUnits) -> None:
        """Write the metric anew. Call it after any change to the memory or the units.

        Parameters
        ----------
        units : ContextUnits
            Each feature counts in units of its range, times its relevance.
        """
        self.point[0] = math.nan
        total = 0.0
        for j in range(len(self.metric)):
            extent = units.features.range(j)
            self.metric[j] = math.exp(self.tuner.relevances[j] / 2) / extent if extent > 0 else 0.0
            self.metric_shares[j] = (self.metric[j] * units.features.std(j)) ** 2
            total += self.metric_shares[j]
        if total > 0:
            factor = math.sqrt(math.exp(self.tuner.hyperparameters[SHARPNESS]) / total)
            for j in range(len(self.metric)):
                self.metric[j] *= factor
                self.metric_shares[j] /= total

    @kernel
    def _covariance(self) -> Covariance:
        return covariance_of(self.tuner.hyperparameters, self.n_arms)

    @kernel
    def _twin(self, model: int) -> int:
        """Return the place of the row that has the point's features and this arm, or else −1."""
        for i in range(self.near.size[0]):
            if self.memory.holds(self.near.places[i], self.point, model):
                return int(self.near.places[i])
        return -1

    @kernel
    def _free_place(self) -> int:
        """Return a place to write to. In a full memory, two neighbors merge by Ward's criterion."""
        memory = self.memory
        near = self.near
        if memory.size[0] < len(memory.counts):
            return int(memory.size[0])
        least_cost = math.inf
        kept = -1
        freed = near.places[-1]  # If no two have the same arm, the farthest is dropped.
        for i in range(near.size[0]):
            for k in range(i):
                if near.arms[i] != near.arms[k]:
                    continue
                lightness = 1 / memory.counts[near.places[i]] + 1 / memory.counts[near.places[k]]
                cost = near.squared_distances[i, k] / lightness
                if cost < least_cost:
                    least_cost = cost
                    kept = near.places[k]
                    freed = near.places[i]
        if kept >= 0:
            memory.merge(kept, freed)
        return int(freed)


@kernel
def _half_range(units: ContextUnits) -> float:
    extent = units.rewards.range(0)
    return extent / 2 if extent > 0 else 1.0


@kernel
def _are_equal(left: Floats, right: Floats) -> bool:
    are_equal = True
    for j in range(len(left)):
        are_equal &= left[j] == right[j]
    return are_equal
