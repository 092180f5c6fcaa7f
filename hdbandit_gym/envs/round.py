"""One round of a synthetic bandit. The step loop, the compiled loop and vector envs all call it."""

import math
from functools import partial
from typing import Any, NamedTuple

from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, row
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.kernels.callbacks import Callback, call
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.rewards import Reward
from hdbandit_gym.support.arrays import Floats

NOISES = ("gaussian", "uniform", "bernoulli")
_GAUSSIAN, _UNIFORM = NOISES.index("gaussian"), NOISES.index("uniform")


class Noise(NamedTuple):
    kind: int  # an index into NOISES
    std: float

    @kernel
    def around(self, mean: float, stream: Stream) -> float:
        if self.kind == _GAUSSIAN:
            return mean + self.std * stream.normal()
        if self.kind == _UNIFORM:
            return mean + self.std * math.sqrt(3) * (2 * stream.uniform() - 1)
        return 1.0 if stream.uniform() < mean else 0.0


class Guard(NamedTuple):
    """Stops a round that beats an optimum which a user has stated."""

    slack: float
    complain: Callback

    @classmethod
    def of(cls, source: str, slack: float) -> "Guard":
        return cls(slack, Callback(partial(_complain, source), 0))


def _complain(source: str, action: Floats) -> None:
    raise ValueError(
        f"{source} is not the maximizer, so regret would be wrong: "
        f"the action {checks.brief(action.tolist())} earns more"
    )


@kernel
def _check(guard: Guard | None, regret: float, played: Floats) -> None:
    if guard is not None:  # As an argument, None is known when this compiles.  # noqa: SIM102
        if regret < -guard.slack:
            call(guard.complain, played, played[:0])


class Round(NamedTuple):
    """The rules of a round, and what the last one left behind."""

    geometry: Geometry
    noise: Noise
    guard: Guard | None
    played: Floats  # the action after projection
    user_rewards: Floats

    @kernel
    def step(
        self, truth: Any, stream: Stream, action: Floats, t: int
    ) -> tuple[float, float, float]:
        """Play round t, and return the reward, the regret and the projection distance.

        Where the action has a row for each user, `truth` is a stack of their rewards, and the
        reward and the regret are means over the users.
        """
        if action.ndim == 1:
            reward, regret, moved = self._pull(truth, stream, action, self.played, t)
            self.user_rewards[0] = reward
            return reward, regret, math.sqrt(moved)
        reward = regret = moved = 0.0
        for user in range(len(action)):
            outcome = self._pull(row(truth, user), stream, action[user], self.played[user], t)
            self.user_rewards[user] = outcome[0]
            reward, regret, moved = reward + outcome[0], regret + outcome[1], moved + outcome[2]
        return reward / len(action), regret / len(action), math.sqrt(moved)

    @kernel
    def _pull(
        self, truth: Reward, stream: Stream, action: Floats, played: Floats, t: int
    ) -> tuple[float, float, float]:
        self.geometry.project(action, played)
        mean = truth.mean(played, t)
        regret = truth.best(t) - mean
        _check(self.guard, regret, played)
        return self.noise.around(mean, stream), regret, squared_distance(action, played)
