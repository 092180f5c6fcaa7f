"""What the linear agents share: their assumptions, learning from logs, and inference about θ."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import TRY_AUTO
from hdbandit_agents.linear.detours import Detours
from hdbandit_agents.linear.logs import require_fitting, require_played
from hdbandit_agents.models.ridge import Confidence, Evidence, Fit, scaled_regularization
from hdbandit_agents.phases import Agent, Policy
from hdbandit_agents.presets import default
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.action_sets.shape import reach
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats


class LinearLearner(Agent):
    """Learns from any action of the set at any time, and steers around those that keep failing."""

    learns_from_any_action = True

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.units = reach(problem.action_set)
        self._detours: list[Detours] = []  # one for each user, from the first failure on
        self._reward_screen = RewardScreen.for_linear(problem)

    def assume(
        self,
        noise_std: float | None,
        norm_bound: float | None,
        regularization: float | None,
        delta: float,
        *,
        needs_bound: bool = True,
    ) -> None:
        """Set `confidence` and `norm_bound`. Arguments that are None come from the problem."""
        problem = self.problem
        alternative = TRY_AUTO
        linear = problem.structure in (None, "linear") and not problem.adversarial
        self.require(linear, f"a linear reward, got structure={problem.structure!r}", alternative)

        noise_std = default(noise_std, problem.noise_std)
        bound = default(norm_bound, problem.norm_bound)
        where = "in the problem or as an argument"
        self.require(noise_std is not None, f"noise_std, {where}", "Auto does not")
        self.require(bound is not None or not needs_bound, f"norm_bound, {where}", "LinTS does not")
        noise_std = checks.real("noise_std", noise_std, at_least=0)
        bound = math.inf if bound is None else checks.real("norm_bound", bound, at_least=0)
        weights = scaled_regularization(noise_std, bound, problem.action_set)
        if regularization is not None:
            weights[:] = checks.real("regularization", regularization, above=0)
        delta = checks.real("delta", delta, above=0, below=1)
        self.norm_bound, self.confidence = bound, Confidence.of(noise_std, weights, bound, delta)
        self._tightens = regularization is None and self.confidence.is_loose
        self._reward_screen = RewardScreen.for_linear(problem, bound, noise_std)

    def estimates(self) -> Floats:
        """θ̂, or a multiple of it, with a row for each user if there are users."""
        raise NotImplementedError

    def recommend(self) -> Floats:
        thetas = self._rows(self.estimates())
        best = [self.problem.action_set.argmax(theta) for theta in thetas]
        for user, detours in enumerate(self._detours):
            best[user] = detours.best(best[user], thetas[user], tolerated=1)
        return np.reshape(best, self._shape)

    def checked(self, action: ArrayLike, reward: float) -> tuple[Floats, float]:
        played = self._checked_action(action)
        if self.pending is None or played.tobytes() != self.pending.tobytes():
            require_played(self._rows(played), self.problem.action_set)
        reward = checks.reward("reward", reward, *self.reward_limits)
        self._remember_names(action)
        return played, reward

    def skip(self, action: ArrayLike | None = None) -> None:
        """Say that an action, or else the latest proposal, could not be evaluated."""
        failed = self.pending if action is None else self._checked_action(action)
        in_a_row = self._failures.streak > 0
        super().skip(action)
        if failed is not None:
            rows = self._rows(failed)
            self._detours = self._detours or [Detours(self.problem.action_set) for _ in rows]
            for detours, row in zip(self._detours, rows, strict=True):
                detours.failed(self.problem.action_set.project(row), in_a_row)

    @property
    def _avoids_failures(self) -> bool:
        return bool(self._detours)

    def _believed_log(self, actions: ArrayLike, rewards: ArrayLike) -> tuple[Floats, Floats]:
        """The rows of a log that pass the checks and the screen."""
        rows, outcomes = self._checked_log(actions, rewards)
        require_fitting(rows, outcomes, self.problem.action_set)
        self._remember_names(actions)
        admitted = np.empty(len(rows), bool)
        self._reward_screen.admit_all(rows, outcomes, admitted)
        while self._restart_if_misled():  # The next pass knows the wild row when it comes.
            self._reward_screen.admit_all(rows, outcomes, admitted)
        return rows[admitted], outcomes[admitted]

    def _propose(self) -> Floats:
        if not self._detours:
            return super()._propose()
        self._act(self._proposal)
        aim = getattr(self._policy, "theta", None)  # what the policy has just maximized
        thetas = self._rows(self.estimates() if aim is None else aim)
        users = list(zip(self._detours, self._rows(self._proposal), thetas, strict=True))
        if not self._failures.streak:
            chosen = [each.around(x, theta, self.rng) for each, x, theta in users]
            return np.reshape(chosen, self._shape)
        safe = [each.best(x, theta, tolerated=0) for each, x, theta in users]
        if any(each.strikes(row[None]) for each, row in zip(self._detours, safe, strict=True)):
            return super()._propose()
        return np.reshape(safe, self._shape)

    def _learn(self, action: Floats, feedback: float | Floats, reward: float) -> None:
        for user, detours in enumerate(self._detours):
            detours.succeeded(self._rows(action)[user])
        super()._learn(action, feedback, reward)

    def _rows(self, array: Floats) -> Floats:
        return array.reshape(-1, self.problem.d)


class LogLearner(LinearLearner):
    """An agent for a single user, which also learns from logs."""

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(ActionSet)

    def update_batch(self, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Learn from logged rows, as `update` would from each in turn. They may lie anywhere."""
        self.learn_log(*self._believed_log(actions, rewards))

    def learn_log(self, rows: Floats, rewards: Floats) -> None:
        while len(rows):
            policy, room = self._current_phase()
            _replay(policy, rows[:room], rewards[:room])
            self._advance_phase(len(rows[:room]), False, rewards[:room].min())
            rows, rewards = rows[room:], rewards[room:]


