"""HDBandit-Wheel-v0: the wheel of Riquelme, Tucker and Snoek (2018), where greedy play fails."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import Arms
from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.contextual.base import ContextInstance, ContextualBanditEnv
from hdbandit_gym.envs.contextual.round import ComingRound
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import fill
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_N_ARMS = 5  # the safe arm, and one for each quadrant
_SAFE_ARM = 0
_CONTEXT_SHAPE = (2,)

_SAFE_MEAN = 1.2
_USUAL_MEAN = 1.0
_PRIZE_MEAN = 50.0
_NOISE_STD = 0.05
_PRIZE_NOISE_STD = 0.01


class WheelEnv(ContextualBanditEnv):
    """A rare prize that depends on the context, and that an agent finds only by exploring.

    Each round shows a random point of the unit disc, and the agent picks one of five arms. Arm 0
    is safe: it always pays a little more than the others usually do. But when the point lies on
    the rim, beyond the radius `delta`, the arm of its quadrant pays a large prize. An agent that
    settles on arm 0 never sees that. The larger `delta` is, the rarer the prize.

    ## Action Space

    `Discrete(5)`. Anything but the number of an arm is refused.

    | Arm | It wins the prize where the signs of the context are |
    |---|---|
    | 0 | Nowhere |
    | 1 | (+, +) |
    | 2 | (+, −) |
    | 3 | (−, +) |
    | 4 | (−, −) |

    ## Observation Space

    `Box(-1, 1, (2,), float64)`: the context of the coming round, which is uniform in the unit disc.

    ## Rewards

    | Arm | Mean reward | Standard deviation of the Gaussian noise |
    |---|--:|--:|
    | Arm 0 | 1.2 | 0.05 |
    | The arm of the context's quadrant, beyond the radius `delta` | 50 | 0.01 |
    | Any other | 1 | 0.05 |

    `info["regret"]` is the mean of the round's best arm, minus that of the arm played.

    ## Starting State

    `reset` returns the first context. Its seed fixes all contexts, whichever arms are played.

    ## Episode End

    The episode is truncated after `horizon` rounds, by default 2,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    delta : float, default 0.95
        The radius beyond which there is a prize, at least 0 and below 1. A share of 1 − `delta`²
        of the rounds have one.
    **common
        The arguments that all environments share, which `BanditEnv` lists. There is only one
        instance, so `resample_instance` is refused.

    Attributes
    ----------
    instance.delta : float
        The radius beyond which there is a prize.
    instance.mean_rewards : callable
        `mean_rewards(context)` returns each arm's mean reward in a context.

    References
    ----------
    Riquelme, Tucker and Snoek, Deep Bayesian Bandits Showdown, ICLR 2018.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-Wheel-v0", delta=0.5)
    >>> instance = env.unwrapped.instance
    >>> instance.mean_rewards([0.1, 0.1]).tolist()
    [1.2, 1.0, 1.0, 1.0, 1.0]
    >>> instance.mean_rewards([0.6, -0.6]).tolist()
    [1.2, 1.0, 50.0, 1.0, 1.0]
    >>> context, info = env.reset(seed=0)
    >>> context, reward, terminated, truncated, info = env.step(0)
    >>> round(reward)
    1
    """

    default_horizon: int = 2000

    has_one_instance = True

    def __init__(self, delta: float = 0.95, **common: Unpack[Common]) -> None:
        self._delta = checks.real("delta", delta, at_least=0, below=1)
        facts = {"context_shape": _CONTEXT_SHAPE, "context_range": (-1, 1), "noise_std": _NOISE_STD}
        super().__init__(
            Arms(_N_ARMS),
            facts,
            WheelSource(self._delta),
            scratch_size=0,
            usual_horizon=self.default_horizon,
            **common,
        )

    def draw_instance(self, rng: np.random.Generator) -> "WheelInstance":
        return WheelInstance(self._delta)


@dataclass(frozen=True, eq=False)
class WheelInstance(ContextInstance):
    """The hidden truth of the wheel.

    Attributes
    ----------
    delta : float
        The radius beyond which there is a prize.
    """

    delta: float

    def mean_rewards(self, context: ArrayLike) -> Floats:
        """Return each arm's mean reward in a context.

        Parameters
        ----------
        context : array_like of shape (2,)
            A point of the plane.
        """
        point = checks.array("context", context, _CONTEXT_SHAPE)
        means = np.empty(_N_ARMS)
        _fill_means(means, point, self.delta)
        return means


class WheelSource(NamedTuple):
    """The wheel's `ContextSource`.

    Attributes
    ----------
    delta : float
        The radius beyond which there is a prize.
    """

    delta: float

    @kernel
    def draw(self, weights: Floats, coming: ComingRound, t: int) -> None:
        radius = math.sqrt(coming.stream.uniform())  # The root makes the point uniform by area.
        angle = 2 * math.pi * coming.stream.uniform()
        point = coming.context[0]
        point[0] = radius * math.cos(angle)
        point[1] = radius * math.sin(angle)
        _fill_means(coming.means, point, self.delta)

    @kernel
    def pay(self, mean: float, stream: Stream) -> float:
        noise_std = _PRIZE_NOISE_STD if mean == _PRIZE_MEAN else _NOISE_STD
        return mean + noise_std * stream.normal()


@kernel
def _fill_means(means: Floats, point: Floats, delta: float) -> None:
    """Write each arm's mean reward at a point to `means`."""
    fill(means, _USUAL_MEAN)
    means[_SAFE_ARM] = _SAFE_MEAN
    if math.hypot(point[0], point[1]) > delta:
        means[_arm_of_quadrant(point[0], point[1])] = _PRIZE_MEAN


@kernel
def _arm_of_quadrant(x: float, y: float) -> int:
    if x < 0:
        return 4 if y < 0 else 3
    return 2 if y < 0 else 1
