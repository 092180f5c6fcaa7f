"""HDBandit-FewVarsAdversarial-v0 and HDBandit-FewVarsSwitching-v0: rewards that change."""

from typing import Any, Unpack

import numpy as np

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.synthetic import SyntheticEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.generators import Generators, as_generators
from hdbandit_gym.kernels.stacks import taken
from hdbandit_gym.rewards.adversarial import (
    MAX_STAGES,
    SCHEDULES,
    AdversarialInstance,
    Adversary,
)
from hdbandit_gym.rewards.adversary_plans import boundaries, draw_adversaries
from hdbandit_gym.support.arrays import Floats

_MAX_HARDNESS = 100_000


class FewVarsSwitchingEnv(SyntheticEnv):
    """An adversary changes the reward over time, and also which k coordinates it depends on.

    Only k of an action's d coordinates matter in any round, but the best values of those move, and
    now and then other coordinates take their place. The adversary is oblivious: it plans all this
    before play begins. `HDBandit-FewVarsAdversarial-v0` is the same without the switches.

    ## Action Space

    A `Box` of shape `(d,)`, from 0 to 1. An action outside it is clipped.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The horizon is split into `hardness` equal stretches, each with another tuple of k active
    coordinates. Tuples overlap, and those of the second half reuse coordinates of the first.

    Each active coordinate i has a peak at cᵢ(t) in round t. The reward is the mean over those
    coordinates of tent(xᵢ − cᵢ(t)), where tent(z) = max(0, 1 − |2z|^α). It lies in [0, 1], and has
    no noise. Each peak travels from a start to an end, which are at least ½ apart.

    - `"drift"`: the peak moves there in 64 stages, and slows down as it goes.
    - `"trap"`: the peak stays at its start for half the horizon, while a second one of height 0.6
      stands at the end. From then on, the start pays nothing and the end pays 1.

    `info["regret"]` is against the best fixed action over the whole horizon. It can be negative,
    since an agent may follow the changes.

    ## Starting State

    `instance_seed` fixes the tuples and the peaks' paths. Each reset starts the same plan afresh,
    and as there is no noise, its seed makes no difference.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.
    The adversary's plan is stretched over that horizon.

    Parameters
    ----------
    d : int, default 20
        The number of an action's coordinates, at most 1,000,000.
    k : int, default 2
        How many of them matter in a round.
    alpha : float, default 1.0
        The Hölder exponent α, in (0, 1]. The smaller it is, the sharper the peaks.
    adversary : {"drift", "trap"}, default "drift"
        How the peaks move.
    hardness : int, default 5
        The number of stretches, which is one more than the number of switches. It is at most the
        horizon, and at most 100,000. With d = 1 it must be 1.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : AdversarialInstance
        The hidden truth. `tuples` has a row of active coordinates for each stretch, and `starts`
        the first round of each. `active_at(t)` gives those of round t, and `active` all that are
        ever active. `optimal_action` is the best fixed action, and `optimal_value` its mean reward
        per round. `mean_reward(x, t)` is the reward of round t, counted from 0.

    Notes
    -----
    - The best fixed action is exact. The total reward is a sum over the coordinates, and each term
      is largest at one of its peak's positions.
    - The reward is α-Hölder with the constant 2^α·k^(−α/2).
    - In a picture, the star is the best fixed action, and the shading is the last round's reward.

    References
    ----------
    Tyagi, Stich and Gärtner, On Two Continuum Armed Bandit Problems in High Dimensions, Theory of
    Computing Systems 58, 2016, section 2.1.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-FewVarsSwitching-v0", d=10, hardness=4, horizon=1000)
    >>> instance = env.unwrapped.instance
    >>> instance.starts.tolist()
    [0, 250, 500, 750]
    >>> instance.tuples.tolist()
    [[3, 4], [5, 9], [4, 5], [9, 5]]
    """

    instance: AdversarialInstance

    def __init__(
        self,
        d: int = 20,
        k: int = 2,
        alpha: float = 1.0,
        adversary: str = "drift",
        hardness: int = 5,
        **common: Unpack[Common],
    ) -> None:
        cube = Cube(d)
        self._adversary = checks.choice("adversary", adversary, SCHEDULES)
        self._k = checks.integer("k", k, high=cube.d)
        self._alpha = checks.real("alpha", alpha, above=0, at_most=1)
        self._hardness = checks.integer("hardness", hardness, high=_MAX_HARDNESS)
        if cube.d == 1 and self._hardness > 1:
            raise ValueError(f"hardness must be 1 with d=1, which has one tuple, got {hardness}")
        # To find the optimum, the rounds of each stage are counted for each entry of each tuple.
        entries = MAX_STAGES * self._hardness * self._k
        checks.size(f"hardness={hardness} with k={k}", entries, "lower either")
        facts = {
            "structure": "few_variables",
            "k": self._k,
            "alpha": self._alpha,
            "noise_std": 0.0,
            "reward_range": (0.0, 1.0),
            "adversarial": True,
            "hardness": self._hardness,
        }
        super().__init__(cube, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> AdversarialInstance:
        with as_generators(rng) as rngs:
            adversaries, optimal_values = self._draw(rngs)
        adversary = taken(adversaries, 0)
        return AdversarialInstance(
            reward=adversary,
            optimal_action=adversary.optimal_action,
            optimal_value=float(optimal_values[0]),
            tuples=adversary.tuples,
            starts=boundaries(self._hardness, self.horizon)[:-1],
        )

    def draw_truths(self, rngs: Generators) -> tuple[Any, Any]:
        adversaries, _ = self._draw(rngs)
        return adversaries, adversaries.optimal_action

    def _draw(self, rngs: Generators) -> tuple[Adversary, Floats]:
        return draw_adversaries(
            rngs,
            schedule=SCHEDULES[self._adversary],
            d=self.problem.d,
            k=self._k,
            alpha=self._alpha,
            hardness=self._hardness,
            horizon=self.horizon,
        )


class FewVarsAdversarialEnv(FewVarsSwitchingEnv):
    """An adversary changes the reward over time, on k coordinates that stay the same.

    Only k of an action's d coordinates matter, but their best values move as the episode goes on,
    so what an agent has learnt goes stale. The adversary is oblivious: it plans every round's
    reward before play begins.

    ## Action Space

    A `Box` of shape `(d,)`, from 0 to 1. An action outside it is clipped.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    Each active coordinate i has a peak at cᵢ(t) in round t. The reward is the mean over those
    coordinates of tent(xᵢ − cᵢ(t)), where tent(z) = max(0, 1 − |2z|^α). It lies in [0, 1], and has
    no noise. Each peak travels from a start to an end, which are at least ½ apart.

    - `"drift"`: the peak moves there in 64 stages, and slows down as it goes.
    - `"trap"`: the peak stays at its start for half the horizon, while a second one of height 0.6
      stands at the end. From then on, the start pays nothing and the end pays 1.

    `info["regret"]` is against the best fixed action over the whole horizon. It can be negative,
    since an agent may follow the changes.

    ## Starting State

    `instance_seed` fixes the active coordinates and the peaks' paths. Each reset starts the same
    plan afresh, and as there is no noise, its seed makes no difference.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.
    The adversary's plan is stretched over that horizon.

    Parameters
    ----------
    d : int, default 20
        The number of an action's coordinates, at most 1,000,000.
    k : int, default 2
        How many of them matter.
    alpha : float, default 1.0
        The Hölder exponent α, in (0, 1]. The smaller it is, the sharper the peaks.
    adversary : {"drift", "trap"}, default "drift"
        How the peaks move.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : AdversarialInstance
        The hidden truth. `active` lists the coordinates that matter. `optimal_action` is the best
        fixed action, and `optimal_value` its mean reward per round. `mean_reward(x, t)` is the
        reward of round t, counted from 0.

    Notes
    -----
    - The best fixed action is exact. The total reward is a sum over the coordinates, and each term
      is largest at one of its peak's positions.
    - The reward is α-Hölder with the constant 2^α·k^(−α/2).
    - In a picture, the star is the best fixed action, and the shading is the last round's reward.

    References
    ----------
    Tyagi, Stich and Gärtner, On Two Continuum Armed Bandit Problems in High Dimensions, Theory of
    Computing Systems 58, 2016, section 2.1.

    Examples
    --------
    Against the trap, the best fixed action earns 0.6 in the first half and 1 in the second:

    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-FewVarsAdversarial-v0", adversary="trap", horizon=4)
    >>> obs, info = env.reset(seed=0)
    >>> best = env.unwrapped.instance.optimal_action
    >>> [env.step(best)[1] for _ in range(4)]
    [0.6, 0.6, 1.0, 1.0]
    """

    def __init__(
        self,
        d: int = 20,
        k: int = 2,
        alpha: float = 1.0,
        adversary: str = "drift",
        **common: Unpack[Common],
    ) -> None:
        super().__init__(d=d, k=k, alpha=alpha, adversary=adversary, hardness=1, **common)
