"""The native vector form of the contextual environments."""

from typing import Any, NamedTuple

import numpy as np

from hdbandit_gym.envs.contextual.round import ARM_ROW, ComingRound, ContextRound, ContextSource
from hdbandit_gym.envs.vector import OBJECTS_OF_AN_INSTANCE, BanditVectorEnv, Mask, entry_point
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel, row
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

# The rows of a step's outcomes, as `BanditVectorEnv` reads them.
_REWARD, _REGRET, _DISTANCE = range(3)

# Rough counts of what a sub-env holds, by which a batch that would not fit in memory is refused.
_COPIES_OF_A_CONTEXT = 5
_COPIES_OF_THE_WEIGHTS = 2
_NUMBERS_PER_ARM = 8
_NUMBERS_PER_ARM_WHEN_RENDERING = 200  # The pictures need the recent rounds.


class ContextBatch(NamedTuple):
    """The state of all sub-envs.

    Attributes
    ----------
    source : ContextSource
        The kernels, which all sub-envs share.
    coming : ComingRound
        A stack of each sub-env's coming round.
    truths : ndarray
        A stack of the instances' weights. It has one row if all sub-envs share an instance.
    own_truths : bool
        Whether `truths` has a row for each sub-env.
    played : ndarray of shape (num_envs, 3, n_arms)
        The record of each sub-env's last round. If nothing reads it, all write to a single row.
    streams : Stream
        A stack of each sub-env's source of noise.
    user_rewards : ndarray of shape (num_envs, 1)
        Each sub-env's last reward.
    rounds : ndarray of shape (num_envs,)
        How many rounds of its episode each sub-env has played.
    cumulative_regret : ndarray of shape (num_envs,)
        The regret of those rounds.
    """

    source: ContextSource
    coming: ComingRound
    truths: Floats
    own_truths: bool
    played: Floats
    streams: Stream
    user_rewards: Floats
    rounds: Ints
    cumulative_regret: Floats

    @long_kernel
    def begin(self, chosen: Ints) -> None:
        """Write the first round of a new episode to `coming`.

        Parameters
        ----------
        chosen : ndarray of int
            The numbers of the sub-envs that start one.
        """
        for i in chosen:
            weights = self.truths[self._truth_of(i)]
            self._rules(i).begin(weights, row(self.streams, i))

    @long_kernel
    def step(self, arms: Ints, resting: Mask, outcomes: Floats) -> None:
        """Play a round in each sub-env, and add it to `rounds` and `cumulative_regret`.

        Parameters
        ----------
        arms : ndarray of shape (num_envs,)
            The arm that each one plays.
        resting : ndarray of shape (num_envs,)
            True for those that reset in this step, and so play nothing.
        outcomes : ndarray of shape (3, num_envs)
            A sub-env's column gets its reward, its regret and a projection distance of 0.
        """
        for i in range(len(arms)):
            if resting[i]:
                continue
            weights = self.truths[self._truth_of(i)]
            stream = row(self.streams, i)
            reward, regret, distance = self._rules(i).play(weights, stream, arms[i], self.rounds[i])
            outcomes[_REWARD, i] = reward
            outcomes[_REGRET, i] = regret
            outcomes[_DISTANCE, i] = distance
            self.rounds[i] += 1
            self.cumulative_regret[i] += regret

    @kernel
    def _truth_of(self, i: int) -> int:
        """Return the row of `truths` that belongs to sub-env i."""
        return i if self.own_truths else 0

    @kernel
    def _rules(self, i: int) -> ContextRound:
        """Return the rules of sub-env i, whose arrays are views of the batch's."""
        played = self.played[min(i, len(self.played) - 1)]
        return ContextRound(self.source, row(self.coming, i), played, self.user_rewards[i])


class ContextualBanditVectorEnv(BanditVectorEnv):
    """Many episodes of a contextual environment, which one kernel steps together.

    `gym.make_vec` builds it, and it takes the arguments of `BanditVectorEnv`. An action is an
    array with an arm for each sub-env, and an observation has a context for each.
    """

    @property
    def optimal_actions(self) -> Ints:
        best_arms: Ints = self._batch.coming.means.argmax(axis=1)
        return best_arms

    def _numbers_held(self, own_instance: bool) -> int:
        coming = self._env.rules.coming
        per_arm = _NUMBERS_PER_ARM_WHEN_RENDERING if self.render_mode else _NUMBERS_PER_ARM
        held = _COPIES_OF_A_CONTEXT * coming.context.size
        held += per_arm * coming.means.size
        held += coming.scratch.size
        if own_instance:
            weights = sum(task.instance.reward.size for task in self._env.tasks)
            held += OBJECTS_OF_AN_INSTANCE + _COPIES_OF_THE_WEIGHTS * weights
        return int(held)

    def _new_batches(self, shared: dict[str, Any]) -> list[Any]:
        tasks = self._env.tasks
        scratch_size = max(len(task.rules.coming.scratch) for task in tasks)
        coming = ComingRound.blank(self.problem, scratch_size, leading=(self.num_envs,))
        return [
            ContextBatch(task.rules.source, coming, truths, **shared)
            for task, truths in zip(tasks, self._instances.rewards, strict=True)
        ]

    def _checked(self, actions: Any) -> Ints:
        arms = checks.numbers("actions", actions, (self.num_envs,))
        arms = np.where(self._over, 0, arms)  # A sub-env that resets now ignores its action.
        nearest_arms = arms.round().clip(0, self.problem.n_arms - 1)
        for i in np.flatnonzero(arms != nearest_arms):
            # This raises the error that a single environment would.
            self._env.problem.action_set.checked(f"the action of sub-env {i}", actions[i])
        return arms.astype(np.int64)

    def _begin_episodes(self, chosen: Mask, asked: tuple[int, Any] | None = None) -> None:
        super()._begin_episodes(chosen, asked)
        for number, batch in enumerate(self._batches):
            batch.begin(np.flatnonzero(chosen & (self._instances.task_numbers == number)))

    def _observe(self) -> Any:
        batch = self._batch
        last_arms = batch.played[:, ARM_ROW]
        contexts = batch.coming.context
        return self._env.observer.observe(batch.user_rewards, last_arms, batch.rounds, contexts)


def __getattr__(name: str) -> Any:
    """Supply the registered vector entry points, such as `WheelVectorEnv`."""
    return entry_point(ContextualBanditVectorEnv, name)
