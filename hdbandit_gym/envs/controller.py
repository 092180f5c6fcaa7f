"""HDBandit-Controller-v0: the weights of a linear controller for a Gymnasium task."""

from typing import Unpack

import numpy as np

from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.black_box import TrialEnv
from hdbandit_gym.rewards.controller import Controller


class ControllerEnv(TrialEnv):
    """Choose the weights of a controller for a Gymnasium task, and get one episode's return.

    This is policy search as a bandit. An action is a whole policy for a control task, such as
    swinging up a pendulum, and a round plays one episode of the task with it. The policy is linear:
    it multiplies the task's observation by a matrix W. MuJoCo's tasks need the `mujoco` extra.

    ## Action Space

    A `Box` of shape `(d,)`, from 0 to 1. An action x outside it is clipped. It gives the weights
    W = `gain`·(2x − 1), row by row, with a row for each entry of the task's action.

    | `task` | d |
    |---|---|
    | `"Pendulum-v1"` | 3, or 9 with `degree=2` |
    | `"Swimmer-v5"` | 16 |
    | `"Hopper-v5"` | 33 |

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    A round plays one episode of the task with the action W·obs, clipped to the task's action space,
    and pays the sum of its rewards. The optimum is unknown, so `info` has no regret. Compare
    rewards with those of the default.

    ## Starting State

    `reset(seed=...)` fixes the task's episodes, of which each round plays a new one.
    `problem.default`, where agents start, is the center of the cube, which is W = 0.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    task : str, default "Pendulum-v1"
        The ID of any Gymnasium environment whose spaces are both a `Box`, with real-valued actions.
    steps : int, optional
        The number of steps in an episode of the task, unless it terminates before. By default it is
        100, or the task's own limit if that is lower.
    gain : float, default 1.0
        The largest size of a weight.
    degree : {1, 2}, default 1
        With 2, the products obsᵢ·obsⱼ for i ≤ j are appended to the observation that W multiplies.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : TrialInstance
        `mean_reward(x)` scores any action on eight episodes that `instance_seed` fixes: repeatably,
        at the cost of eight rounds, and with the error of so small a sample. `optimal_action` and
        `optimal_value` are None.
    controller : Controller
        Plays the task. `controller.weights(x)` is W.

    Notes
    -----
    MuJoCo's warnings go to the logger `mujoco`.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import numpy as np
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-Controller-v0", task="Pendulum-v1", steps=20, gain=2)
    >>> action = np.array([0.5, 0.0, 0.25])
    >>> env.unwrapped.controller.weights(action).tolist()
    [[0.0, -2.0, -1.0]]
    >>> obs, info = env.reset(seed=0)
    >>> obs, reward, terminated, truncated, info = env.step(action)
    >>> round(reward)
    -19
    """

    distributions = ("mujoco",)

    def __init__(
        self,
        task: str = "Pendulum-v1",
        steps: int | None = None,
        gain: float = 1.0,
        degree: int = 1,
        **common: Unpack[Common],
    ) -> None:
        self.controller = Controller(task, steps=steps, gain=gain, degree=degree)
        zero_weights = np.full(self.controller.d, 0.5)
        super().__init__(self.controller, {"default": zero_weights}, **common)

    def close(self) -> None:
        self.controller.env.close()
