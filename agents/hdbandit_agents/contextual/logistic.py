"""Logistic Thompson sampling (Chapelle and Li, 2011, Algorithm 3)."""

from typing import NamedTuple

from numpy.typing import ArrayLike
from scipy.special import expit

from hdbandit_agents.contextual.choosing import best_arm
from hdbandit_agents.contextual.model_based import checked_constant
from hdbandit_agents.contextual.ridge import RidgeAgent
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import sigmoid
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats

_LEAST_CURVATURE = 1e-6  # It keeps the working response finite where the model is all but certain.
_LOGIT_TOLERANCE = 1e-10


class LogisticTS(RidgeAgent):
    """Thompson sampling for rewards such as clicks, on a logistic model.

    The chance of a click is the logistic function of ⟨x, θ⟩. The posterior of θ is approximated by
    a Gaussian, which Laplace's method updates after every round. The agent plays the best arm for a
    θ drawn from that. The paper is an empirical study, and proves no regret bound.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms`, a `context_shape` and a `reward_range`, whose
        ends count as no click and a click.
    seed : int, optional
        Fixes the draws.
    posterior_scale : float, default 1
        The factor of the posterior's standard deviations, from 0 to 10¹². A smaller one explores
        less.
    regularization : float, default 1
        The precision of the Gaussian prior on each coefficient, from 10⁻¹² to 10¹².
    preset : {"practical", "paper"}, default "practical"
        The paper's preset takes the features as they are, and keeps only the diagonal of the
        covariance. The practical one keeps all of it. It also centers each feature and divides it
        by its range, and tames wild features.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,) or (n_arms, d)
        The estimate of θ in logits, without the intercept. It has a row for each arm where each
        has a model.

    Notes
    -----
    A round costs O(d²) for each model. The limit on memory is that of `LinUCB`.

    References
    ----------
    Chapelle and Li, An Empirical Evaluation of Thompson Sampling, NeurIPS 2011.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_agents import LogisticTS
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-Contextual-v0", d=5, n_arms=4, link="logistic")
    >>> agent = LogisticTS(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> error = abs(agent.theta_hat - env.unwrapped.instance.theta).max()
    >>> print(error < 0.3)
    True
    """

    _policy: "LogisticTSPolicy"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        posterior_scale: float = 1.0,
        regularization: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed, preset=preset, regularization=regularization)
        need = "a problem with a reward_range, such as (0, 1) for clicks"
        self.require(problem.reward_range is not None, need, "LinTS does not")
        assert problem.reward_range is not None
        lowest_reward, highest_reward = problem.reward_range
        policy = LogisticTSPolicy(
            model=self._model,
            scale=checked_constant("posterior_scale", posterior_scale),
            lowest_reward=lowest_reward,
            highest_reward=highest_reward,
            stream=self._new_stream(),
        )
        self._begin(policy)

    def predict(self, context: ArrayLike) -> Floats:
        lowest, highest = self._policy.lowest_reward, self._policy.highest_reward
        rewards: Floats = lowest + (highest - lowest) * expit(self._estimates(context))
        return rewards


class LogisticTSPolicy(NamedTuple):
    """The policy that draws from a Laplace approximation.

    Attributes
    ----------
    model : ArmRidge
        The Gaussian over θ, with the mean θ̂ and the covariance V⁻¹. It predicts logits.
    scale : float
        The factor of its standard deviations in a draw.
    lowest_reward, highest_reward : float
        The rewards that count as the outcomes 0 and 1.
    stream : Stream
        The source of the draws.
    """

    model: ArmRidge
    scale: float
    lowest_reward: float
    highest_reward: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats, available: Bools) -> int:
        self.model.fill_scores(context)
        self.model.perturb_scores(self.scale, self.stream)
        return best_arm(self.model.scores, available, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        model = self.model
        outcome = (reward - self.lowest_reward) / (self.highest_reward - self.lowest_reward)
        model.units.add_round(context, 0.0, 0.0)  # Only the features: logits have no unit.

        # The round bears on θ only through the arm's logit, so the new mode is a search in one
        # dimension.
        model.load_arm(context, arm)
        prior_mean = model.prediction(arm)
        prior_std = model.whiten(arm)
        logit = _posterior_mode(prior_mean, prior_std**2, outcome)
        chance = sigmoid(logit)
        residual = outcome - chance
        curvature = max(chance * (1 - chance), _LEAST_CURVATURE)

        if model.units.measured:
            # The Laplace approximation is weighted least squares on the working response.
            working_response = logit + residual / curvature
            model.add(context, arm, working_response, curvature)
        else:
            self._update_diagonal(arm, residual, curvature)

    @kernel
    def _update_diagonal(self, arm: int, residual: float, curvature: float) -> None:
        """Write the paper's update to the model, whose root is then a diagonal of deviations."""
        model = self.model
        i = model.model_of(arm)
        model.moments.n[i, 0] += 1  # That marks the model as tried.
        x = model.regressors[arm % len(model.regressors)]
        root = model.roots[i]
        for j in range(len(x)):
            std = root[j, j]
            model.estimates[i, j] += std**2 * x[j] * residual
            precision = std**-2 + curvature * x[j] ** 2
            root[j, j] = precision**-0.5


@kernel
def _posterior_mode(mean: float, variance: float, outcome: float) -> float:
    """Return the most likely logit after one outcome, under a Gaussian prior."""
    # The mode solves logit − mean = variance · (outcome − sigmoid(logit)). The sigmoid lies
    # between 0 and 1, which brackets it for bisection.
    low = mean - variance * (1 - outcome)
    high = mean + variance * outcome
    while high - low > _LOGIT_TOLERANCE * (1 + abs(low)):
        middle = (low + high) / 2
        if middle - mean < variance * (outcome - sigmoid(middle)):
            low = middle
        else:
            high = middle
    return (low + high) / 2
