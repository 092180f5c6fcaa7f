"""SquareCB (Foster and Rakhlin, 2020, Algorithm 1), with ridge regression as its oracle."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.choosing import best_arm, count_available, even_among_best
from hdbandit_agents.contextual.model_based import checked_constant
from hdbandit_agents.contextual.ridge import RidgeAgent
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats


class SquareCB(RidgeAgent):
    """Play at random, and an arm the less often the worse it looks.

    An arm's gap is how far its ridge estimate lies below the best one. Of K arms, each but the best
    is played with probability 1 / (K + γ · its gap), and the best gets the rest.

    In round t, γ is `gamma_scale` · √t, as in Vowpal Wabbit. The paper's bound is for a γ that is
    fixed for the horizon, and needs the mean reward to be one that the model can fit.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes the draws.
    gamma_scale : float, default 10
        The factor of γ, from 0 to 10¹². A larger one explores less. The practical preset counts
        the gaps in standard deviations of the rewards, or in twice the noise σ if that is more.
    regularization : float, default 1
        The ridge penalty λ, from 10⁻¹² to 10¹². The practical preset multiplies it by
        (2σ / the rewards' range)², where that is below 1.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset takes the data and the constants as they are. The practical one centers
        each feature and divides it by its range, so that no scale or offset changes its play, and
        it tames wild values.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,) or (n_arms, d)
        The estimate of θ, without the intercept. It has a row for each arm where each has a model.

    Notes
    -----
    A round costs O(d²). The noise level σ and the limit on memory are those of `LinUCB`.

    References
    ----------
    Foster and Rakhlin, Beyond UCB: Optimal and Efficient Contextual Bandits with Regression
    Oracles, ICML 2020.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_agents import SquareCB
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-Contextual-v0", d=20, n_arms=4, k=2)
    >>> agent = SquareCB(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> error = abs(agent.theta_hat - env.unwrapped.instance.theta).max()
    >>> print(error < 0.1)
    True
    """

    _policy: "SquareCBPolicy"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        gamma_scale: float = 10.0,
        regularization: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed, preset=preset, regularization=regularization)
        policy = SquareCBPolicy(
            model=self._model,
            gamma_scale=checked_constant("gamma_scale", gamma_scale),
            stream=self._new_stream(),
        )
        self._begin(policy)

    def _probabilities(self, context: Floats, available: Bools) -> Floats:
        scores = self._estimates(context)
        gaps = scores[available].max() - scores
        probabilities = np.zeros(len(scores))
        probabilities[available] = 1 / (available.sum() + self._policy.gamma() * gaps[available])
        probabilities += (1 - probabilities.sum()) * even_among_best(scores, available)
        return probabilities


class SquareCBPolicy(NamedTuple):
    """The policy that weighs the arms by their inverse gaps.

    Attributes
    ----------
    model : ArmRidge
        The estimates.
    gamma_scale : float
        γ divided by √t, for gaps in the model's unit of exploration.
    stream : Stream
        The source of the draws.
    """

    model: ArmRidge
    gamma_scale: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats, available: Bools) -> int:
        self.model.fill_scores(context)
        scores = self.model.scores
        best = best_arm(scores, available, self.stream)
        gamma = self.gamma()
        n_available = count_available(available)

        # Take each arm's probability from a uniform draw, and play the arm that uses it up.
        remainder = self.stream.uniform()
        for arm in range(len(scores)):
            if available[arm] and arm != best:
                gap = scores[best] - scores[arm]
                remainder -= 1 / (n_available + gamma * gap)
                if remainder < 0:
                    return arm
        return best

    @kernel
    def gamma(self) -> float:
        """Return γ for the coming round, in the rewards' units."""
        t = self.model.units.rounds() + 1
        return self.gamma_scale * math.sqrt(t) / self.model.units.exploration_unit()

    @kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.model.learn(context, arm, reward)
