"""The native vector form of the contextual environments."""

from typing import Any, NamedTuple

import numpy as np

from hdbandit_gym.envs.contextual.round import ComingRound, ContextRound, ContextSource
from hdbandit_gym.envs.vector import OBJECTS_OF_AN_INSTANCE, BanditVectorEnv, Mask, entry_point
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel, row
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints


class ContextBatch(NamedTuple):
    """Every field after `source` has a row for each sub-env, or one row that they all share."""

    source: ContextSource
    coming: ComingRound
    truths: Floats
    own_truths: bool
    played: Floats
    streams: Stream
    user_rewards: Floats
    rounds: Ints
    cumulative_regret: Floats

    @kernel
    def _rules(self, i: int) -> ContextRound:
        played = self.played[min(i, len(self.played) - 1)]
        return ContextRound(self.source, row(self.coming, i), played, self.user_rewards[i])

    @long_kernel
    def begin(self, chosen: Ints) -> None:
        for i in chosen:
            self._rules(i).begin(self.truths[i * self.own_truths], row(self.streams, i))

    @long_kernel
    def step(self, arms: Ints, resting: Mask, outcomes: Floats) -> None:
        for i in range(len(arms)):
            if not resting[i]:
                weights, stream = self.truths[i * self.own_truths], row(self.streams, i)
                outcome = self._rules(i).play(weights, stream, arms[i], self.rounds[i])
                outcomes[0, i], outcomes[1, i], outcomes[2, i] = outcome
                self.rounds[i] += 1
                self.cumulative_regret[i] += outcome[1]


class ContextualBanditVectorEnv(BanditVectorEnv):
    def _numbers_held(self, own_instance: bool) -> int:
        _, context, means, scratch = self._env.rules.coming
        own = (OBJECTS_OF_AN_INSTANCE + 2 * self._env.instance.reward.size) * own_instance
        return int(
            5 * context.size + (200 if self.render_mode else 8) * means.size + scratch.size + own
        )

    def _new_batch(self, *rows: Any) -> ContextBatch:
        source, coming, *_ = self._env.rules
        return ContextBatch(
            source, ComingRound.blank(self.problem, len(coming.scratch), self.num_envs), *rows
        )

    def _checked(self, actions: Any) -> Ints:
        arms = checks.numbers("actions", actions, (self.num_envs,))
        # A sub-env that resets now ignores its action.
        arms = np.where(self._over, 0, arms)
        for i in np.flatnonzero(arms != arms.round().clip(0, self.problem.n_arms - 1)):
            self._env.problem.action_set.checked(f"the action of sub-env {i}", actions[i])
        return arms.astype(np.int64)

    def _begin_episodes(self, chosen: Mask, instance: Any = None) -> None:
        super()._begin_episodes(chosen, instance)
        self._batch.begin(np.flatnonzero(chosen))

    def _observe(self) -> Any:
        batch = self._batch
        last = batch.user_rewards, batch.played[:, 0], batch.rounds
        return self._env.observer.observe(*last, batch.coming.context)


def __getattr__(name: str) -> Any:
    return entry_point(ContextualBanditVectorEnv, name)
