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
    checks.size(f"d={problem.d} with a linear agent", 20 * problem.d**2, "lower d")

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
    regularization = default(regularization, scaled_regularization(noise_std, bound))
    return Confidence(
        noise_std,
        checks.real("regularization", regularization, above=0),
        bound,
        checks.real("delta", delta, above=0, below=1),
    )


def scaled_regularization(noise_std: float, norm: float) -> float:
    """σ²/‖θ‖², which weighs the prior against the noise. λ = 1 suits σ = ‖θ‖ alone."""
    return (floored_noise(noise_std, norm) / _usable(norm)) ** 2


def floored_noise(noise_std: float, norm: float) -> float:
    """σ, kept above zero so that a noiseless problem is still explored, and V stays invertible."""
    return max(noise_std, 1e-4 * _usable(norm))


def _usable(norm: float) -> float:
    return norm if 0 < norm < math.inf else 1.0


class LinearAgent(Agent):
    """A single-user agent that estimates θ by ridge regression, from any action at any time."""

    learns_from_any_action = True
    confidence: Confidence

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(ActionSet)

    def begin(self, confidence: Confidence) -> None:
        """Start with no data."""
        self.confidence = confidence
        self.evidence = Evidence.empty(self.problem.d)

    @property
    def gram(self) -> Floats:
        """Σ x xᵀ, without the regularizer."""
        return self.evidence.gram.copy()

    @property
    def theta_hat(self) -> Floats:
        return self.evidence.estimate(self.regularization)

    @property
    def regularization(self) -> float:
        return self.confidence.regularization

    @property
    def confidence_radius(self) -> float:
        """β. With probability 1 − δ, ‖θ̂ − θ‖_V ≤ β in every round, for V = gram + λI."""
        values, _ = self.evidence.spectrum(self.regularization)
        return self.confidence.radius(np.log(values / self.regularization).sum())

    def error_bound(self) -> float:
        """A bound on ‖θ̂ − θ‖₂ that holds in every round with probability 1 − δ: β / √λ_min(V)."""
        values, _ = self.evidence.spectrum(self.regularization)
        return self.confidence_radius / math.sqrt(values[0])

    def recommend(self) -> Floats:
        return self.problem.action_set.argmax(self.theta_hat)

    def update_batch(self, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Learn from logged rows, as `update` would from each in turn."""
        if np.size(rewards) == 0 and np.size(actions) == 0:
            return
        rows = checks.array("actions", actions, (None, self.problem.d))
        outcomes = checks.array("rewards", rewards, (len(rows),))
        while len(rows):
            policy, room = self.phase()
            _replay(policy, rows[:room], outcomes[:room])
            self.advance(len(rows[:room]), False, outcomes[:room].min())
            rows, outcomes = rows[room:], outcomes[room:]


@kernel
def _replay(policy: Policy, actions: Floats, rewards: Floats) -> None:
    for t in range(len(actions)):
        policy.update(actions[t], rewards[t])
