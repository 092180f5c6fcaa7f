"""What the contextual environments share."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.action_sets import Arms
from hdbandit_gym.envs.base import BanditEnv, Common
from hdbandit_gym.envs.contextual.round import (
    ARM_ROW,
    PLAYED_ROWS,
    ComingRound,
    ContextRound,
    ContextSource,
)
from hdbandit_gym.kernels import Bound
from hdbandit_gym.observations import Observer
from hdbandit_gym.spaces import action_space
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen


@dataclass(frozen=True, eq=False)
class ContextInstance(Frozen):
    """The hidden truth of a contextual environment.

    Attributes
    ----------
    optimal_action, optimal_value : None
        The best arm changes from round to round, so there is no one optimum.
    """

    optimal_action = None
    optimal_value = None

    @property
    def reward(self) -> Floats:
        """The weights that `ContextSource.draw` takes. They are empty unless it needs some."""
        return np.zeros((0, 0))


class ContextualBanditEnv(BanditEnv):
    """The base of environments that show a context, and take the number of an arm.

    The observation is the context of the coming round, and regret is against that round's best
    arm. A subclass passes in its kernels as `source`, and writes `draw_instance`.

    Parameters
    ----------
    arms : Arms
        The action set.
    facts : dict
        The keywords of the `Problem`, among which is `context_shape`.
    source : ContextSource
        Draws each round's context, and pays its reward.
    scratch_size : int
        How many numbers the source needs in `ComingRound.scratch`.
    usual_horizon : int
        The number of rounds in an episode, unless the user gives a `horizon`.
    **common
        The arguments that all environments share, which `BanditEnv` lists.

    Attributes
    ----------
    rules : ContextRound
        The kernels of a round, which the compiled loop and the vector environment call too.
    """

    default_horizon: int | None = None

    def __init__(
        self,
        arms: Arms,
        facts: dict[str, Any],
        source: ContextSource,
        *,
        scratch_size: int,
        usual_horizon: int,
        **common: Unpack[Common],
    ) -> None:
        if common.get("horizon") is None:
            common["horizon"] = usual_horizon
        super().__init__(arms, facts, **common)
        self.rules = ContextRound(
            source=source,
            coming=ComingRound.blank(self.problem, scratch_size),
            played=self.played,
            user_rewards=self.user_rewards,
        )

    def info(self, regret: Any, cumulative: Any, distance: Any) -> dict[str, Any]:
        # An arm is never projected, so there is no distance to report.
        return {"regret": regret, "cumulative_regret": cumulative}

    def _lay_out(self, history: bool) -> None:
        self._arms: Any = self.problem.action_set
        self.observer = Observer(self.problem, history)
        self.action_space = action_space(self.problem)
        self.played = np.zeros((PLAYED_ROWS, self.problem.n_arms))

    def _checked(self, action: Any) -> int:
        arm: int = self._arms.checked("action", action)
        return arm

    def _observe(self, rounds: int) -> NDArray[Any]:
        last_arm = self.played[ARM_ROW]
        return self.observer.observe(self.user_rewards, last_arm, rounds, self.rules.coming.context)

    def _begin_episode(self) -> None:
        self.rules.begin(self.instance.reward, self.stream)
        self._step = Bound(self.rules, "play", self.instance.reward, self.stream)

    def _play(self, action: Any, t: int) -> tuple[float, float, float]:
        outcome: tuple[float, float, float] = self._step(action, t)
        return outcome
