"""What the linear agents share: their constants, learning from logs, and inference about θ."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import Agent, Policy, default, suited_agent
from hdbandit_agents.linear.regression import Confidence, Evidence
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats

NOISE_FLOOR = 1e-4
"""σ counts as at least this share of the rewards, so that a noiseless problem is still explored."""


def checked_confidence(
    agent: Agent,
    noise_std: float | None,
    norm_bound: float | None,
    regularization: float | None,
    delta: float,
    *,
    needs_bound: bool = True,
) -> Confidence:
    """Check a linear agent's arguments. Those that are None come from its problem."""
    problem = agent.problem
    alternative = f"{suited_agent(problem)} can play this problem"
    linear = problem.structure in (None, "linear") and not problem.adversarial
    agent.require(linear, f"a linear reward, got structure={problem.structure!r}", alternative)

    noise_std = default(noise_std, problem.noise_std)
    norm_bound = default(norm_bound, problem.norm_bound)
    agent.require(
        noise_std is not None, "noise_std, in the problem or as an argument", "Uniform does not"
    )
    if needs_bound:
        agent.require(
            norm_bound is not None, "norm_bound, in the problem or as an argument", "LinTS does not"
        )
    noise_std = checks.real("noise_std", noise_std, at_least=0)
    bound = math.inf if norm_bound is None else checks.real("norm_bound", norm_bound, at_least=0)
    scaled = scaled_regularization(noise_std, bound, reach(problem.action_set))
    return Confidence(
        noise_std,
        checks.real("regularization", default(regularization, scaled), above=0),
        bound,
        checks.real("delta", delta, above=0, below=1),
    )


def reach(actions: ActionSet) -> float:
    """The unit of actions: the largest size of a coordinate."""
    return float(np.abs([actions.low, actions.high]).max()) or 1.0


def scaled_regularization(noise_std: float, norm: float, reach: float = 1.0) -> float:
    """σ²/‖θ‖², which weighs the prior against the noise. λ = 1 suits σ = ‖θ‖ alone.

    Its limits keep V invertible, and finite.
    """
    ratio = noise_std / norm if norm else reach
    return min(max(ratio, NOISE_FLOOR * reach), reach / NOISE_FLOOR**2) ** 2


def floored_noise(noise_std: float, norm: float) -> float:
    """σ, kept above zero for rewards of size `norm`."""
    return max(noise_std, NOISE_FLOOR * float(norm)) or 1.0


def checked_log(actions: ArrayLike, rewards: ArrayLike, d: int) -> tuple[Floats, Floats]:
    if np.size(rewards) == 0 and np.size(actions) == 0:
        return np.zeros((0, d)), np.zeros(0)
    rows = checks.array("actions", actions, (None, d))
    return rows, checks.array("rewards", rewards, (len(rows),))


class LogLearner(Agent):
    """A single-user agent that learns from any action at any time."""

    learns_from_any_action = True

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(ActionSet)

    def update_batch(self, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Learn from logged rows, as `update` would from each in turn."""
        rows, outcomes = checked_log(actions, rewards, self.problem.d)
        while len(rows):
            policy, room = self.phase()
            _replay(policy, rows[:room], outcomes[:room])
            self.advance(len(rows[:room]), False, outcomes[:room].min())
            rows, outcomes = rows[room:], outcomes[room:]


class LinearAgent(LogLearner):
    """An agent that estimates θ by ridge regression."""

    confidence: Confidence

    def begin(self, confidence: Confidence) -> None:
        """Start with no data."""
        d = self.problem.d
        what = f"the d × d matrices of {type(self).__name__}, at d={d},"
        checks.size(what, 20 * d**2, "lower d, or use Dither without keep_gram")
        self.confidence = confidence
        self.evidence = Evidence.empty(d)
        self._eigenvalues = self.rounds, np.zeros(d)

    @property
    def gram(self) -> Floats:
        """Σ x xᵀ, without the regularizer."""
        return self.evidence.gram.copy()

    @property
    def lambda_min(self) -> float:
        """The least eigenvalue of `gram`, and exactly 0 where that is singular up to rounding."""
        values = self._gram_eigenvalues()
        return float(values[0]) if values[0] > 1e-14 * values[-1] else 0.0

    @property
    def theta_hat(self) -> Floats:
        return self.evidence.estimate(self.regularization)

    @property
    def regularization(self) -> float:
        return self.confidence.regularization

    @property
    def confidence_radius(self) -> float:
        """β. With probability 1 − δ, ‖θ̂ − θ‖_V ≤ β in every round, for V = gram + λI."""
        return self.confidence.radius(self._information())

    def error_bound(self) -> float:
        """A bound on ‖θ̂ − θ‖₂ that holds in every round with probability 1 − δ: β / √λ_min(V)."""
        return self.confidence_radius / math.sqrt(self.lambda_min + self.regularization)

    def recommend(self) -> Floats:
        return self.problem.action_set.argmax(self.theta_hat)

    def _information(self) -> float:
        """log det(V/λ)"""
        return float(np.log1p(self._gram_eigenvalues() / self.regularization).sum())

    def _gram_eigenvalues(self) -> Floats:
        """They are computed once a round at most, however many measures need them."""
        gram = self.evidence.gram
        if self._eigenvalues[0] != self.rounds:
            self._eigenvalues = self.rounds, np.maximum(np.linalg.eigvalsh(gram), 0)
        return self._eigenvalues[1]


@kernel
def _replay(policy: Policy, actions: Floats, rewards: Floats) -> None:
    for t in range(len(actions)):
        policy.update(actions[t], rewards[t])
