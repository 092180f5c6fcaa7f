"""The Lasso bandit (Bastani and Bayati, 2020)."""

import math
from typing import NamedTuple

from hdbandit_agents.contextual.model_based import checked_constant
from hdbandit_agents.contextual.sparse import SparseAgent, add_bonuses_and_choose
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_agents.models.running_statistics import ContextUnits
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats

_MAX_Q = 10**9
_NOT_FORCED = -1


class LassoBandit(SparseAgent):
    """Force each arm to be played now and then, and keep two Lassos for each.

    For K arms, the rounds come in blocks of Kq. Blocks 0, 1, 3, 7 and so on are *forced*: they give
    each arm q turns, whatever the context. An arm's first Lasso is fitted to its forced rounds,
    which are few but unbiased. Its second is fitted to all of its rounds. Of the arms that the
    first puts within h/2 of the best, the agent plays the best by the second.

    The paper's bound is for one context and a sparse θ for each arm. It needs near ties between
    arms to be rare, and each arm to be either clearly best in some contexts or never close.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes how ties are broken.
    penalty : float, default 0.05
        In round t, the second Lasso has λ = `penalty` · √((ln t + ln d) / t), on the scale of
        RSS/2n + λ‖θ‖₁. The practical preset counts it in units of 2σ, twice the noise.
    forced_penalty : float, default 0.05
        The λ of the first Lasso, in the same units.
    q : int, default 1
        How many turns each arm has in a forced block.
    h : float, default 5
        Twice the gap beyond which the first Lasso rules an arm out. The practical preset counts it
        in standard deviations of the rewards.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset takes the data and the constants as they are. The practical one divides
        each feature by its standard deviation, so that no scale or offset changes its play, and it
        tames wild values. It also adds an upper confidence bound of each arm's intercept.

    Attributes
    ----------
    theta_hat : ndarray of shape (n_arms, d)
        Each arm's second Lasso, without the intercept.
    active : ndarray of int
        The indices of the features that it believes to matter, for any arm.

    Notes
    -----
    Where each arm has its own features, an arm's Lassos are fitted to those alone.

    The noise level σ is that of `SALasso`. Each arm keeps two matrices of (d + 1)² numbers, and
    together those may have 10⁸.

    References
    ----------
    Bastani and Bayati, Online Decision Making with High-Dimensional Covariates, Operations
    Research 68, 2020.

    Examples
    --------
    It learns to tell three wines apart, where guessing would be right a third of the time.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import LassoBandit
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-Classification-v0", dataset="wine")
    >>> agent = LassoBandit(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> share_right = trace.cumulative_reward[-1] / agent.rounds
    >>> print(f"{share_right:.1f}")
    0.9
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        penalty: float = 0.05,
        forced_penalty: float = 0.05,
        q: int = 1,
        h: float = 5.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed)
        penalty = checked_constant("penalty", penalty)
        forced_penalty = checked_constant("forced_penalty", forced_penalty)
        q = checks.integer("q", q, high=_MAX_Q)
        h = checked_constant("h", h)

        units = ContextUnits.of(problem, preset)  # Both Lassos share them.
        n_models = self._count_models(matrices_each=2, always_per_arm=True)
        self._model = SparseModel.empty(problem, units, n_models=n_models)
        self._forced_model = SparseModel.empty(problem, units, n_models=n_models)
        policy = LassoBanditPolicy(
            model=self._model,
            forced_model=self._forced_model,
            penalty=penalty,
            forced_penalty=forced_penalty,
            q=q,
            h=h,
            stream=self._new_stream(),
        )
        self._begin(policy)

    def _forget_feature(self, j: int) -> None:
        super()._forget_feature(j)
        fences = self._screened.features
        self._forced_model.forget_feature(j, fences.lowest(j), fences.highest(j))


class LassoBanditPolicy(NamedTuple):
    """The policy that forces, filters and then chooses.

    Attributes
    ----------
    model : SparseModel
        Each arm's Lasso on all of its rounds.
    forced_model : SparseModel
        Each arm's Lasso on its forced rounds alone.
    penalty : float
        The factor of λ in `model`, in its unit of noise.
    forced_penalty : float
        The λ of `forced_model`, in the same unit.
    q : int
        How many turns each arm has in a forced block.
    h : float
        Twice the gap beyond which an arm is ruled out, in the model's unit of reward.
    stream : Stream
        Breaks ties.
    """

    model: SparseModel
    forced_model: SparseModel
    penalty: float
    forced_penalty: float
    q: int
    h: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats, available: Bools) -> int:
        forced_arm = self._forced_arm()
        if forced_arm != _NOT_FORCED and available[forced_arm]:
            return forced_arm

        self.model.fill_scores(context)
        self.forced_model.fill_scores(context)
        forced_scores = self.forced_model.scores
        best_forced_score = -math.inf
        for arm in range(len(forced_scores)):
            if available[arm]:
                best_forced_score = max(best_forced_score, forced_scores[arm])
        cutoff = best_forced_score - self.h / 2 * self.model.units.reward_unit()
        for arm in range(len(forced_scores)):
            # An arm has no forced score if a log has filled its turns with other arms.
            has_forced_score = forced_scores[arm] > -math.inf
            if has_forced_score and forced_scores[arm] < cutoff:
                self.model.scores[arm] = -math.inf
        return add_bonuses_and_choose(self.model, available, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        was_forced = arm == self._forced_arm()  # Ask before the round is counted.
        model = self.model
        model.add_round(context, arm, reward)

        t = model.units.rounds()
        d = context.shape[1]
        rate = math.sqrt((math.log(t) + math.log(d)) / t)
        noise_unit = model.units.noise_unit()
        model.fit_lasso(arm, model.theta[arm], self.penalty * rate * noise_unit)

        if was_forced:
            forced = self.forced_model
            forced.add_row(arm, context[arm % len(context)], reward)
            forced.fit_lasso(arm, forced.theta[arm], self.forced_penalty * noise_unit)

    @kernel
    def _forced_arm(self) -> int:
        """Return the arm whose turn the coming round is, or `_NOT_FORCED`."""
        block_length = len(self.model.scores) * self.q
        block, place = divmod(int(self.model.units.rounds()), block_length)
        is_forced_block = block & (block + 1) == 0  # That holds just for the numbers 2ⁿ − 1.
        if is_forced_block:
            return place // self.q
        return _NOT_FORCED
