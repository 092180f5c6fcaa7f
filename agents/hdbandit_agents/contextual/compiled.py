"""Contextual agents whose rounds are kernels, so that `rollout` can compile them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.contextual.base import ContextualAgent
from hdbandit_agents.restarts import Restartable
from hdbandit_agents.wild_values.contexts import ContextPolicy, Screened
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound, kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Bools, Floats

_KEPT_IN_A_RESTART = "_names", "_context", "pending", "_failed", "_open_rounds"


class CompiledAgent(ContextualAgent, Restartable):  # numpydoc ignore=PR02
    """A contextual agent with one policy for life. A subclass ends its `__init__` with `_begin`.

    Its phases end after rounds 1, 4, 16 and so on. Between them `_refit` does the work that is too
    much for every round.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes `rng`.
    """

    _overshoot = 0.0  # as in `Screened`

    def choose(self, context: Floats) -> int:
        arm: int = self._choose(self._as_matrix(context))
        return arm

    def _choose_among(self, context: Floats, available: Bools) -> int:
        self._screened.available[:] = available
        try:
            return super()._choose_among(context, available)
        finally:
            self._screened.available[:] = True

    def _tamed(self, context: ArrayLike) -> Floats:
        """Return a context as the policy would get it, in an array that the next call reuses."""
        self._screened.write_tamed(self._read("context", context))
        return self._screened.tamed

    def absorb(self, context: Floats, arm: int, reward: float) -> None:
        self._absorb(self._as_matrix(context), self._arms.checked("arm", arm), float(reward))

    # A subclass may override the next four.

    @property
    def _screens_wild_values(self) -> bool:
        """Whether its policy is kept from wild features and rewards."""
        return False

    def _next_refit(self) -> int:
        """Return the number of rounds after which the present phase ends."""
        return next_power_of_four(self.rounds)

    def _refit(self) -> None:
        """Do the work that lies between two phases."""

    def _forget_feature(self, j: int) -> None:
        """Go on as if feature j had been constant so far."""

    def _require_matrices(self, count: int) -> int:
        """Return the entries of so many moment matrices, or refuse if they would not fit."""
        problem = self.problem
        size = count * (problem.d + 1) ** 2
        need = (
            f"{size:.3g} numbers in memory for {problem.n_arms} arms and d={problem.d:,}, "
            f"and the limit is {checks.MAX_ENTRIES:.0e}"
        )
        self.require(size <= checks.MAX_ENTRIES, need, "take fewer features")
        return size

    def _begin(self, policy: ContextPolicy) -> None:
        """Play this policy from now on."""
        self._policy = policy
        active = self._screens_wild_values
        self._bind(Screened.around(policy, self.problem, active=active, overshoot=self._overshoot))

    # The compiled loop uses the next three, as it does those of `Agent`.

    @property
    def _reward_screen(self) -> RewardScreen:
        return RewardScreen.open()  # `Screened` judges the rewards, together with their contexts.

    def _current_phase(self) -> tuple[Any, int]:
        return self._screened, self._next_refit() - self.rounds

    def _resume_after(self, rounds: int, done: bool, lowest_reward: float) -> None:
        self._count(rounds)

    def _count(self, rounds: int) -> None:
        ends_a_phase = self.rounds + rounds == self._next_refit()
        self.rounds += rounds
        screened = self._screened
        if screened.features.retractions[0] or screened.rewards.retractions[0]:
            self._undo_wild_values()
        elif screened.recurring.is_full() and self._has_tamed_a_real_value():
            self._start_afresh()
        elif ends_a_phase:
            self._refit()

    def _undo_wild_values(self) -> None:
        """Some of the first values have proved wild, after the policy has learnt from them."""
        screened = self._screened
        wild_features = screened.features.take_retractions()
        had_a_wild_reward = len(screened.rewards.take_retractions()) > 0
        if had_a_wild_reward:
            self._start_afresh()
            if prize := screened.take_retracted_prize():  # It now counts as a later one would.
                self._learn(*prize)
            return
        for j in wild_features:
            self._forget_feature(j)
        self._refit()

    def _has_tamed_a_real_value(self) -> bool:
        def predict(row: Floats, arm: int) -> float:
            return float(self.predict(np.broadcast_to(row, self._context_shape))[arm])

        return self._screened.recurring.review(self._screened.features, predict)

    def _start_afresh(self) -> None:
        """Forget all but the fences."""
        screened = self._screened
        self._restart(keeping=_KEPT_IN_A_RESTART)
        self._bind(screened._replace(policy=self._policy))

    def _bind(self, screened: Screened) -> None:
        self._screened = screened
        self._choose = Bound(screened, "choose")
        self._absorb = Bound(screened, "learn")


class InContext(NamedTuple):
    """A contextual policy as a plain `Policy`, whose action is one number: the arm.

    Attributes
    ----------
    policy : Screened
        The contextual policy.
    shown : ndarray of shape (rows, d)
        The environment's own array, which always holds the context of the coming round.
    context : ndarray of shape (rows, d)
        The context that the policy acted in. By the time of `update`, `shown` holds the next.
    """

    policy: Screened
    shown: Floats
    context: Floats

    @kernel
    def act(self, out: Floats) -> None:
        for i in range(len(self.shown)):
            assign(self.context[i], self.shown[i])
        out[0] = self.policy.choose(self.context)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        self.policy.learn(self.context, int(action[0]), reward)
        return self.policy.needs_review()


def next_power_of_four(number: int) -> int:
    """Return the least of 1, 4, 16 and so on that exceeds a number.

    Parameters
    ----------
    number : int
        It must not be negative.
    """
    digits_in_base_four = (number.bit_length() + 1) // 2
    return 1 << 2 * digits_in_base_four
