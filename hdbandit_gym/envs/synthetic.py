"""The base of environments whose rounds are kernels."""

from typing import Any, Unpack

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.envs.base import BanditEnv, Common
from hdbandit_gym.envs.round import MAX_NOISE_STD, NOISES, Guard, Noise, Round
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound
from hdbandit_gym.rewards import Instance
from hdbandit_gym.support.arrays import Floats


class SyntheticEnv(BanditEnv):
    """An environment whose rounds are kernels, so that `rollout` can play it in a compiled loop.

    A subclass implements `draw_instance`, which returns an `Instance` around a `Reward`. This
    class projects each action, adds the noise, and computes the regret, which is free of noise.

    Parameters
    ----------
    action_set : ActionSet
        The actions.
    facts : dict
        What else agents are told, as keywords of `Problem`. It must have `noise_std`, at most
        10¹², which is the standard deviation of the noise that is added.
    noise : {"gaussian", "uniform", "bernoulli"}, default "gaussian"
        The law of the noise. Bernoulli rewards need a mean in [0, 1].
    **common
        The arguments that all environments share, which `BanditEnv` lists.

    Attributes
    ----------
    rules : Round
        The kernels of a round, which the compiled loop and the vector form call too.
    guard : Guard or None
        Where a user states the optimum, a subclass sets this before it calls `__init__`.

    Examples
    --------
    >>> from hdbandit_gym.action_sets import Sphere
    >>> from hdbandit_gym.envs import SyntheticEnv
    >>> from hdbandit_gym.rewards.linear import LinearInstance
    >>> class PositiveEnv(SyntheticEnv):
    ...     def __init__(self, **common):
    ...         super().__init__(Sphere(3), {"structure": "linear", "noise_std": 0.1}, **common)
    ...
    ...     def draw_instance(self, rng):
    ...         return LinearInstance.on(self.problem.action_set, theta=rng.random(3))
    >>> env = PositiveEnv(horizon=100)
    >>> obs, info = env.reset(seed=0)
    >>> obs, reward, terminated, truncated, info = env.step([1, 1, 1])
    >>> round(info["regret"], 2)
    0.02
    """

    instance: Instance
    guard: Guard | None = None

    def __init__(
        self,
        action_set: ActionSet,
        facts: dict[str, Any],
        noise: str = "gaussian",
        **common: Unpack[Common],
    ) -> None:
        super().__init__(action_set, facts, **common)
        noise_std = checks.real("noise_std", self.problem.noise_std, at_most=MAX_NOISE_STD)
        self.rules = Round(
            geometry=self.problem.action_set.geometry,
            noise=Noise(kind=NOISES.index(noise), std=noise_std),
            guard=self.guard,
            played=self.played,
            user_rewards=self.user_rewards,
        )

    def _begin_episode(self) -> None:
        self._step = Bound(self.rules, "step", self.instance.reward, self.stream)

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        outcome: tuple[float, float, float] = self._step(action, t)
        return outcome
