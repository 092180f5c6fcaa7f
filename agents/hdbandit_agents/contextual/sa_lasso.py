"""The sparsity-agnostic Lasso bandit (Oh, Iyengar and Zeevi, 2021, Algorithm 1)."""

import math
from typing import NamedTuple

from hdbandit_agents.contextual.model_based import checked_constant
from hdbandit_agents.contextual.sparse import GreedySparseAgent, add_bonuses_and_choose
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_gym import Problem
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats


class SALasso(GreedySparseAgent):
    """Play greedily on a Lasso, without knowing how many features matter.

    After a model's t-th round, it minimizes RSS/2t + λ‖θ‖₁, where RSS is the sum of squared errors
    and λ = `penalty` · √((4 ln t + 2 ln d) / t). It explores only as far as the contexts vary. The
    paper's bound needs one model for all arms, and contexts that are roughly symmetric about 0.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes how ties are broken.
    penalty : float, default 0.4
        The factor of λ, from 0 to 10¹². A larger one keeps fewer features. The practical preset
        counts it in units of 2σ, twice the noise.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset takes the data and the constants as they are. The practical one divides
        each feature by its standard deviation, so that no scale or offset changes its play, and it
        tames wild values.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,) or (n_arms, d)
        The estimate of θ, without the intercept. It has a row for each arm where each has a model.
    active : ndarray of int
        The indices of the features that it believes to matter, for any arm.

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
    Oh, Iyengar and Zeevi, Sparsity-Agnostic Lasso Bandit, ICML 2021.

    Examples
    --------
    It finds the two features of twenty that matter.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import SALasso
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-Contextual-v0", d=20, n_arms=4, k=2)
    >>> agent = SALasso(env.unwrapped.problem, seed=0)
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
        penalty: float = 0.4,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed)
        self._model = self._new_model(preset)
        penalty = checked_constant("penalty", penalty)
        self._begin(SALassoPolicy(model=self._model, penalty=penalty, stream=self._new_stream()))


class SALassoPolicy(NamedTuple):
    """The policy that is greedy on a Lasso.

    Attributes
    ----------
    model : SparseModel
        The data, and the Lasso's fit.
    penalty : float
        The factor of λ, in the model's unit of noise.
    stream : Stream
        Breaks ties.
    """

    model: SparseModel
    penalty: float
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
        rate = math.sqrt((4 * math.log(t) + 2 * math.log(d)) / t)
        model.fit_lasso(i, model.theta[i], self.penalty * rate * model.units.noise_unit())
