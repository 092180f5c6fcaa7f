"""The thresholded Lasso bandit (Ariu, Abe and Proutiere, 2022, Algorithm 1)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.model_based import checked_constant
from hdbandit_agents.contextual.sparse import GreedySparseAgent, add_bonuses_and_choose
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_agents.presets import is_paper
from hdbandit_gym import Problem
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats

# The Lasso's penalty and the first threshold, as multiples of λ. The paper's Lasso fits so much
# noise that often no feature passes the second threshold.
_PAPER_LASSO = 1
_PAPER_THRESHOLD = 4
_PRACTICAL_LASSO = 4
_PRACTICAL_THRESHOLD = 1.5


class ThresholdedLasso(GreedySparseAgent):
    """Select features by a Lasso, and play greedily on least squares over those.

    Start here if few features matter. After a model's t-th round, λ is
    `penalty` · √(2 ln t ln d / t), and the paper takes these steps:

    1. Fit a Lasso, which minimizes RSS/2t + λ‖θ‖₁.
    2. Let S₀ be the features whose coefficients exceed 4λ in size.
    3. Let S₁ be those whose coefficients exceed 4λ√|S₀|.
    4. Fit least squares to S₁ alone, which undoes the Lasso's shrinkage.

    It explores only as far as the contexts vary. The paper's bound needs one model for all arms,
    contexts that are roughly symmetric about 0, and no nonzero entry of θ that is very small.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes how ties are broken.
    penalty : float, default 0.02
        The factor of λ, from 0 to 10¹². A larger one keeps fewer features. The practical preset
        counts it in units of 2σ, twice the noise.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset takes the data and the constants as they are. The practical one divides
        each feature by its standard deviation, so that no scale or offset changes its play, and it
        tames wild values. It also fits an intercept, which the paper does not. It fits the
        Lasso at 4λ and has 1.5λ in the thresholds, as the paper's S₁ is often empty.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,) or (n_arms, d)
        The estimate of θ, without the intercept. It has a row for each arm where each has a model.
    active : ndarray of int
        The indices of the features in S₁, for any arm.

    Notes
    -----
    σ is the problem's `noise_std`, or a quarter of the recent error of prediction if that is more.
    If the problem states none, it is that error.

    Where all arms share one context, each has a model of its own. The practical preset then adds
    an upper confidence bound of each arm's intercept, so that it gives up on none for good.

    It stores no rounds, and each model keeps a matrix of (d + 1)² numbers. Together those may have
    10⁸.

    References
    ----------
    Ariu, Abe and Proutiere, Thresholded Lasso Bandit, ICML 2022.

    Examples
    --------
    It finds the two features of twenty that matter.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import ThresholdedLasso
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-Contextual-v0", d=20, n_arms=4, k=2)
    >>> agent = ThresholdedLasso(env.unwrapped.problem, seed=0)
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
        penalty: float = 0.02,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed)
        paper = is_paper(preset)
        self._model = self._new_model(preset, centered=not paper)
        penalty = checked_constant("penalty", penalty)
        lasso_multiple = _PAPER_LASSO if paper else _PRACTICAL_LASSO
        threshold_multiple = _PAPER_THRESHOLD if paper else _PRACTICAL_THRESHOLD
        policy = ThresholdedLassoPolicy(
            model=self._model,
            lassos=np.zeros_like(self._model.theta),
            penalty=lasso_multiple * penalty,
            threshold=threshold_multiple * penalty,
            stream=self._new_stream(),
        )
        self._begin(policy)


class ThresholdedLassoPolicy(NamedTuple):
    """The policy that is greedy on least squares over the Lasso's large coefficients.

    Attributes
    ----------
    model : SparseModel
        The data. Its `theta` is the fit of least squares.
    lassos : ndarray of shape (models, d)
        Each model's Lasso, from which its next one starts.
    penalty : float
        The factor of the Lasso's penalty, in the model's unit of noise.
    threshold : float
        The factor of the first threshold, in the same unit.
    stream : Stream
        Breaks ties.
    """

    model: SparseModel
    lassos: Floats
    penalty: float
    threshold: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats, available: Bools) -> int:
        self.model.fill_scores(context)
        return add_bonuses_and_choose(self.model, available, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        model = self.model
        i = model.add_round(context, arm, reward)
        t = model.moments.n[i, 0]
        d = context.shape[1]
        rate = math.sqrt(2 * math.log(t) * math.log(d) / t) * model.units.noise_unit()
        lasso = self.lassos[i]
        model.fit_lasso(i, lasso, self.penalty * rate)

        first_threshold = self.threshold * rate
        n_above_first = 0  # |S₀|
        for j in range(d):
            if abs(lasso[j]) * model.feature_unit(i, j) > first_threshold:
                n_above_first += 1

        # Least squares on S₁ is a Lasso with no penalty there, and an infinite one elsewhere.
        second_threshold = first_threshold * math.sqrt(max(n_above_first, 1))
        for j in range(d):
            is_selected = abs(lasso[j]) * model.feature_unit(i, j) > second_threshold
            model.penalties[j] = 0.0 if is_selected else math.inf
        model.fit_with_penalties(i, model.theta[i])
