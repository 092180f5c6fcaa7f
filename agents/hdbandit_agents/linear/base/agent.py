"""What the linear agents share: their assumptions, learning from logs, and avoiding failures."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import TRY_AUTO
from hdbandit_agents.linear.base.action_checks import require_in_set, require_unprojected
from hdbandit_agents.linear.base.failure_map import FailureMap
from hdbandit_agents.models.ridge import Confidence, scaled_regularization
from hdbandit_agents.phases import Agent, Policy
from hdbandit_agents.presets import default
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym import Problem
from hdbandit_gym.action_sets.shape import reach
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats

_STRIKES_OF_A_FLUKE = 1  # An action that has failed only once may still be recommended.


class LinearAgent(Agent):
    """Learns from any action of the set at any time, and steers around those that keep failing.

    A subclass calls `_set_assumptions` in its `__init__`, and writes `next_phase` and
    `_theta_direction`. If its policy plays the best action for some θ, it keeps that θ in a field
    named `theta`, so that a substitute for a failing action can be chosen for the same θ.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It has one user or many, and no contexts.
    seed : int, optional
        Fixes `rng`.
    """

    learns_from_any_action = True

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self._units = reach(problem.action_set)  # the largest size that each coordinate takes
        self._failure_maps: list[FailureMap] = []  # one for each user, from the first failure on
        self._reward_screen = RewardScreen.for_linear(problem)

    def update_batch(self, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Learn from a single user's log, as `update` would from each row in turn.

        Parameters
        ----------
        actions : array_like of shape (n, d)
            What was played in each round. The rows may lie outside the action set.
        rewards : array_like of shape (n,)
            What each row earned.

        Raises
        ------
        ValueError
            If the problem has many users, or if the rewards fit the rows' projections onto the
            set far better than they fit the rows.
        """
        self.require(self.problem.n_users is None, "a single user for logs", "call update")
        rows, outcomes = self._screened_log(actions, rewards)
        self._learn_log(rows, outcomes)

    def recommend(self) -> Floats:
        """Return the best action for θ̂, unless that has failed twice since it last worked."""
        thetas = self._per_user(self._theta_direction())
        best = [self.problem.action_set.argmax(theta) for theta in thetas]
        for user, failures in enumerate(self._failure_maps):
            best[user] = failures.best_safe(best[user], thetas[user], _STRIKES_OF_A_FLUKE)
        return np.reshape(best, self._shape)

    def checked(self, action: ArrayLike, reward: float) -> tuple[Floats, float]:
        played = self._checked_action(action)
        is_own_proposal = self.pending is not None and played.tobytes() == self.pending.tobytes()
        if not is_own_proposal:
            require_in_set(self._per_user(played), self.problem.action_set)
        reward = checks.reward("reward", reward, *self.reward_limits)
        self._remember_names(action)
        return played, reward

    def skip(self, action: ArrayLike | None = None) -> None:
        """Say that an action could not be evaluated.

        After s failures there, the agent tries it again once in s³ rounds. Otherwise it plays the
        next best arm, or feels along the edge of the region that fails. A run of failures counts
        once, as it may be an outage.

        Parameters
        ----------
        action : array_like, optional
            What failed. By default it is the latest proposal.
        """
        failed = self.pending if action is None else self._checked_action(action)
        in_a_row = self._failures.streak > 0
        super().skip(action)
        if failed is None:
            return
        action_set = self.problem.action_set
        rows = self._per_user(failed)
        if not self._failure_maps:
            self._failure_maps = [FailureMap(action_set) for _ in rows]
        for failures, row in zip(self._failure_maps, rows, strict=True):
            failures.add_failure(action_set.project(row), in_a_row)

    # What a subclass calls or writes.

    def _set_assumptions(
        self,
        *,
        noise_std: float | None,
        norm_bound: float | None,
        regularization: float | None = None,
        delta: float = 0.05,
        needs_bound: bool = True,
    ) -> None:
        """Check the arguments that the linear agents share, and set `_confidence` from them.

        A `noise_std` or `norm_bound` of None comes from the problem, and a `regularization` of
        None follows from those two. A bound that is not needed, and not known, is infinite.
        """
        problem = self.problem
        is_linear = problem.structure in (None, "linear") and not problem.adversarial
        self.require(is_linear, f"a linear reward, got structure={problem.structure!r}", TRY_AUTO)

        noise_std = default(noise_std, problem.noise_std)
        norm_bound = default(norm_bound, problem.norm_bound)
        where = "in the problem or as an argument"
        self.require(noise_std is not None, f"noise_std, {where}", "Auto does not")
        if needs_bound:
            self.require(norm_bound is not None, f"norm_bound, {where}", "LinTS does not")

        noise_std = checks.real("noise_std", noise_std, at_least=0)
        if norm_bound is None:
            norm_bound = math.inf
        else:
            norm_bound = checks.real("norm_bound", norm_bound, at_least=0)
        weights = scaled_regularization(noise_std, norm_bound, problem.action_set)
        if regularization is not None:
            weights[:] = checks.real("regularization", regularization, above=0)
        delta = checks.real("delta", delta, above=0, below=1)

        self._norm_bound = norm_bound
        self._confidence = Confidence.of(noise_std, weights, norm_bound, delta)
        # The default λ is loose only where a floor holds it up. The data then lower the bound.
        self._tightens_bound = regularization is None and self._confidence.is_loose
        self._reward_screen = RewardScreen.for_linear(problem, norm_bound, noise_std)

    def _theta_direction(self) -> Floats:
        """Return θ̂ or a positive multiple of it, with a row for each user if there are users."""
        raise NotImplementedError

    def _reward_bound(self) -> float:
        """Return about how large the norm bound lets a reward be."""
        return self._norm_bound * float(self._units.max())

    def _per_user(self, array: Floats) -> Floats:
        """View an action or a θ as a row for each user. A single user has one row."""
        return array.reshape(-1, self.problem.d)

    # Logs.

    def _screened_log(self, actions: ArrayLike, rewards: ArrayLike) -> tuple[Floats, Floats]:
        """Check a log, and return the rounds whose rewards are not wild."""
        rows, outcomes = self._checked_log(actions, rewards)
        require_unprojected(rows, outcomes, self.problem.action_set)
        self._remember_names(actions)
        admitted = np.empty(len(rows), bool)
        self._reward_screen.admit_all(rows, outcomes, admitted)
        while self._restart_if_misled():  # The next pass knows the wild row when it comes.
            self._reward_screen.admit_all(rows, outcomes, admitted)
        return rows[admitted], outcomes[admitted]

    def _learn_log(self, rows: Floats, rewards: Floats) -> None:
        """Let each phase's policy learn from as many of these rounds as the phase has left."""
        while len(rows):
            policy, rounds_left = self._current_phase()
            count = min(rounds_left, len(rows))
            _replay(policy, rows[:count], rewards[:count])
            self._advance_phase(count, done=False, lowest_reward=rewards[:count].min())
            rows = rows[count:]
            rewards = rewards[count:]

    # Failed actions.

    @property
    def _avoids_failures(self) -> bool:
        return bool(self._failure_maps)

    def _propose(self) -> Floats:
        if not self._failure_maps:
            return super()._propose()

        self._act(self._proposal)
        maximized = getattr(self._policy, "theta", None)
        if maximized is None:
            maximized = self._theta_direction()
        proposals = self._per_user(self._proposal)
        thetas = self._per_user(maximized)

        chosen = []
        for failures, proposal, theta in zip(self._failure_maps, proposals, thetas, strict=True):
            if not self._failures.streak:
                chosen.append(failures.steer(proposal, theta, self.rng))
                continue
            # Right after a failure, take no risk.
            safe = failures.best_safe(proposal, theta, tolerated=0)
            if failures.strikes_at(safe):  # Nothing is known to work, so try a point close by.
                return super()._propose()
            chosen.append(safe)
        return np.reshape(chosen, self._shape)

    def _learn(self, action: Floats, feedback: float | Floats, reward: float) -> None:
        for user, failures in enumerate(self._failure_maps):
            failures.add_success(self._per_user(action)[user])
        super()._learn(action, feedback, reward)


@kernel
def _replay(policy: Policy, actions: Floats, rewards: Floats) -> None:
    for t in range(len(actions)):
        policy.update(actions[t], rewards[t])
