"""Learn the hyperparameters as the rounds come, by a gradient step on one neighborhood at a time.

The objective is the likelihood of each row given the others (Rasmussen and Williams, Gaussian
Processes for Machine Learning, 2006, section 5.4.2). It asks only that the model predict well, so
it suffers less than the marginal likelihood where rewards are far from Gaussian.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.local import covariance as places
from hdbandit_agents.models.local.covariance import Covariance
from hdbandit_agents.models.local.memory import Memory
from hdbandit_agents.models.local.neighborhood import Neighborhood
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_rows, add_scaled, dot, fill, sigmoid
from hdbandit_gym.support.arrays import Floats

_GRADIENT_MEMORY = 20  # steps, over which the usual size of a gradient is measured
_SMALL_GRADIENT = 0.1  # A gradient that is usually below this takes shorter steps.
_FARTHEST = 8.0  # No hyperparameter leaves its prior's mean by more.


class Settings(NamedTuple):
    """The priors of the hyperparameters, which are normal, and the sizes of the steps.

    Attributes
    ----------
    prior_means : tuple of float
        For the six of `covariance`, in its order. Each has a standard deviation of 1.
    least_noise : float
        The lowest that the log of the noise's variance may go.
    relevance_std : float
        That of the log of each feature's weight in the metric.
    step, relevance_step : float
        The first steps' size, for the six and for those logs.
    slowing : float
        After so many rounds, the steps begin to shrink as 1/√rounds.
    """

    prior_means: tuple[float, ...]
    least_noise: float
    relevance_std: float
    step: float
    relevance_step: float
    slowing: float


class Tuner(NamedTuple):
    """The hyperparameters, and the state of their ascent by RMSprop.

    Attributes
    ----------
    settings : Settings
        The priors and the steps.
    hyperparameters : ndarray of shape (6,)
        Those of `covariance`.
    relevances : ndarray of shape (d,)
        The log of each feature's weight in the metric.
    gradient : ndarray of shape (6,)
        The latest gradient by the hyperparameters.
    relevance_gradient : ndarray of shape (d,)
        The same by the relevances.
    mean_squares : ndarray of shape (7,)
        The recent mean square of each of the six, and of all the relevances' together.
    steps : ndarray of shape (1,)
        How many steps it has taken.
    precision, sensitivity : ndarray of shape (m, m)
        The inverse of the targets' covariance, and the objective's derivative by that covariance.
    pulls : ndarray of shape (m,)
        The objective's derivatives by the squared distances from one row.
    spread_errors : ndarray of shape (m,)
        The precision times the rows' leave-one-out errors.
    weighted_offsets : ndarray of shape (d,)
        Scratch space.
    """

    settings: Settings
    hyperparameters: Floats
    relevances: Floats
    gradient: Floats
    relevance_gradient: Floats
    mean_squares: Floats
    steps: Floats
    precision: Floats
    sensitivity: Floats
    pulls: Floats
    spread_errors: Floats
    weighted_offsets: Floats

    @classmethod
    def at_prior(cls, settings: Settings, d: int, m: int) -> "Tuner":
        """Return one that has taken no step.

        Parameters
        ----------
        settings : Settings
            The priors and the steps.
        d : int
            The number of features.
        m : int
            The most rows in a neighborhood.
        """
        count = len(settings.prior_means)
        return cls(
            settings=settings,
            hyperparameters=np.array(settings.prior_means),
            relevances=np.zeros(d),
            gradient=np.zeros(count),
            relevance_gradient=np.zeros(d),
            mean_squares=np.zeros(count + 1),
            steps=np.zeros(1),
            precision=np.zeros((m, m)),
            sensitivity=np.zeros((m, m)),
            pulls=np.zeros(m),
            spread_errors=np.zeros(m),
            weighted_offsets=np.zeros(d),
        )

    @long_kernel
    def differentiate(
        self, near: Neighborhood, memory: Memory, covariance: Covariance, unit: float
    ) -> None:
        """Write `gradient` and `relevance_gradient`, for one neighborhood.

        Parameters
        ----------
        near : Neighborhood
            It has been conditioned.
        memory : Memory
            It has the rows' counts and variances.
        covariance : Covariance
            What the hyperparameters stand for.
        unit : float
            The unit of the rewards.
        """
        self._write_sensitivity(near)
        gradient = self.gradient
        fill(gradient, 0.0)
        fill(self.relevance_gradient, 0.0)
        # This is the derivative of `between_arms` by the log odds of the agreement.
        agreement = sigmoid(self.hyperparameters[places.AGREEMENT])
        coupling_slope = agreement * (1 - covariance.between_arms)

        for i in range(near.size[0]):
            fill(self.pulls, 0.0)
            for k in range(near.size[0]):
                sensitivity = self.sensitivity[i, k]
                coupled = sensitivity * covariance.coupling(near.arms[i], near.arms[k])
                smooth_part = covariance.amplitude * near.closeness[i, k]
                gradient[places.SHARED] += sensitivity * covariance.shared
                gradient[places.LEVEL] += coupled * covariance.level
                gradient[places.AMPLITUDE] += coupled * smooth_part
                if near.arms[i] != near.arms[k]:
                    own_part = covariance.level + smooth_part
                    gradient[places.AGREEMENT] += sensitivity * own_part * coupling_slope
                self.pulls[k] = -coupled * smooth_part / 2
            gradient[places.SHARPNESS] += dot(self.pulls, near.squared_distances[i])
            self._add_relevance_gradient(near, i)

            count = memory.counts[near.places[i]]
            gradient[places.NOISE] += self.sensitivity[i, i] * covariance.noise / count
            if count > 1:  # The rounds within a row show the noise directly.
                scatter = count * (math.sqrt(memory.variances[near.places[i]]) / unit) ** 2
                gradient[places.NOISE] += (scatter / covariance.noise - (count - 1)) / 2

    @long_kernel
    def step(self, share_of_rows: float, rounds: float) -> None:
        """Go along the gradients, and those of the priors.

        Parameters
        ----------
        share_of_rows : float
            The share of all rows that the neighborhood had. The priors count for as much.
        rounds : float
            How many rounds the model has learnt from.
        """
        settings = self.settings
        self.steps[0] += 1
        slowdown = 1 / math.sqrt(1 + rounds / settings.slowing)

        for i in range(len(self.gradient)):
            prior_mean = settings.prior_means[i]
            deviation = self.hyperparameters[i] - prior_mean
            slope = self.gradient[i] - share_of_rows * deviation
            usual_size = math.sqrt(self._mean_square(i, slope**2) + _SMALL_GRADIENT**2)
            deviation += slowdown * settings.step * slope / usual_size
            self.hyperparameters[i] = prior_mean + _bounded(deviation)
        noise = self.hyperparameters[places.NOISE]
        self.hyperparameters[places.NOISE] = max(noise, settings.least_noise)

        # The features share one step size, or an idle one would move as far as one that matters.
        slopes = self.relevance_gradient
        add_scaled(slopes, -share_of_rows / settings.relevance_std**2, self.relevances)
        mean_square = self._mean_square(len(self.gradient), dot(slopes, slopes) / len(slopes))
        usual_size = math.sqrt(mean_square + share_of_rows * _SMALL_GRADIENT**2)
        for j in range(len(slopes)):
            move = slowdown * settings.relevance_step * slopes[j] / usual_size
            self.relevances[j] = _bounded(self.relevances[j] + move)

    @kernel
    def _mean_square(self, slot: int, square: float) -> float:
        """Add a square to a slot of `mean_squares`, and return that."""
        share = 1 / min(self.steps[0], _GRADIENT_MEMORY)
        self.mean_squares[slot] += share * (square - self.mean_squares[slot])
        return float(self.mean_squares[slot])

    @long_kernel
    def _write_sensitivity(self, near: Neighborhood) -> None:
        """Write `precision` and `sensitivity`, by the book's equation 5.13."""
        size = near.size[0]
        for i in range(size):
            fill(self.precision[i], 0.0)
            for k in range(i, size):
                add_scaled(self.precision[i], near.root[k, i], near.root[k])

        coefficients = near.coefficients
        fill(self.spread_errors, 0.0)
        for i in range(size):
            left_out_error = coefficients[i] / self.precision[i, i]
            add_scaled(self.spread_errors, left_out_error, self.precision[i])

        for i in range(size):
            row = self.sensitivity[i]
            fill(row, 0.0)
            add_scaled(row, self.spread_errors[i] / 2, coefficients)
            add_scaled(row, coefficients[i] / 2, self.spread_errors)
        for k in range(size):
            own_precision = self.precision[k, k]
            weight = (1 + coefficients[k] ** 2 / own_precision) / own_precision / 2
            for i in range(size):
                add_scaled(self.sensitivity[i], -weight * self.precision[k, i], self.precision[k])

    @kernel
    def _add_relevance_gradient(self, near: Neighborhood, i: int) -> None:
        """Add row i's part of Σ pulls[i, k] · (offsets[i] − offsets[k])², over all i and k."""
        fill(self.weighted_offsets, 0.0)
        add_rows(self.weighted_offsets, self.pulls, near.offsets[: near.size[0]])
        total_pull = sum(self.pulls)
        offsets = near.offsets[i]
        for j in range(len(offsets)):
            net_pull = total_pull * offsets[j] - self.weighted_offsets[j]
            self.relevance_gradient[j] += 2 * offsets[j] * net_pull


@kernel
def _bounded(deviation: float) -> float:
    return min(max(deviation, -_FARTHEST), _FARTHEST)
