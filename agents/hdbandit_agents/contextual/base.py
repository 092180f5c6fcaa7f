"""The bases of agents that read a context and play the number of an arm."""

import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import TRY_AUTO, BaseAgent
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import in_order
from hdbandit_gym.kernels import kernel
from hdbandit_gym.observations import History
from hdbandit_gym.support.arrays import Floats

LARGEST = 1e100
"""The limit on features and rewards, so that sums of their products stay finite."""
MAX_OPEN_ROUNDS = 100_000
"""How many earlier contexts an agent remembers to be waiting for their rewards."""


class ContextualAgent(BaseAgent):
    """A subclass writes `choose`, `absorb` and `scores`. They get a context as a matrix, with one
    row for all arms or a row for each: either way, an arm's is `context[arm % len(context)]`."""

    reward_limits = (-LARGEST, LARGEST)
    pending: Any

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        alternative = TRY_AUTO
        self.require(problem.n_arms > 0, "Arms and a context_shape", alternative)
        self._arms: Any = problem.action_set
        self._context_shape: Any = problem.context_shape
        self._matrix = problem.context_rows, problem.d
        self._context: Any = None
        self._failed: list[int] = []
        self._open_rounds: dict[int, None] = {}  # a checksum of each earlier unanswered context

    def choose(self, context: Floats) -> int:
        raise NotImplementedError

    def absorb(self, context: Floats, arm: int, reward: float) -> None:
        raise NotImplementedError

    def scores(self, context: Floats) -> Floats:
        """Each arm's estimated reward, or anything in the same order. Asking changes nothing."""
        raise NotImplementedError

    def act(self, obs: Any = None) -> int:
        """Propose an arm for this context."""
        context = self._read("obs", obs)
        self._remember_names(obs)
        if self._context is not None and not np.array_equal(context, self._context):
            self._leave_round()
        self._close_round(context)  # Asking again makes it the latest one.
        arm = self.choose(context)
        if arm in self._failed:
            ranked = np.argsort(-self._checked_scores(context), kind="stable").tolist()
            arm = next((each for each in ranked if each not in self._failed), arm)
        self._context, self.pending = context, arm
        return arm

    def update(self, action: Any, reward: float, obs: object = None) -> None:
        """Learn from the arm that was played in the context of the latest `act`.

        It is refused while other contexts wait for their rewards too, as it could be for any.
        """
        arm, reward = self._outcome("action", action, reward)
        if self._context is None:
            raise ValueError(
                f"{self._public_name} has no context to credit; call act before update, "
                "or learn(context, arm, reward)"
            )
        if self._open_rounds:
            raise ValueError(
                f"{self._public_name} has acted in {len(self._open_rounds) + 1:,} contexts that "
                "have no reward yet, and cannot tell which this one is for; call learn(context, "
                "arm, reward) in place of update, or skip_all() if the others will get none"
            )
        self._learn(self._context, arm, reward)
        self._forget_latest_round()

    def learn(self, context: ArrayLike, arm: int, reward: float) -> None:
        """Learn from any round: a late one, or someone else's."""
        matrix = self._read("context", context)
        arm, reward = self._outcome("arm", arm, reward)
        self._remember_names(context)
        self._answer(matrix, arm, reward)

    def update_batch(
        self, arms: ArrayLike, rewards: ArrayLike, *, contexts: ArrayLike | None = None
    ) -> None:
        """Learn from a log, as `learn` would from each round in turn."""
        if not (np.size(arms) or np.size(rewards)):
            return
        checks.same_row_order(arms=arms, rewards=rewards, contexts=contexts)
        played = checks.numbers("arms", arms, (None,)).tolist()
        paid = checks.numbers("rewards", rewards, (len(played),)).tolist()
        ordered = in_order("contexts", contexts, self._names)
        seen = checks.numbers("contexts", ordered, (len(played), *self._context_shape))
        rounds = [
            (
                self._read(f"contexts[{i}]", seen[i]),
                self._arms.checked(f"arms[{i}]", played[i]),
                checks.reward(f"rewards[{i}]", paid[i], *self.reward_limits),
            )
            for i in range(len(played))
        ]
        self._remember_names(contexts)
        for each in rounds:
            self._answer(*each)

    def recommend(self, context: ArrayLike | None = None) -> int:
        """The arm that the agent believes best in this context, with no exploration."""
        return int(np.argmax(self._checked_scores(self._read("context", context))))

    def skip(self, action: Any = None) -> None:
        """Say that an arm, or else the latest proposal, could not be played in this context.

        With no proposal left in this context, it abandons the latest round that is still open.
        """
        if action is None and self.pending is None:
            if self._open_rounds:
                self._open_rounds.popitem()
            return
        failed = self.pending if action is None else self._arms.checked("action", action)
        if self._context is not None:
            self._failed.append(failed)
        self.pending = None

    def skip_all(self) -> None:
        """Abandon every round that still waits for its reward, as after a trial run of `act`."""
        self._open_rounds = {}
        self._forget_latest_round()

    @property
    def _avoids_failures(self) -> bool:
        return bool(self._failed)

    def _count(self, rounds: int) -> None:
        self.rounds += rounds

    def _outcome(self, name: str, arm: Any, reward: float) -> tuple[int, float]:
        return self._arms.checked(name, arm), checks.reward("reward", reward, *self.reward_limits)

    def _learn(self, context: Floats, arm: int, reward: float) -> None:
        self.absorb(context, arm, reward)
        self._count(1)

    def _answer(self, context: Floats, arm: int, reward: float) -> None:
        """Learn from a round, which is then no longer open if it was."""
        self._learn(context, arm, reward)
        self._close_round(context)
        if self._context is not None and np.array_equal(context, self._context):
            self._forget_latest_round()

    def _leave_round(self) -> None:
        """Go on to another context. Unless its proposal was skipped, this one stays open."""
        if self.pending is not None:
            self._open_rounds[zlib.crc32(self._context.data)] = None
        if len(self._open_rounds) > MAX_OPEN_ROUNDS:
            self._open_rounds = dict.fromkeys(list(self._open_rounds)[MAX_OPEN_ROUNDS // 2 :])
        self._forget_latest_round()

    def _close_round(self, context: Floats) -> None:
        if self._open_rounds:
            self._open_rounds.pop(zlib.crc32(context.data), None)

    def _forget_latest_round(self) -> None:
        self._context = self.pending = None
        self._failed = []

    def _checked_scores(self, context: Floats) -> Floats:
        name = f"what {self._public_name}.scores returns, a number for each arm,"
        scores = checks.numbers(name, self.scores(context), (self._arms.n,))
        if np.isnan(scores).any():
            raise checks.not_finite(name, scores)
        return scores

    def _read(self, name: str, given: Any) -> Floats:
        """A copy of a context as a matrix. It may come as one, or at the end of a history."""
        if given is None:
            raise ValueError(f"{name} must be a context of shape {self._context_shape}, got None")
        history = self._history_reader.split(given)
        if history is not None and _is_plausible(history):
            given = history.context.reshape(self._context_shape)
        values = checks.numbers(name, in_order(name, given, self._names), None)
        if values.shape not in (self._context_shape, self._matrix):
            checks.numbers(name, values, self._context_shape)
        context = values.reshape(self._matrix).copy()
        if not _is_within_limits(context):
            checks.array(name, values)
            raise ValueError(f"{name} must lie within ±{LARGEST:g}, got {np.abs(context).max():g}")
        return context

    def _as_matrix(self, context: Any) -> Floats:
        """Like `_read`, at no cost for a context that has been through it."""
        is_array = type(context) is np.ndarray and context.dtype == np.float64
        if is_array and context.shape == self._matrix and context.flags.carray:
            matrix: Floats = context
            return matrix
        return self._read("context", context)


def _is_plausible(history: History) -> bool:
    """Whether it is a history, and no context that has too many features by chance."""
    arms = history.action.tolist()
    is_one_hot_or_blank = arms.count(0) + (1 in arms) == len(arms)
    return bool(is_one_hot_or_blank and 0 <= history.progress <= 1)


@kernel
def _is_within_limits(context: Floats) -> bool:
    within = True
    for value in context.flat:
        within &= math.fabs(value) <= LARGEST
    return within
