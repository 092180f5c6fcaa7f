"""HDBandit-LowRankSwitching-v0: a reward of few directions, which change without warning."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.envs.base import BanditEnv, Common
from hdbandit_gym.envs.low_rank import LowRankEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.generators import Generators
from hdbandit_gym.kernels.stacks import put, repeated
from hdbandit_gym.rewards.moving_subspace import MovingSubspaceInstance
from hdbandit_gym.rewards.own import Function
from hdbandit_gym.support.arrays import Floats, Ints

_MAX_HARDNESS = 1_000


class LowRankSwitchingEnv(LowRankEnv):
    """The reward depends on k hidden directions, and now and then others take their place.

    It is `HDBandit-LowRank-v0` with a new instance for each stretch of rounds. Nothing announces a
    switch, so a good agent notices from its rewards that what it has learnt is out of date.

    ## Action Space

    The ball ‖x‖ ≤ 1 + ν, in a `Box` of shape `(d,)` from −(1 + ν) to 1 + ν. An action outside the
    ball is scaled down onto it.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The horizon is split into `hardness` equal stretches. In each, the reward is g(Ax) plus Gaussian
    noise, with a new matrix A and a new place for the peak of g. The functions g are those of
    `HDBandit-LowRank-v0`. `info["regret"]` is against each round's own best action, so it is never
    negative.

    ## Starting State

    `instance_seed` fixes all the stretches. The first is LowRank's instance of that seed.
    `reset(seed=...)` fixes only the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    d : int, optional
        The number of an action's coordinates, by default 20. `hardness`·k·d may be up to 10⁸.
    k : int, optional
        The number of directions that matter. It is 2 (or 1 if d is), unless `best` implies it.
    nu : float, default 0.5
        The margin ν > 0 by which the ball's radius exceeds 1.
    reward : str or callable, default "bump"
        The function g, as for `HDBandit-LowRank-v0`.
    noise_std : float, default 0.1
        The standard deviation of the noise.
    best : array_like of shape (k,), optional
        The maximizer of your own `reward`, which needs it.
    hardness : int, default 5
        The number of stretches, which is one more than the number of switches. It is at most the
        horizon, and at most 1,000.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : MovingSubspaceInstance
        The hidden truth. `at(t)` gives that of round t, with its `A` and `optimal_action`, and
        `starts` has the first round of each stretch. `mean_reward(x, t)` is the reward of round t.

    References
    ----------
    Tyagi, Stich and Gärtner, On Two Continuum Armed Bandit Problems in High Dimensions, Theory of
    Computing Systems 58, 2016, section 5, which leaves this case open.

    Examples
    --------
    The first stretch's best action is of no use in the second:

    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-LowRankSwitching-v0", hardness=2, horizon=4)
    >>> obs, info = env.reset(seed=0)
    >>> best = env.unwrapped.instance.at(0).optimal_action
    >>> [env.step(best)[4]["regret"] > 0.1 for _ in range(4)]
    [False, False, True, True]
    """

    instance: Any
    optimum_moves = True

    def __init__(
        self,
        d: int | None = None,
        k: int | None = None,
        nu: float = 0.5,
        reward: str | Function = "bump",
        noise_std: float = 0.1,
        best: ArrayLike | None = None,
        hardness: int = 5,
        **common: Unpack[Common],
    ) -> None:
        self._hardness = checks.integer("hardness", hardness, high=_MAX_HARDNESS)
        super().__init__(d, k, nu, reward, noise_std, None, best, **common)

    def draw_instance(self, rng: np.random.Generator) -> Any:
        draw_stretch = super().draw_instance
        stretches = [draw_stretch(rng) for _ in range(self._hardness)]
        return MovingSubspaceInstance.of(stretches, self.horizon)

    def draw_truths(self, rngs: Generators) -> tuple[Any, Any]:
        if self._own is not None:
            return BanditEnv.draw_truths(self, rngs)
        rewards = repeated(self.instance.reward, len(rngs.spares))
        for i in range(self._hardness):
            stretches, optima = super().draw_truths(rngs)
            put(rewards.stretches, np.s_[:, i], stretches)
            rewards.optima[:, i] = optima
        return rewards, rewards.optima[:, 0]

    def optimal_actions_in(self, rewards: Any, rows: Ints, rounds: Ints) -> Floats:
        stretches = np.minimum(rounds, self.horizon - 1) * self._hardness // self.horizon
        optima: Floats = rewards.optima[rows, stretches]
        return optima

    def _facts(self, d: int, noise_std: float) -> dict[str, Any]:
        entries = self._hardness * self._k * d
        checks.size(f"hardness={self._hardness} with k={self._k} and d={d}", entries, "lower one")
        return super()._facts(d, noise_std) | {"hardness": self._hardness}