class LinearAgent(LogLearner):
    """An agent that estimates θ by ridge regression."""

    def begin(self) -> None:
        """Start with no data."""
        d = self.problem.d
        what = f"the d × d matrices of {self._public_name}, at d={d},"
        checks.size(what, 20 * d**2, "lower d, or use Dither without keep_gram")
        self.evidence = Evidence.empty(d)
        self._fitted: tuple[int, Confidence, Fit] | None = None
        self._least: tuple[int, float] | None = None

    @property
    def gram(self) -> Floats:
        """Σ x xᵀ, without the regularizer."""
        return self.evidence.gram.copy()

    @property
    def lambda_min(self) -> float:
        """The least eigenvalue of `gram`, and exactly 0 where that is singular up to rounding."""
        if self._least is None or self._least[0] != self.rounds:
            self._least = self.rounds, self.evidence.least_eigenvalue()
        return self._least[1]

    @property
    def theta_hat(self) -> Floats:
        return self.fit().estimate.copy()

    @property
    def regularization(self) -> float | Floats:
        """λ, or one for each coordinate where they differ."""
        weights = self.confidence.regularization
        return weights.copy() if np.ptp(weights) else float(weights[0])

    @property
    def confidence_radius(self) -> float:
        """β. With probability 1 − δ, ‖θ̂ − θ‖_V ≤ β in every round, for V = gram + λI."""
        confidence = self.confidence.tightened(self.fit()) if self._tightens else self.confidence
        return confidence.radius(self.fit().information)

    def error_bound(self) -> float:
        """A bound on ‖θ̂ − θ‖₂ that holds in every round with probability 1 − δ: β / √λ_min(V)."""
        if isinstance(shared := self.regularization, float):  # That saves a factorization.
            return self.confidence_radius / math.sqrt(self.lambda_min + shared)
        return self.confidence_radius * float(np.linalg.norm(self.fit().root, 2))

    def estimates(self) -> Floats:
        return self.theta_hat

    def fit(self) -> Fit:
        """It is computed once a round at most, however many measures need it."""
        fitted = self._fitted
        if not (fitted and fitted[0] == self.rounds and fitted[1] is self.confidence):
            fit = self.evidence.fit(self.confidence.regularization)
            fitted = self._fitted = self.rounds, self.confidence, fit
        return fitted[2]

    def confidence_in_play(self) -> Confidence:
        if not self._tightens:
            return self.confidence
        return self.confidence.tightened(self.fit(), self.problem.action_set)


@kernel
def _replay(policy: Policy, actions: Floats, rewards: Floats) -> None:
    for t in range(len(actions)):
        policy.update(actions[t], rewards[t])
