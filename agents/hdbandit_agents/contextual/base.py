"""The base of agents that read a context and play the number of an arm."""

import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import TRY_AUTO, BaseAgent
from hdbandit_agents.contextual.choosing import checked_available
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import in_order
from hdbandit_gym.kernels import kernel
from hdbandit_gym.observations import History
from hdbandit_gym.support.arrays import Bools, Floats

_LARGEST = 1e100
"""The limit on features and rewards, so that sums of their products stay finite."""
_MAX_OPEN_ROUNDS = 100_000
"""Past this many earlier contexts that wait for their rewards, the older half is forgotten."""


class ContextualAgent(BaseAgent):
    """An agent that sees a context, and picks one of a few arms.

    Call `act` and `update` in turn. Where rewards come late, or from a log, call `learn` or
    `update_batch` in place of `update`.

    A context has the problem's `context_shape`. It may also be a data frame's row or a dict, and
    then goes by its names, or a whole observation of an environment with `observe_history`.
    Features and rewards must lie within ±10¹⁰⁰.

    A subclass writes `choose`, `absorb` and `scores`, and gets the rest with its checks. Those
    three see a context as a matrix, with one row for all arms or a row for each. Either way, an
    arm's features are `context[arm % len(context)]`.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes `rng`.

    Attributes
    ----------
    rounds : int
        How many rewards the agent has been given.
    pending : int or None
        The arm that `act` proposed last, while it waits for its reward.

    Examples
    --------
    This agent plays the arm that has paid in the most similar context.

    >>> import numpy as np
    >>> from hdbandit_agents import ContextualAgent
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Arms
    >>> class NearestWinner(ContextualAgent):
    ...     def __init__(self, problem, seed=None):
    ...         super().__init__(problem, seed=seed)
    ...         self.winners = [[] for _ in range(problem.n_arms)]
    ...
    ...     def scores(self, context):
    ...         gaps = [[np.linalg.norm(x - context) for x in own] for own in self.winners]
    ...         return -np.array([min(own, default=0) for own in gaps])
    ...
    ...     def choose(self, context):
    ...         return int(np.argmax(self.scores(context)))
    ...
    ...     def absorb(self, context, arm, reward):
    ...         if reward > 0:
    ...             self.winners[arm].append(context)
    >>> agent = NearestWinner(Problem(Arms(2), context_shape=(1,)))
    >>> agent.update_batch([0, 1], [1.0, 1.0], contexts=[[0.1], [0.9]])
    >>> agent.recommend([0.2]), agent.recommend([0.7])
    (0, 1)
    """

    reward_limits = (-_LARGEST, _LARGEST)
    pending: Any

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require(problem.n_arms > 0, "Arms and a context_shape", TRY_AUTO)
        self._arms: Any = problem.action_set
        self._context_shape: Any = problem.context_shape
        self._matrix_shape = (problem.context_rows, problem.d)

        # The latest round: the context of the latest `act`, and the arms skipped in it.
        self._context: Any = None
        self._failed: list[int] = []
        # The open rounds: a checksum of each earlier context that still waits, oldest first.
        self._open_rounds: dict[int, None] = {}

    # A subclass writes the next three.

    def choose(self, context: Floats) -> int:
        """Return the arm to play, with whatever exploration the agent does. `act` calls this.

        Parameters
        ----------
        context : ndarray of shape (1, d) or (n_arms, d)
            The features, which have been checked.
        """
        raise NotImplementedError

    def absorb(self, context: Floats, arm: int, reward: float) -> None:
        """Take in one round. `update`, `learn` and `update_batch` call this.

        Parameters
        ----------
        context : ndarray of shape (1, d) or (n_arms, d)
            The round's features, which have been checked. `choose` need not have seen them.
        arm : int
            The arm played.
        reward : float
            What it paid.
        """
        raise NotImplementedError

    def scores(self, context: Floats) -> Floats:
        """Return each arm's estimated reward, or numbers in the same order. It changes nothing.

        Parameters
        ----------
        context : ndarray of shape (1, d) or (n_arms, d)
            The features.

        Returns
        -------
        ndarray of shape (n_arms,)
            Higher is better, and none may be NaN.
        """
        raise NotImplementedError

    # Users call these.

    def act(self, obs: Any = None, available: ArrayLike | None = None) -> int:
        """Propose an arm. One that was skipped in this same context is avoided.

        Parameters
        ----------
        obs : array_like
            The context. It is required.
        available : array_like of bool, of shape (n_arms,), optional
            The arms on offer in this round. By default all are.
        """
        context = self._read("obs", obs)
        offered = None if available is None else checked_available(available, self._arms.n)
        self._remember_names(obs)
        if self._context is not None and not np.array_equal(context, self._context):
            self._leave_latest_round()
        self._close_round(context)  # Asking again in an open round makes it the latest one.

        if offered is None and not self._failed:
            arm = self.choose(context)
        else:
            arm = self._choose_among(context, self._without_failed(offered, context))
        self._context = context
        self.pending = arm
        return arm

    def update(self, action: Any, reward: float, obs: object = None) -> None:
        """Learn from the arm that was played in the context of the latest `act`.

        Parameters
        ----------
        action : int
            The arm played. It may be another than the one proposed.
        reward : float
            What it paid. Higher is better.
        obs : object, optional
            The next observation. It is not used.

        Raises
        ------
        ValueError
            If that context has had its reward. Also while an earlier context still waits for its
            own, as this one could be for either: use `learn` then.
        """
        arm, reward = self._checked_outcome("action", action, reward)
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
        """Learn from any round: a late one, or someone else's.

        Use it in place of `update` whenever several rounds wait for their rewards at once.

        Parameters
        ----------
        context : array_like
            The round's context.
        arm : int
            The arm played.
        reward : float
            What it paid. Higher is better.
        """
        matrix = self._read("context", context)
        arm, reward = self._checked_outcome("arm", arm, reward)
        self._remember_names(context)
        self._learn_and_close(matrix, arm, reward)

    def update_batch(
        self, arms: ArrayLike, rewards: ArrayLike, *, contexts: ArrayLike | None = None
    ) -> None:
        """Learn from a log, as `learn` would from each round in turn. One bad row refuses it all.

        Parameters
        ----------
        arms : array_like of shape (n,)
            The arms played, oldest first.
        rewards : array_like of shape (n,)
            What they paid.
        contexts : array_like of shape (n, d) or (n, n_arms, d)
            The context of each round. It is required, and may be a data frame.
        """
        if np.size(arms) == 0 and np.size(rewards) == 0:
            return
        rounds = self._checked_rounds(arms, rewards, contexts)
        self._remember_names(contexts)
        for context, arm, reward in rounds:
            self._learn_and_close(context, arm, reward)

    def recommend(
        self, context: ArrayLike | None = None, available: ArrayLike | None = None
    ) -> int:
        """Return the arm that the agent believes best, with no exploration. It changes nothing.

        Parameters
        ----------
        context : array_like
            The context. It is required.
        available : array_like of bool, of shape (n_arms,), optional
            The arms on offer in this round. By default all are.
        """
        matrix = self._read("context", context)
        return self._best_of(checked_available(available, self._arms.n), matrix)

    def predict(self, context: ArrayLike) -> Floats:
        """Return each arm's estimated mean reward, in the rewards' units. It changes nothing.

        A subclass whose model estimates the rewards may write this method.

        Parameters
        ----------
        context : array_like
            The context.

        Returns
        -------
        ndarray of shape (n_arms,)
            An arm of which a model knows nothing gets the mean of all rewards so far, or 0.
        """
        raise NotImplementedError(f"{self._public_name} does not predict rewards; Auto does")

    def probabilities(self, context: ArrayLike, available: ArrayLike | None = None) -> Floats:
        """Return the chance that `act` would choose each arm, if called now. It changes nothing.

        Log the chosen arm's as its propensity, before the agent learns from another round.

        Parameters
        ----------
        context : array_like
            The context.
        available : array_like of bool, of shape (n_arms,), optional
            The arms on offer in this round. By default all are.

        Returns
        -------
        ndarray of shape (n_arms,)
            They add up to 1.

        Raises
        ------
        NotImplementedError
            If the agent's chances have no closed form, as in Thompson sampling.
        """
        matrix = self._read("context", context)
        offered = checked_available(available, self._arms.n)
        return self._probabilities(matrix, self._without_failed(offered, matrix))

    def skip(self, action: Any = None) -> None:
        """Say that an arm could not be played, or that a round will get no reward.

        `act` avoids that arm while the context stays the same.

        Parameters
        ----------
        action : int, optional
            The arm, by default the pending one. If none is pending either, the latest round that
            still waits for its reward is abandoned.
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

    # Choosing among some of the arms

    def _choose_among(self, context: Floats, available: Bools) -> int:
        """Return the arm of `choose` if that is on offer, and else the best that is."""
        arm = self.choose(context)
        return arm if available[arm] else self._best_of(available, context)

    def _best_of(self, available: Bools, context: Floats) -> int:
        arms = np.flatnonzero(available)
        return int(arms[self._checked_scores(context)[arms].argmax()])

    def _probabilities(self, context: Floats, available: Bools) -> Floats:
        raise NotImplementedError(
            f"{self._public_name} does not know the probabilities of its choices; Auto, LinUCB, "
            "Greedy, SquareCB, SALasso, ThresholdedLasso, Uniform and Default do"
        )

    # Keeping track of rounds

    @property
    def _avoids_failures(self) -> bool:
        """Whether `act` may overrule `choose`, which the compiled loop would not."""
        return bool(self._failed)

    def _without_failed(self, offered: Bools | None, context: Floats) -> Bools:
        """Return the arms on offer that have not failed in this context, or all if all have."""
        if offered is None:
            offered = np.ones(self._arms.n, bool)
        untried = offered.copy()
        if np.array_equal(context, self._context):
            untried[self._failed] = False
        return untried if untried.any() else offered

    def _count(self, rounds: int) -> None:
        """Count rounds that have been absorbed. A subclass may do periodic work here."""
        self.rounds += rounds

    def _learn(self, context: Floats, arm: int, reward: float) -> None:
        self.absorb(context, arm, reward)
        self._count(1)

    def _learn_and_close(self, context: Floats, arm: int, reward: float) -> None:
        """Learn from a round, and stop waiting for its reward if the agent has acted in it."""
        self._learn(context, arm, reward)
        self._close_round(context)
        if self._context is not None and np.array_equal(context, self._context):
            self._forget_latest_round()

    def _leave_latest_round(self) -> None:
        """Go on to another context. Unless its proposal was skipped, this one stays open."""
        if self.pending is not None:
            self._open_rounds[_checksum(self._context)] = None
        if len(self._open_rounds) > _MAX_OPEN_ROUNDS:
            newer_half = list(self._open_rounds)[_MAX_OPEN_ROUNDS // 2 :]
            self._open_rounds = dict.fromkeys(newer_half)
        self._forget_latest_round()

    def _close_round(self, context: Floats) -> None:
        if self._open_rounds:  # Usually none is open, and the checksum is saved.
            self._open_rounds.pop(_checksum(context), None)

    def _forget_latest_round(self) -> None:
        self._context = None
        self.pending = None
        self._failed = []

    # Checking input. `name` is what a message calls the argument.

    def _checked_outcome(self, name: str, arm: Any, reward: float) -> tuple[int, float]:
        return self._arms.checked(name, arm), checks.reward("reward", reward, *self.reward_limits)

    def _checked_rounds(
        self, arms: ArrayLike, rewards: ArrayLike, contexts: ArrayLike | None
    ) -> list[tuple[Floats, int, float]]:
        """Check the arguments of `update_batch`, and return each context, arm and reward."""
        checks.same_row_order(arms=arms, rewards=rewards, contexts=contexts)
        all_arms = checks.numbers("arms", arms, (None,)).tolist()
        n = len(all_arms)
        all_rewards = checks.numbers("rewards", rewards, (n,)).tolist()
        ordered = in_order("contexts", contexts, self._names)
        all_contexts = checks.numbers("contexts", ordered, (n, *self._context_shape))

        rounds = []
        for i in range(n):
            context = self._read(f"contexts[{i}]", all_contexts[i])
            arm = self._arms.checked(f"arms[{i}]", all_arms[i])
            reward = checks.reward(f"rewards[{i}]", all_rewards[i], *self.reward_limits)
            rounds.append((context, arm, reward))
        return rounds

    def _checked_scores(self, context: Floats) -> Floats:
        name = f"what {self._public_name}.scores returns, a number for each arm,"
        scores = checks.numbers(name, self.scores(context), (self._arms.n,))
        if np.isnan(scores).any():
            raise checks.not_finite(name, scores)
        return scores

    def _read(self, name: str, given: Any) -> Floats:
        """Check a context, and return a copy as a matrix. It may come at the end of a history."""
        if given is None:
            raise ValueError(f"{name} must be a context of shape {self._context_shape}, got None")
        history = self._history_reader.split(given)
        if history is not None and _is_plausible(history):
            given = history.context.reshape(self._context_shape)

        values = checks.numbers(name, in_order(name, given, self._names), None)
        if values.shape not in (self._context_shape, self._matrix_shape):
            checks.numbers(name, values, self._context_shape)  # It raises, and names the shape.
        context = values.reshape(self._matrix_shape).copy()
        if not _is_within_limits(context):
            checks.array(name, values)  # It raises if the cause is a value that is not finite.
            largest = np.abs(context).max()
            raise ValueError(f"{name} must lie within ±{_LARGEST:g}, got {largest:g}")
        return context

    def _as_matrix(self, context: Any) -> Floats:
        """Do as `_read` does, at no cost for a context that has been through it."""
        is_array = type(context) is np.ndarray and context.dtype == np.float64
        if is_array and context.shape == self._matrix_shape and context.flags.carray:
            matrix: Floats = context
            return matrix
        return self._read("context", context)


def _checksum(context: Floats) -> int:
    return zlib.crc32(context.data)


def _is_plausible(history: History) -> bool:
    """Whether it is a history, and no context that has too many features by chance."""
    last_arm = history.action.tolist()
    n_nonzero = len(last_arm) - last_arm.count(0)
    is_blank = n_nonzero == 0
    is_one_hot = n_nonzero == 1 and 1 in last_arm
    return bool((is_blank or is_one_hot) and 0 <= history.progress <= 1)


@kernel
def _is_within_limits(context: Floats) -> bool:
    """Whether no feature is too large, or NaN."""
    within = True
    for value in context.flat:  # Without a branch, the compiler vectorizes this.
        within &= math.fabs(value) <= _LARGEST
    return within
