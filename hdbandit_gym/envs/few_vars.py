"""HDBandit-FewVars-v0: a reward that depends on few of an action's coordinates."""

import math
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import Common, refuse_resampling
from hdbandit_gym.envs.round import NOISES, Guard
from hdbandit_gym.envs.synthetic import SyntheticEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.generators import Generators, Rng
from hdbandit_gym.rewards.few_variables import (
    FAMILIES,
    FewVariables,
    FewVarsInstance,
    draw_reward,
    fixed_family,
    optimal_action,
)
from hdbandit_gym.rewards.own import UNLIMITED, Function, own_reward
from hdbandit_gym.support.arrays import Floats

_DEFAULT_K = 2
_DEFAULT_ALPHA = 1.0
_DEFAULT_NOISE_STD = 0.1
_BERNOULLI_STD = 0.5  # the sub-Gaussian scale of any reward that is 0 or 1
_UNIT_RANGE = (0.0, 1.0)


class FewVarsEnv(SyntheticEnv):
    """Actions in [0, 1]ᵈ, and a reward that depends on k hidden coordinates.

    Think of a system with d settings, of which only k make a difference, and nobody knows which.
    In each round the agent chooses all d settings, and gets a noisy measure of how good they were.
    A good agent pays for the k settings that matter, and hardly at all for the others.

    ## Action Space

    A `Box` of shape `(d,)`, from 0 to 1. An action outside it is clipped.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The mean reward is a function of u = `x[instance.active]`, the k coordinates that matter, and
    noise is added to it. Each built-in function lies in [0, 1] and reaches 1. Its center c is
    drawn uniformly from [0.2, 0.8]ᵏ. `info["regret"]` is the best mean reward minus the action's.

    | `reward` | Mean reward | k |
    |---|---|---|
    | `"cone"` | 1 − (‖u − c‖/√k)^α, a single peak | any |
    | `"bumps"` | The largest of three Gaussian bumps, of heights 1, 0.8 and 0.7 | any |
    | `"interaction"` | ½ + ½ ∏ cos 2π(uᵢ − cᵢ) | any |
    | `"branin"` | 1 − (Branin − its minimum) / its range, on [−5, 10] × [0, 15] | 2 |
    | `"hartmann6"` | Hartmann-6, divided by its extreme value | 6 |
    | `"levy"` | 1 − Levy / its envelope, on a box of side 20, with the optimum at c | any |
    | `"ackley"` | 1 − Ackley / 22.35, on a box of side 65.536, with the optimum at c | any |
    | `"garland"` | u(1 − u)(4 − √abs(sin 60u)), divided by its maximum | 1 |

    ### Your own reward

    `reward` may be any Python function of u, with its maximizer in [0, 1]ᵏ as `best`. Each
    instance hides it in other coordinates. It must be free of noise, which the environment adds.
    Its values may have any size, but must lie in [0, 1] for Bernoulli rewards. A round that earns
    more than `best` does, beyond rounding, raises a `ValueError`. In a suite file, write
    `args = { reward = "my_module:needle", best = [0.3, 0.7] }`.

    ## Starting State

    `instance_seed` fixes the function and its coordinates. `reset(seed=...)` fixes only the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    d : int, default 20
        The number of an action's coordinates, at most 1,000,000.
    k : int, optional
        How many of them matter. It is 2 (or 1 if d is), unless `reward` or `best` implies it.
    reward : str or callable, default "cone"
        A name from the table, your own function, or the "module:name" of one.
    alpha : float, optional
        The Hölder exponent that agents are told, in (0, 1]. It is 1 by default. The smaller it is,
        the sharper the tip of "cone". The other built-in rewards fix it: "garland" at ½, and the
        rest at 1.
    noise : {"gaussian", "uniform", "bernoulli"}, default "gaussian"
        The law of the noise. A Bernoulli reward is 1 with a chance of its mean, and otherwise 0.
    noise_std : float, optional
        The standard deviation of Gaussian or uniform noise, by default 0.1. Bernoulli rewards fix
        it at 0.5.
    best : array_like of shape (k,), optional
        The maximizer of your own `reward`, which needs it.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : FewVarsInstance
        The hidden truth. `active` lists the coordinates that matter, in ascending order. It also
        has `optimal_action`, `optimal_value` and `mean_reward(x)`.

    Notes
    -----
    - "cone" is α-Hölder with the constant k^(−α/2).
    - The bumps are exp(−‖u − c₁‖²/0.045), 0.8·exp(−‖u − c₂‖²/0.08) and 0.7·exp(−‖u − c₃‖²/0.08).
      Their centers are at least 0.35 apart, or 0.2 for k = 1.
    - With "interaction" and k > 1, no coordinate has an effect on average.
    - The optima of Levy's and Ackley's functions are moved because their usual ones lie where
      grids and untrained policies start.

    References
    ----------
    Tyagi, Stich and Gärtner, On Two Continuum Armed Bandit Problems in High Dimensions, Theory of
    Computing Systems 58, 2016, section 2.1.

    Examples
    --------
    Only the active coordinates need to be right:

    >>> import gymnasium as gym
    >>> import numpy as np
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-FewVars-v0", d=20, k=2)
    >>> obs, info = env.reset(seed=0)
    >>> instance = env.unwrapped.instance
    >>> instance.active.tolist()
    [10, 15]
    >>> action = np.zeros(20)
    >>> action[instance.active] = instance.optimal_action[instance.active]
    >>> obs, reward, terminated, truncated, info = env.step(action)
    >>> info["regret"]
    0.0

    Your own reward, hidden in 50 coordinates:

    >>> def needle(u):
    ...     return np.exp(-20 * np.sum((u - [0.3, 0.7]) ** 2))
    >>> env = gym.make("HDBandit-FewVars-v0", d=50, reward=needle, best=[0.3, 0.7])
    >>> round(env.unwrapped.instance.mean_reward(np.full(50, 0.5)), 2)
    0.2
    """

    instance: FewVarsInstance

    def __init__(
        self,
        d: int = 20,
        k: int | None = None,
        reward: str | Function = "cone",
        alpha: float | None = None,
        noise: str = "gaussian",
        noise_std: float | None = None,
        best: ArrayLike | None = None,
        **common: Unpack[Common],
    ) -> None:
        cube = Cube(d)
        limits = _UNIT_RANGE if noise == "bernoulli" else UNLIMITED
        own = own_reward(reward, best=best, k=k, domain=Cube, limits=limits)
        if own is None:
            family = FAMILIES[checks.choice("reward", reward, FAMILIES)]
            source = f"{reward=}"  # what a message blames for a conflict
        else:
            family = fixed_family(own.shape, own.best, alpha=None, peak=own.peak)
            source = "best"
            self.guard = Guard.of(f"best={own.best.tolist()}", own.slack)
        self._family = family

        if family.k is not None:
            k = checks.implied("k", k, family.k, source)
            checks.integer(f"d, with {source},", d, low=family.k)
        elif k is None:
            k = min(_DEFAULT_K, cube.d)
        if family.k == cube.d:  # Such a shape is fixed, and its coordinates leave no choice.
            refuse_resampling(common, f"{source} and d={k}")
        if family.alpha is not None:
            alpha = checks.implied("alpha", alpha, family.alpha, source)
        elif alpha is None:
            alpha = _DEFAULT_ALPHA

        noise_std = _checked_noise_std(noise, noise_std)
        facts = {
            "structure": "few_variables",
            "k": k,
            "alpha": alpha,
            "noise_std": noise_std,
            "reward_range": _reward_range(noise, noise_std, is_built_in=own is None),
        }
        super().__init__(cube, facts, noise, **common)

    def draw_instance(self, rng: np.random.Generator) -> FewVarsInstance:
        reward, optimum = self._draw(rng)
        return FewVarsInstance.of(reward, optimum, self.problem.d)

    def draw_truths(self, rngs: Generators) -> tuple[Any, Any]:
        rewards, optima = self._draw(rngs)
        return rewards, optimal_action(rewards, optima, self.problem.d)

    def _draw(self, rng: Rng) -> tuple[FewVariables, Floats]:
        problem = self.problem
        assert problem.k is not None
        assert problem.alpha is not None
        return draw_reward(rng, self._family, d=problem.d, k=problem.k, alpha=problem.alpha)


def _checked_noise_std(noise: str, noise_std: float | None) -> float:
    if checks.choice("noise", noise, NOISES) == "bernoulli":
        noise_std = checks.implied("noise_std", noise_std, _BERNOULLI_STD, "noise='bernoulli'")
    elif noise_std is None:
        noise_std = _DEFAULT_NOISE_STD
    return checks.real("noise_std", noise_std, at_least=0)


def _reward_range(noise: str, noise_std: float, is_built_in: bool) -> tuple[float, float] | None:
    """Return limits on every reward, noise included, or None if there are none."""
    if noise == "bernoulli":
        return _UNIT_RANGE
    if not is_built_in:
        return None
    if noise_std == 0:
        return _UNIT_RANGE
    if noise == "uniform":
        half_width = math.sqrt(3) * noise_std
        return -half_width, 1 + half_width
    return None
