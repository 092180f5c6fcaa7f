"""The doubly robust Lasso bandit (Kim and Paik, 2019, Algorithm 1)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.choosing import any_arm
from hdbandit_agents.contextual.model_based import checked_constant
from hdbandit_agents.contextual.sparse import SparseAgent, add_bonuses_and_choose
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, fill
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats

_UNIFORM_ROUNDS = 9
"""It plays this many first rounds at random."""
_PSEUDO_REWARD_LIMIT = 3.0
"""A pseudo-reward is clipped to this many units, as an unlikely arm's weight can be huge."""
_ONLY_MODEL = 0


class DRLasso(SparseAgent):
    """Mix greedy and random play, and fit a Lasso to doubly robust estimates of the reward.

    The rows that an agent plays are a biased sample of the contexts. So this one regresses on the
    mean of all arms' features, which no choice affects. The target is a *pseudo-reward*: the mean
    of the arms' predictions, corrected by the played arm's error over its chance of being played.

    Let r be √((ln t + ln d) / t) in round t. It plays the first 9 rounds at random, and later ones
    with probability `exploration` · r. Its Lasso minimizes RSS/2t + λ‖θ‖₁ for λ = `penalty` · r.
    The paper's bound needs the arms' mean features to vary enough to identify θ.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms`, and a row of features for each arm.
    seed : int, optional
        Fixes the draws.
    penalty : float, default 0.5
        The factor of λ, from 0 to 10¹². A larger one keeps fewer features. The practical preset
        counts it in units of 2σ, twice the noise.
    exploration : float, default 1
        The factor of the chance to play at random. It must be positive.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset takes the data and the constants as they are. The practical one divides
        each feature by its standard deviation, so that no scale or offset changes its play, and it
        tames wild values.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,)
        The estimate of θ, without the intercept.
    active : ndarray of int
        The indices of the features that it believes to matter.

    Notes
    -----
    A round that it did not choose, as from a log, is weighted as if it had. Pseudo-rewards are
    clipped to ±3, or in the practical preset to 3 standard deviations from the mean reward.

    The noise level σ and the limit on memory are those of `SALasso`.

    References
    ----------
    Kim and Paik, Doubly-Robust Lasso Bandit, NeurIPS 2019.

    Examples
    --------
    Its largest coefficients are those of the two features that matter.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import DRLasso
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-Contextual-v0", d=20, n_arms=4, k=2)
    >>> agent = DRLasso(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> env.unwrapped.instance.active.tolist()
    [10, 15]
    >>> two_largest = agent.theta_hat.argsort()[-2:]
    >>> sorted(two_largest.tolist())
    [10, 15]
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        penalty: float = 0.5,
        exploration: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed)
        need = "a row of features for each arm"
        self.require(problem.context_rows > 1, need, "LassoBandit can play this problem")
        self._model = self._new_model(preset)
        policy = DRLassoPolicy(
            model=self._model,
            penalty=checked_constant("penalty", penalty),
            exploration=checks.real("exploration", exploration, above=0),
            mean_features=np.zeros(problem.d),
            stream=self._new_stream(),
        )
        self._begin(policy)


class DRLassoPolicy(NamedTuple):
    """The policy that regresses pseudo-rewards on the arms' mean features.

    Attributes
    ----------
    model : SparseModel
        The data and the Lasso's fit, in one model for all arms.
    penalty : float
        The factor of λ, in the model's unit of noise.
    exploration : float
        The factor of the chance to play at random.
    mean_features : ndarray of shape (d,)
        Space for the mean of a context's rows.
    stream : Stream
        The source of the draws.
    """

    model: SparseModel
    penalty: float
    exploration: float
    mean_features: Floats
    stream: Stream

    @long_kernel
    def choose(self, context: Floats, available: Bools) -> int:
        if self.stream.uniform() < self._chance_to_explore():
            return any_arm(available, self.stream)
        self.model.fill_scores(context)
        return add_bonuses_and_choose(self.model, available, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        model = self.model
        n_arms = len(context)
        model.fill_scores(context)
        predicted = model.scores[arm]
        # These two are as they were when the arm was chosen, so they precede `add_round`.
        propensity = self._propensity(arm)
        rate = self._rate()
        model.units.add_round(context, reward, predicted)

        fill(self.mean_features, 0.0)
        mean_prediction = 0.0
        for each in range(n_arms):
            add_scaled(self.mean_features, 1 / n_arms, context[each])
            mean_prediction += model.scores[each] / n_arms
        pseudo_reward = mean_prediction + (reward - predicted) / (n_arms * propensity)
        pseudo_reward = model.units.clipped(pseudo_reward, _PSEUDO_REWARD_LIMIT)

        model.add_row(_ONLY_MODEL, self.mean_features, pseudo_reward)
        penalty = self.penalty * rate * model.units.noise_unit()
        model.fit_lasso(_ONLY_MODEL, model.theta[_ONLY_MODEL], penalty)

    @kernel
    def _rate(self) -> float:
        """Return √((ln t + ln d) / t) for the coming round."""
        t = self.model.units.rounds() + 1
        d = len(self.mean_features)
        return math.sqrt((math.log(t) + math.log(d)) / t)

    @kernel
    def _chance_to_explore(self) -> float:
        if self.model.units.rounds() < _UNIFORM_ROUNDS:
            return 1.0
        return min(self.exploration * self._rate(), 1.0)

    @kernel
    def _propensity(self, arm: int) -> float:
        """Return the chance that `choose` plays an arm, given the model's `scores`."""
        scores = self.model.scores
        exploring = self._chance_to_explore()
        chance_at_random = exploring / len(scores)
        highest = max(scores)
        if scores[arm] != highest:
            return chance_at_random
        ties = 0
        for each in range(len(scores)):
            if scores[each] == highest:
                ties += 1
        return chance_at_random + (1 - exploring) / ties
