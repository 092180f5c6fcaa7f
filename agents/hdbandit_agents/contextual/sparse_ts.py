"""Sparse Thompson sampling (Chakraborty, Roy and Tewari, 2023).

Its posterior is the mean-field spike and slab of Ray and Szabó (2022).
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.choosing import any_arm
from hdbandit_agents.contextual.model_based import checked_constant
from hdbandit_agents.contextual.sparse import SparseAgent, add_bonuses_and_choose
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_agents.models.running_statistics import REWARD
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import sigmoid
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats, Ints

_UNIFORM_ROUNDS = 5
"""It plays this many first rounds at random."""
_MAX_SWEEPS = 10
"""A fit that has not converged by then goes on in the next round."""
_NEGLIGIBLE = 1e-3
"""A feature that is less likely than this is left out of the others' updates."""
_PRIOR_EXPONENT = 1.001
"""The share of features that matter has the prior Beta(1, dᵘ), for this u."""

_MAX_NEWTON_STEPS = 50
_NEWTON_TOLERANCE = 1e-3  # in standard deviations of the slab
_MEAN_SIZE_OF_A_NORMAL = math.sqrt(2 / math.pi)


class SparseTS(SparseAgent):
    """Thompson sampling under a prior by which most features do not matter.

    Under the prior, each coefficient is either exactly 0, the *spike*, or has a Laplace density,
    the *slab*. The posterior is approximated by one in which the coefficients are independent, and
    each is 0 or Gaussian. After 5 rounds at random, the agent plays the best arm for a θ drawn from
    that. The paper's bound is for the exact posterior, and one model for all arms.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes the draws.
    penalty : float, default 1
        The rate of the Laplace density, from 10⁻¹² to 10¹². A larger one expects smaller
        coefficients. The practical preset counts those in standard deviations of the rewards.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset takes the data and the constants as they are. The practical one divides
        each feature by its standard deviation, so that no scale or offset changes its play, and it
        tames wild values.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,) or (n_arms, d)
        The posterior mean of θ, without the intercept. It has a row for each arm where each has a
        model.
    active : ndarray of int
        The indices of the features that are more likely to matter than not, for any arm.

    Notes
    -----
    It takes the problem's `noise_std`, where the authors estimate the noise from the residuals.
    The practical preset takes a quarter of the recent error of prediction if that is more. If the
    problem states no noise, both presets take that error.

    Where all arms share one context, each has a model of its own. The practical preset then adds
    an upper confidence bound of each arm's intercept, so that it gives up on none for good.

    The limit on memory is that of `SALasso`.

    References
    ----------
    Chakraborty, Roy and Tewari, Thompson Sampling for High-Dimensional Sparse Linear Contextual
    Bandits, ICML 2023.

    Ray and Szabó, Variational Bayes for High-Dimensional Linear Regression with Sparse Priors,
    JASA 117, 2022.

    Examples
    --------
    It finds the two features of twenty that matter.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import SparseTS
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-Contextual-v0", d=20, n_arms=4, k=2)
    >>> agent = SparseTS(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> env.unwrapped.instance.active.tolist()
    [10, 15]
    >>> agent.active.tolist()
    [10, 15]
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
        slab_rate = checked_constant("penalty", penalty, may_be_zero=False)
        self._model = self._new_model(preset)
        shape = self._model.theta.shape
        self._inclusion = np.zeros(shape)
        policy = SparseTSPolicy(
            model=self._model,
            slab_rate=slab_rate,
            inclusion=self._inclusion,
            slab_means=np.zeros(shape),
            slab_stds=np.zeros(shape),
            stream=self._new_stream(),
        )
        self._begin(policy)

    @property
    def active(self) -> Ints:
        """The indices of the features that are more likely to matter than not, for any arm."""
        return np.flatnonzero((self._inclusion > 0.5).any(axis=0))

    def _forget_feature(self, j: int) -> None:
        super()._forget_feature(j)
        self._inclusion[:, j] = 0.0


class SparseTSPolicy(NamedTuple):
    """The policy that draws from a mean-field spike and slab.

    Attributes
    ----------
    model : SparseModel
        The data. Its `theta` is the posterior mean.
    slab_rate : float
        The rate of the prior's Laplace density, in the model's units.
    inclusion : ndarray of shape (models, d)
        The chance that each coefficient is not 0.
    slab_means, slab_stds : ndarray of shape (models, d)
        The mean and the standard deviation of each coefficient, if it is not 0.
    stream : Stream
        The source of the draws.
    """

    model: SparseModel
    slab_rate: float
    inclusion: Floats
    slab_means: Floats
    slab_stds: Floats
    stream: Stream

    @long_kernel
    def choose(self, context: Floats, available: Bools) -> int:
        model = self.model
        n_arms = len(model.scores)
        if model.units.rounds() < _UNIFORM_ROUNDS:
            return any_arm(available, self.stream)
        is_shared = len(model.theta) == 1
        for i in range(len(model.theta)):
            arms = range(n_arms) if is_shared else range(i, i + 1)
            self._draw_scores(i, arms, context)
        return add_bonuses_and_choose(model, available, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        model = self.model
        i = model.add_round(context, arm, reward)
        tolerance = model.begin_fit(i, model.theta[i])
        for _ in range(_MAX_SWEEPS):
            largest_move = self._sweep(i)
            if largest_move <= tolerance:
                break
        model.end_fit(i)

    @kernel
    def _draw_scores(self, i: int, arms: range, context: Floats) -> None:
        """Draw from the posterior of model i, and write the `scores` of the arms that it serves."""
        model = self.model
        mean = model.moments.mean[i]

        # At the mean features, the reward is known up to the standard error of its own mean.
        standard_error = model.units.noise_std() / math.sqrt(max(model.moments.n[i, 0], 1))
        level = mean[REWARD] + standard_error * self.stream.normal()
        for arm in arms:
            model.scores[arm] = level

        for j in range(context.shape[1]):
            if self.stream.uniform() < self.inclusion[i, j]:
                coefficient = self.slab_means[i, j] + self.slab_stds[i, j] * self.stream.normal()
                for arm in arms:
                    x = context[arm % len(context)]
                    model.scores[arm] += coefficient * (x[j] - mean[j])

    @kernel
    def _sweep(self, i: int) -> float:
        """Update the posterior of each coefficient of model i in turn. Return the largest move."""
        model = self.model
        theta = model.theta[i]
        noise_std = model.units.noise_std()
        prior_log_odds = -_PRIOR_EXPONENT * math.log(len(theta))
        largest_move = 0.0
        for j in range(len(theta)):
            column_norm = math.sqrt(model.moments.products[i, j, j])
            if column_norm == 0:  # The feature has not varied.
                continue

            # The slab is fitted in units of the standard error that θⱼ has if all others are known.
            standard_error = noise_std / column_norm
            z_score = model.correlations[j] / column_norm / noise_std + theta[j] / standard_error
            feature_unit = model.feature_unit(i, j)
            rate = self.slab_rate * standard_error * feature_unit / model.units.reward_unit()
            mean, std, log_bayes_factor = fit_slab(z_score, rate)

            chance = sigmoid(prior_log_odds + log_bayes_factor)
            self.inclusion[i, j] = chance
            self.slab_means[i, j] = mean * standard_error
            self.slab_stds[i, j] = std * standard_error

            matters = chance > _NEGLIGIBLE
            if matters or theta[j] != 0:
                posterior_mean = chance * mean * standard_error if matters else 0.0
                move = model.set_coefficient(i, theta, j, posterior_mean)
                largest_move = max(largest_move, move)
        return largest_move


@kernel
def fit_slab(z_score: float, rate: float) -> tuple[float, float, float]:
    """Find the Gaussian that is nearest to the posterior of one coefficient θ, if that is not 0.

    The likelihood is exp(`z_score` · θ − θ²/2), and the prior is a Laplace density. Newton's method
    maximizes the evidence lower bound over the Gaussian's mean and standard deviation.

    Parameters
    ----------
    z_score : float
        The least-squares estimate of θ, in units of its standard error.
    rate : float
        The rate of the Laplace density, for a θ in those units.

    Returns
    -------
    mean, std : float
        The Gaussian, in the same units.
    log_bayes_factor : float
        The bound's maximum, which stands for the log of the Bayes factor against θ = 0.
    """
    mean = math.copysign(max(abs(z_score) - rate, 0.0), z_score)  # the Lasso's estimate
    std = 1 / (1 + rate)

    # These two are the derivatives of E|θ| by the mean and by the standard deviation.
    size_by_mean = 0.0
    size_by_std = 0.0
    for _ in range(_MAX_NEWTON_STEPS):
        ratio = mean / std
        size_by_mean = math.erf(ratio / math.sqrt(2))
        size_by_std = _MEAN_SIZE_OF_A_NORMAL * math.exp(-ratio * ratio / 2)

        gradient_mean = z_score - mean - rate * size_by_mean
        gradient_std = 1 / std - std - rate * size_by_std

        # Minus the Hessian is [[a, b], [b, c]].
        prior_curvature = rate * size_by_std / std
        a = 1 + prior_curvature
        b = -prior_curvature * ratio
        c = 1 + 1 / (std * std) + prior_curvature * ratio * ratio
        determinant = a * c - b * b
        mean_step = (c * gradient_mean - b * gradient_std) / determinant
        std_step = (a * gradient_std - b * gradient_mean) / determinant
        if abs(mean_step) + abs(std_step) < _NEWTON_TOLERANCE * std:
            break

        # The mean moves by one `std` at most, and `std` by half of itself, so it stays positive.
        damping = min(1.0, std / max(abs(mean_step), 2 * abs(std_step)))
        mean += damping * mean_step
        std += damping * std_step

    expected_size = std * size_by_std + mean * size_by_mean
    log_likelihood = z_score * mean - (mean * mean + std * std) / 2
    # With the last 0.5, this is the Gaussian's entropy plus the log of the prior's constant.
    log_volume = math.log(std * rate / _MEAN_SIZE_OF_A_NORMAL)
    return mean, std, log_likelihood - rate * expected_size + log_volume + 0.5
