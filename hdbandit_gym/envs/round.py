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

MAX_NOISE_STD = 1e12
NOISES = ("gaussian", "uniform", "bernoulli")
_GAUSSIAN = NOISES.index("gaussian")
_UNIFORM = NOISES.index("uniform")


class Noise(NamedTuple):
    """The law of a reward around its mean.

    Attributes
    ----------
    kind : int
        An index into `NOISES`.
    std : float
        The standard deviation of Gaussian or uniform noise. Bernoulli rewards ignore it.
    """

    kind: int
    std: float

    @kernel
    def around(self, mean: float, stream: Stream) -> float:
        """Draw a reward.

        Parameters
        ----------
        mean : float
            Its expected value.
        stream : Stream
            The source of the noise, which this advances.
        """
        if self.kind == _GAUSSIAN:
            return mean + self.std * stream.normal()
        if self.kind == _UNIFORM:
            half_width = self.std * math.sqrt(3)
            return mean + half_width * (2 * stream.uniform() - 1)
        return 1.0 if stream.uniform() < mean else 0.0


class Guard(NamedTuple):
    """Stops a round that beats an optimum which a user has stated, as regret would be wrong.

    Attributes
    ----------
    slack : float
        By how much rounding may lift a mean reward above the stated optimum.
    raise_error : Callback
        Raises the `ValueError`, given the action. A kernel could not write its message.
    """

    slack: float
    raise_error: Callback

    @classmethod
    def of(cls, source: str, slack: float) -> "Guard":
        """Build the guard of a stated optimum.

        Parameters
        ----------
        source : str
            What the message calls that optimum, such as "best=[0.3]".
        slack : float
            By how much rounding may lift a mean reward above it.
        """
        return cls(slack, Callback(partial(_raise_optimum_beaten, source), size=0))


def _raise_optimum_beaten(source: str, action: Floats) -> None:
    raise ValueError(
        f"{source} is not the maximizer, so regret would be wrong: "
        f"the action {checks.brief(action.tolist())} earns more"
    )


@kernel
def _check_optimum(guard: Guard | None, regret: float, played: Floats) -> None:
    # Numba drops this branch if the guard is None, but only where that is an argument's type.
    if guard is not None:  # noqa: SIM102
        if regret < -guard.slack:
            no_result = played[:0]
            call(guard.raise_error, played, no_result)


class Round(NamedTuple):
    """The rules of a round, and what the last one left behind.

    Attributes
    ----------
    geometry : Geometry
        Projects actions onto the set.
    noise : Noise
        Turns a mean into a reward.
    guard : Guard or None
        Checks the optimum, where a user has stated it.
    played : ndarray of shape (d,) or (users, d)
        The last action, after projection.
    user_rewards : ndarray of shape (users,)
        Each user's last reward.
    """

    geometry: Geometry
    noise: Noise
    guard: Guard | None
    played: Floats
    user_rewards: Floats

    @kernel
    def step(
        self, truth: Any, stream: Stream, action: Floats, t: int
    ) -> tuple[float, float, float]:
        """Play a round. It writes to `played` and `user_rewards`.

        Parameters
        ----------
        truth : Reward
            The mean reward. With many users, it is a `stack` of theirs.
        stream : Stream
            The source of the noise, which this advances.
        action : ndarray of shape (d,) or (users, d)
            The action, before projection.
        t : int
            The round, counted from 0.

        Returns
        -------
        reward, regret : float
            With many users, these are means over them.
        distance : float
            How far the projection moved the whole action.
        """
        if action.ndim == 1:
            reward, regret, squared_move = self._pull(truth, stream, action, self.played, t)
            self.user_rewards[0] = reward
            return reward, regret, math.sqrt(squared_move)

        users = len(action)
        total_reward = 0.0
        total_regret = 0.0
        total_squared_move = 0.0
        for user in range(users):
            reward, regret, squared_move = self._pull(
                row(truth, user), stream, action[user], self.played[user], t
            )
            self.user_rewards[user] = reward
            total_reward += reward
            total_regret += regret
            total_squared_move += squared_move
        return total_reward / users, total_regret / users, math.sqrt(total_squared_move)

    @kernel
    def _pull(
        self, truth: Reward, stream: Stream, action: Floats, played: Floats, t: int
    ) -> tuple[float, float, float]:
        """Project one user's action into `played`. Return the reward, regret and squared move."""
        self.geometry.project(action, played)
        mean = truth.mean(played, t)
        regret = truth.best(t) - mean
        _check_optimum(self.guard, regret, played)
        reward = self.noise.around(mean, stream)
        return reward, regret, squared_distance(action, played)
