"""Linear regression in which most coefficients may be zero, by a Gibbs sampler that never stops.

Each coefficient is 0 (the spike), or else normal (the slab), as in George and McCulloch, Approaches
for Bayesian Variable Selection, 1997. The share of nonzero ones, the slab's width and the noise are
learnt too. Each round takes a few sweeps, which go on from the last round's draw.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.running_statistics import REWARD, ContextUnits, LeastSquaresMoments
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel, row
from hdbandit_gym.kernels.arithmetic import add_scaled, assign, dot, sigmoid
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_LEAST_NOISE = 1e-6  # of the rewards' standard deviation
_HIGHEST_CHANCE = 0.99  # The prior always leaves room for the spike.


class SlabPrior(NamedTuple):
    """What the model assumes at first, and how hard its sampler works.

    Attributes
    ----------
    nonzero : float
        How many coefficients are expected to be nonzero.
    nonzero_weight : float
        That guess counts as so many nonzero coefficients seen.
    slab_weight : float
        The guess that they share the rewards' variance counts as so many.
    noise : float
        The standard deviation of the noise, or NaN for that of the rewards.
    noise_weight : float
        That guess counts as so many rounds.
    independence : float
        Where each arm has a model, a feature that matters to one is likelier to matter to another.
        The overall share of nonzero coefficients then counts as so many arms.
    sweeps : float
        How many sweeps a round takes at first.
    slowing : float
        After so many rounds, they are half as many.
    averaging : float
        The posterior's moments are averaged over about so many sweeps.
    heat : float
        The noise counts as at least this share of the recent errors of prediction. With little
        noise, the sampler would otherwise freeze on the first θ that fits a few rounds.
    """

    nonzero: float
    nonzero_weight: float
    slab_weight: float
    noise: float
    noise_weight: float
    independence: float
    sweeps: float
    slowing: float
    averaging: float
    heat: float


class GibbsSlab(NamedTuple):
    """One model for all arms, or one for each. Each has an intercept, which is integrated out.

    Attributes
    ----------
    prior : SlabPrior
        The assumptions.
    moments : LeastSquaresMoments
        Each model's rounds.
    draws : ndarray of shape (models, d)
        The sampler's present θ.
    means, inclusion : ndarray of shape (models, d)
        Each coefficient's posterior mean, and its chance of being nonzero.
    variances : ndarray of shape (models, d)
        Its posterior variance, times its feature's. The former alone could overflow.
    inverse_stds : ndarray of shape (d,)
        One over each feature's standard deviation, or 0 if it has not varied.
    noise_stds : ndarray of shape (models,)
        The standard deviation of each model's noise.
    correlations : ndarray of shape (d + 1,)
        Xᵀ(y − Xθ), and then yᵀ(y − Xθ), for the model that is being sampled.
    prior_log_odds : ndarray of shape (d,)
        For that model, each coefficient's log odds of being nonzero.
    stream : Stream
        The source of the draws.
    """

    prior: SlabPrior
    moments: LeastSquaresMoments
    draws: Floats
    means: Floats
    variances: Floats
    inclusion: Floats
    inverse_stds: Floats
    noise_stds: Floats
    correlations: Floats
    prior_log_odds: Floats
    stream: Stream

    @classmethod
    def empty(
        cls, problem: Problem, prior: SlabPrior, *, n_models: int, stream: Stream
    ) -> "GibbsSlab":
        """Return a model that has no data.

        Parameters
        ----------
        problem : Problem
            It gives the number of features.
        prior : SlabPrior
            The assumptions.
        n_models : int
            1, or the number of arms.
        stream : Stream
            The source of the draws.
        """
        shape = (n_models, problem.d)
        return cls(
            prior=prior,
            moments=LeastSquaresMoments.empty(n_models, problem.d),
            draws=np.zeros(shape),
            means=np.zeros(shape),
            variances=np.zeros(shape),
            inclusion=np.zeros(shape),
            inverse_stds=np.zeros(problem.d),
            noise_stds=np.zeros(n_models),
            correlations=np.zeros(problem.d + 1),
            prior_log_odds=np.zeros(problem.d),
            stream=stream,
        )

    @long_kernel
    def predict(self, units: ContextUnits, x: Floats, model: int) -> tuple[float, float]:
        """Return the mean and the standard deviation of a mean reward.

        The latter takes the coefficients to be independent.

        Parameters
        ----------
        units : ContextUnits
            The scales of the data. The intercept's prior is one round that paid the mean reward.
        x : ndarray of shape (d,)
            The features.
        model : int
            The arm, or 0 where each arm has its own row.
        """
        rounds = self.moments.n[model, 0]
        origin = self.moments.mean[model]
        overall_mean = units.rewards.mean(0)
        if rounds == 0:
            return overall_mean, units.rewards.std(0)
        mean = origin[REWARD] + (overall_mean - origin[REWARD]) / (rounds + 1)
        # An arm that has had no rare prize yet seems free of noise, so all errors count.
        variance = max(self.noise_stds[model], units.recent_error()) ** 2 / (rounds + 1)
        for j in range(len(x)):
            offset = x[j] - origin[j]
            mean += self.means[model, j] * offset
            variance += self.variances[model, j] * (offset * self.inverse_stds[j]) ** 2
        return mean, math.sqrt(variance)

    @long_kernel
    def learn(self, units: ContextUnits, x: Floats, model: int, reward: float) -> None:
        """Add a round to one model, and sample on.

        Parameters
        ----------
        units : ContextUnits
            They have had this round too.
        x : ndarray of shape (d,)
            The features of the arm played.
        model : int
            As in `predict`.
        reward : float
            What it paid.
        """
        centered = True
        lower_only = False
        row(self.moments, model).add(x, reward, 1.0, centered, lower_only)
        if units.rewards.std(0) == 0:
            return

        products = self.moments.products[model]
        assign(self.correlations, products[REWARD])
        for j in range(len(x)):
            if self.draws[model, j] != 0:
                add_scaled(self.correlations, -self.draws[model, j], products[j])

        slab = self._update_priors(units, model)
        slowdown = 1 + self.moments.n[model, 0] / self.prior.slowing
        for _ in range(math.ceil(self.prior.sweeps / slowdown)):
            self.noise_stds[model] = self._noise_std(units, model)
            self._sweep(model, slab)

    def forget_feature(self, j: int, value: float) -> None:
        """Go on as if a feature had had one value in every round.

        Parameters
        ----------
        j : int
            The feature.
        value : float
            That value.
        """
        self.moments.make_constant(j, value)
        for of_coefficients in self.draws, self.means, self.variances, self.inclusion:
            of_coefficients[:, j] = 0.0

    @kernel
    def _noise_std(self, units: ContextUnits, model: int) -> float:
        """Return the standard deviation of the noise, given the present θ."""
        prior = self.prior
        reward_std = units.rewards.std(0)
        guess = reward_std if math.isnan(prior.noise) else prior.noise
        squares = self.correlations[REWARD] - dot(self.draws[model], self.correlations)
        freedom = max(self.moments.n[model, 0] - 1, 0.0) + prior.noise_weight
        variance = (max(squares, 0.0) + prior.noise_weight * guess**2) / freedom
        least = max(prior.heat * units.recent_error(), _LEAST_NOISE * reward_std)
        return max(math.sqrt(variance), least)

    @long_kernel
    def _update_priors(self, units: ContextUnits, model: int) -> float:
        """Write `prior_log_odds` and `inverse_stds`, from what all the models have found so far.

        Return the slab's standard deviation, for a feature whose own is 1.
        """
        prior = self.prior
        n_models, d = self.draws.shape
        nonzero = 0.0
        explained = 0.0  # the variance of the rewards that those coefficients would cause apart
        for j in range(d):
            feature_std = units.features.std(j)
            for i in range(n_models):
                nonzero += self.inclusion[i, j]
                explained += (self.means[i, j] * feature_std) ** 2 + self.variances[i, j]
            self.inverse_stds[j] = 1 / feature_std if feature_std > 0 else 0.0

        guessed_share = prior.nonzero / d
        trials = n_models * d + prior.nonzero_weight / guessed_share
        share = (nonzero + prior.nonzero_weight) / trials
        guessed_slab = units.rewards.std(0) ** 2 / prior.nonzero
        slab = (explained + prior.slab_weight * guessed_slab) / (nonzero + prior.slab_weight)

        for j in range(d):
            elsewhere = sum(self.inclusion[:, j]) - self.inclusion[model, j]
            chance = (elsewhere + prior.independence * share) / (n_models - 1 + prior.independence)
            chance = min(chance, _HIGHEST_CHANCE)
            self.prior_log_odds[j] = math.log(chance / (1 - chance))
        return math.sqrt(slab)

    @long_kernel
    def _sweep(self, model: int, slab: float) -> None:
        """Draw each coefficient given the others, and average the moments of those conditionals."""
        products = self.moments.products[model]
        draws = self.draws[model]
        noise_std = self.noise_stds[model]
        weight = 1 / self.prior.averaging
        for j in range(len(draws)):
            slab_std = slab * self.inverse_stds[j]
            if slab_std == 0:  # The feature has not varied.
                continue

            # These are in units of the slab, in which the prior has a precision of 1.
            slab_per_noise = slab_std / noise_std
            precision = 1 + products[j, j] * slab_per_noise * slab_per_noise
            unexplained = self.correlations[j] + products[j, j] * draws[j]
            shift = unexplained * slab_per_noise / noise_std
            log_bayes_factor = (shift * shift / precision - math.log(precision)) / 2

            chance = sigmoid(self.prior_log_odds[j] + log_bayes_factor)
            mean = shift / precision
            draw = 0.0
            if self.stream.uniform() < chance:
                draw = slab_std * (mean + self.stream.normal() / math.sqrt(precision))
            if draw != draws[j]:
                add_scaled(self.correlations, draws[j] - draw, products[j])
                draws[j] = draw

            variance = slab**2 * chance * (1 / precision + (1 - chance) * mean * mean)
            self.means[model, j] += weight * (slab_std * chance * mean - self.means[model, j])
            self.variances[model, j] += weight * (variance - self.variances[model, j])
            self.inclusion[model, j] += weight * (chance - self.inclusion[model, j])
