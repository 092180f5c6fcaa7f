"""The base of the agents that estimate θ by ridge regression, and bound its error."""

import math

import numpy as np

from hdbandit_agents.linear.base.agent import LinearAgent
from hdbandit_agents.models.ridge import Confidence, Evidence, Fit
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_MATRICES = 20  # about how many d × d arrays an agent, its policy and its fits hold at once


class GramAgent(LinearAgent):
    """A linear agent for a single user, which keeps the Gram matrix and a ridge estimate of θ.

    With V = `gram` + λI, a norm bound b and probability 1 − δ, in every round at once,

        ‖θ̂ − θ‖_V ≤ β = σ√(log det(V/λ) + 2 log(1/δ)) + √λ · b.

    A subclass calls `_set_assumptions` and `_reset_evidence` in its `__init__`. Its policies add
    each round to `_evidence`. The d × d matrices limit d to 2,236.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It has one user, and stochastic rewards.
    seed : int, optional
        Fixes `rng`.
    """

    # `_fit` and `lambda_min` keep their latest results. These say what they were computed for.
    _fit_round: int | None
    _fit_confidence: Confidence
    _lambda_min_round: int | None

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(ActionSet)

    @property
    def theta_hat(self) -> Floats:
        """The ridge estimate of θ."""
        return self._fit_to_show().estimate.copy()

    @property
    def gram(self) -> Floats:
        """The Gram matrix Σ x xᵀ of the actions so far, without the regularizer."""
        return self._evidence.gram.copy()

    @property
    def lambda_min(self) -> float:
        """The least eigenvalue of `gram`, and exactly 0 where that is singular up to rounding."""
        if self._lambda_min_round != self.rounds:
            is_too_early = self.rounds < self.problem.d  # So few actions cannot span the space.
            self._lambda_min = 0.0 if is_too_early else self._evidence.least_eigenvalue()
            self._lambda_min_round = self.rounds
        return self._lambda_min

    @property
    def regularization(self) -> float | Floats:
        """The λ in V = `gram` + λI, or one for each coordinate where they differ."""
        weights = self._confidence.regularization
        return weights.copy() if np.ptp(weights) else float(weights[0])

    @property
    def confidence_radius(self) -> float:
        """The radius β. With probability 1 − δ, ‖θ̂ − θ‖_V ≤ β in every round."""
        fit = self._fit_to_show()
        confidence = self._confidence
        if self._tightens_bound:
            confidence = confidence.tightened(fit)
        return confidence.radius(fit.information)

    def error_bound(self) -> float:
        """Return β / √λ_min(V), which bounds ‖θ̂ − θ‖₂ in every round with probability 1 − δ.

        Without a norm bound, it is infinite until the data span every direction.
        """
        regularization = self.regularization
        if isinstance(regularization, float):  # One λ for all saves a factorization.
            return self.confidence_radius / math.sqrt(self.lambda_min + regularization)
        return self.confidence_radius * float(np.linalg.norm(self._fit_to_show().root, 2))

    def _reset_evidence(self) -> None:
        """Start with no data, and forget any that there were."""
        d = self.problem.d
        what = f"the d × d matrices of {self._public_name}, at d={d},"
        checks.size(what, _MATRICES * d**2, "lower d, or use Dither without keep_gram")
        self._evidence = Evidence.empty(d)
        self._fit_round = None
        self._lambda_min_round = None

    def _fit(self) -> Fit:
        """Return the regression so far. It is solved once a round, however many ask for it."""
        if self._fit_round != self.rounds or self._fit_confidence is not self._confidence:
            self._latest_fit = self._evidence.fit(self._confidence.regularization)
            self._fit_confidence = self._confidence
            self._fit_round = self.rounds
        return self._latest_fit

    def _fit_to_show(self) -> Fit:
        """Return the same up to rounding. An agent whose policy keeps it up to date has it free."""
        return self._fit()

    def _theta_direction(self) -> Floats:
        return self.theta_hat

    def _confidence_in_play(self) -> Confidence:
        """Return the constants for choosing actions, where only the set's span matters."""
        if not self._tightens_bound:
            return self._confidence
        return self._confidence.tightened(self._fit(), self.problem.action_set)
