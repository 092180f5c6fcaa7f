"""What the contextual environments share."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.action_sets import Arms
from hdbandit_gym.envs.base import BanditEnv, Common
from hdbandit_gym.envs.contextual.round import ComingRound, ContextRound, ContextSource
from hdbandit_gym.kernels import Bound
from hdbandit_gym.observations import Observer
from hdbandit_gym.spaces import action_space
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen


@dataclass(frozen=True, eq=False)
class ContextInstance(Frozen):
    """What a contextual environment hides. Its best arm changes from round to round."""

    optimal_action = optimal_value = None

    @property
    def reward(self) -> Floats:
        """The weights that the environment's `ContextSource` takes."""
        return np.zeros((0, 0))


class ContextualBanditEnv(BanditEnv):
    """The observation is the context of the coming round, and regret is against its best arm."""

    default_horizon: int | None = None

    def __init__(
        self,
        arms: Arms,
        facts: dict[str, Any],
        source: ContextSource,
        scratch: int,
        usual_horizon: int,
        /,
        **common: Unpack[Common],
    ) -> None:
        self._arms = arms
        if common.get("horizon") is None:
            common["horizon"] = usual_horizon
        super().__init__(arms, facts, **common)
        coming = ComingRound.blank(self.problem, scratch)
        self.rules = ContextRound(source, coming, self.played, self.user_rewards)

    def info(self, regret: Any, cumulative: Any, distance: Any) -> dict[str, Any]:
        return {"regret": regret, "cumulative_regret": cumulative}

    def _lay_out(self, history: bool) -> None:
        self.observer = Observer(self.problem, history)
        self.action_space = action_space(self.problem)
        self.played = np.zeros((3, self._arms.n))

    def _checked(self, action: Any) -> int:
        return self._arms.checked("action", action)

    def _observe(self, rounds: int) -> NDArray[Any]:
        last = self.user_rewards, self.played[0], rounds
        obs: Floats = self.observer.observe(*last, self.rules.coming.context)
        return obs

    def _begin_episode(self) -> None:
        self.rules.begin(self.instance.reward, self.stream)
        self._step = Bound(self.rules, "play", self.instance.reward, self.stream)

    def _play(self, action: Any, t: int) -> tuple[float, float, float]:
        outcome: tuple[float, float, float] = self._step(action, t)
        return outcome
