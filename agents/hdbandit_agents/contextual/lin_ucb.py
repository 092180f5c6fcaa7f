"""LinUCB (Li, Chu, Langford and Schapire, 2010, Algorithm 1)."""

from typing import NamedTuple

from hdbandit_agents.contextual.choosing import best_arm, even_among_best
from hdbandit_agents.contextual.model_based import checked_constant
from hdbandit_agents.contextual.ridge import RidgeAgent
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats


class LinUCB(RidgeAgent):
    """Play the arm whose reward could plausibly be highest, by ridge regression.

    It plays the arm with the highest ⟨x, θ̂⟩ + α√(xᵀV⁻¹x), where θ̂ is the ridge estimate and
    V = Σxxᵀ + λI. The second term is a bonus for features unlike those played so far. It suits
    contexts in which many features may matter. A constant α, as here, has no regret bound.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes how ties are broken.
    alpha : float, default 1
        α, the weight of the bonus, from 0 to 10¹². The practical preset counts it in units of 2σ,
        twice the noise. That unit is 1 for rewards of 0 or 1.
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
    σ is the problem's `noise_std`, or a quarter of the recent error of prediction if that is more.
    If the problem states none, it is that error.

    A round costs O(d²) for each arm.
    It stores no rounds, and each model keeps two matrices of (d + 1)² numbers. Together those may
    have 10⁸.

    References
    ----------
    Li, Chu, Langford and Schapire, A Contextual-Bandit Approach to Personalized News Article
    Recommendation, WWW 2010.

    Examples
    --------
    It learns to tell three wines apart, where guessing would be right a third of the time.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import LinUCB
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-Classification-v0", dataset="wine")
    >>> agent = LinUCB(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> share_right = trace.cumulative_reward[-1] / agent.rounds
    >>> print(f"{share_right:.1f}")
    0.9
    """

    _policy: "LinUCBPolicy"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        alpha: float = 1.0,
        regularization: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed, preset=preset, regularization=regularization)
        alpha = checked_constant("alpha", alpha)
        self._begin(LinUCBPolicy(model=self._model, alpha=alpha, stream=self._new_stream()))

    def _probabilities(self, context: Floats, available: Bools) -> Floats:
        self._policy.write_bounds(self._tamed(context))
        return even_among_best(self._model.scores, available)


class LinUCBPolicy(NamedTuple):
    """The policy that plays the highest upper confidence bound.

    Attributes
    ----------
    model : ArmRidge
        The estimates, and their uncertainty.
    alpha : float
        The weight of the bonus, in the model's unit of noise.
    stream : Stream
        Breaks ties.
    """

    model: ArmRidge
    alpha: float
    stream: Stream

    @kernel
    def choose(self, context: Floats, available: Bools) -> int:
        self.write_bounds(context)
        return best_arm(self.model.scores, available, self.stream)

    @long_kernel
    def write_bounds(self, context: Floats) -> None:
        """Write each arm's upper confidence bound to the model's `scores`.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features.
        """
        model = self.model
        model.fill_scores(context)
        bonus_per_width = self.alpha * model.units.noise_unit()
        if bonus_per_width != 0:  # Greedy play saves the widths, which cost O(d²) each.
            for arm in range(len(model.scores)):
                width = model.whiten(arm)
                model.scores[arm] += bonus_per_width * width

    @kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.model.learn(context, arm, reward)
