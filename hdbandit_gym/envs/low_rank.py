"""HDBandit-LowRank-v0: a reward that depends on few directions."""

from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import Ball
from hdbandit_gym.envs.base import Common, refuse_resampling
from hdbandit_gym.envs.round import Guard
from hdbandit_gym.envs.synthetic import SyntheticEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.generators import Generators
from hdbandit_gym.kernels.streams import Normals, orthonormal_rows
from hdbandit_gym.rewards.low_rank import (
    SHAPES,
    LowRank,
    LowRankInstance,
    along,
    draw_shape,
    peak_of,
)
from hdbandit_gym.rewards.own import Function, own_reward
from hdbandit_gym.support.arrays import Floats

_DEFAULT_D = 20
_DEFAULT_K = 2
_BRANIN_K = 2
_MAX_NU = 1e6


class LowRankEnv(SyntheticEnv):
    """Actions in the ball of radius 1 + ν, and a reward that depends on k hidden directions.

    Every coordinate of an action may matter, but only through k weighted sums of them: the reward
    is g(Ax), for a hidden k × d matrix A. A good agent finds the subspace that the rows of A span,
    and then searches only there.

    ## Action Space

    The ball ‖x‖ ≤ 1 + ν, in a `Box` of shape `(d,)` from −(1 + ν) to 1 + ν. An action outside the
    ball is scaled down onto it.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The reward is g(u) plus Gaussian noise, for u = `instance.A @ x`. Each built-in g has its
    maximum inside the unit ball. `info["regret"]` is the best mean reward minus the action's.

    | `reward` | g(u) | Centers |
    |---|---|---|
    | `"bump"` | exp(−2‖u − c‖²) | ‖c‖ = 0.5 |
    | `"quadratic"` | 1 − ‖u − c‖² | ‖c‖ = 0.5 |
    | `"decoy"` | exp(−‖u − c₁‖²/0.18) + 0.6·exp(−‖u − c₂‖²/0.18) | ‖c₁‖ = 0.9, ‖c₂‖ = 0.3 |
    | `"saddle"` | exp(−‖u − c‖²/0.32) + exp(−‖u + c‖²/0.32) | ‖c‖ = 0.7 |
    | `"branin"` | 1 − (Branin − its minimum) / its range, with k = 2 | |

    ### Your own reward

    `reward` may be any Python function of u, with its maximizer in the ball ‖u‖ ≤ 1 + ν as `best`.
    It must be free of noise, which the environment adds, and its values may have any size. A round
    that earns more than `best` does, beyond rounding, raises a `ValueError`.

    ## Starting State

    `instance_seed` fixes A and the centers, which point in random directions. `reset(seed=...)`
    fixes only the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    d : int, optional
        The number of an action's coordinates. It is 20, unless `A` implies it. k·d may be up to
        10⁸.
    k : int, optional
        The number of directions that matter. It is 2 (or 1 if d is), unless `A` or `best` implies
        it.
    nu : float, default 0.5
        The margin ν > 0 by which the ball's radius exceeds 1.
    reward : str or callable, default "bump"
        A name from the table, your own function, or the "module:name" of one.
    noise_std : float, default 0.1
        The standard deviation of the noise.
    A : array_like of shape (k, d), optional
        The directions, which must be linearly independent. They are replaced by the nearest matrix
        with orthonormal rows, which spans the same subspace. By default they are random.
    best : array_like of shape (k,), optional
        The maximizer of your own `reward`, which needs it.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : LowRankInstance
        The hidden truth. `A` has the directions as orthonormal rows. `conditioning()` estimates α
        in the paper's equation (11): the smaller it is, the harder the directions are to recover.
        It also has `optimal_action`, `optimal_value` and `mean_reward(x)`.

    Notes
    -----
    - The centers of "decoy" are 120° apart, or opposite for k = 1. Ascent from the origin ends on
      the lower peak.
    - At the origin, "saddle" has a gradient of zero and a Hessian of full rank, as the paper's
      Proposition 3 asks.
    - "branin" has its domain, [−5, 10] × [0, 15], mapped to [−1, 1]².

    References
    ----------
    Tyagi, Stich and Gärtner, On Two Continuum Armed Bandit Problems in High Dimensions, Theory of
    Computing Systems 58, 2016, section 2.2.

    Examples
    --------
    A move across the hidden directions changes nothing:

    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-LowRank-v0", A=[[1, 1, 0]])
    >>> obs, info = env.reset(seed=0)
    >>> action = env.unwrapped.instance.optimal_action + [0.5, -0.5, 0.5]
    >>> obs, reward, terminated, truncated, info = env.step(action)
    >>> round(info["regret"], 6)
    0.0
    """

    instance: LowRankInstance

    def __init__(
        self,
        d: int | None = None,
        k: int | None = None,
        nu: float = 0.5,
        reward: str | Function = "bump",
        noise_std: float = 0.1,
        A: ArrayLike | None = None,
        best: ArrayLike | None = None,
        **common: Unpack[Common],
    ) -> None:
        radius = 1 + checks.real("nu", nu, above=0, at_most=_MAX_NU)
        self._given_directions = None
        if A is not None:
            self._given_directions = _orthonormalized(A)
            rows, columns = self._given_directions.shape
            k = checks.implied("k", k, rows, "A")
            d = checks.implied("d", d, columns, "A")

        self._own = own_reward(reward, best=best, k=k, domain=partial(Ball, radius=radius))
        if self._own is None:
            self._shape_name = checks.choice("reward", reward, SHAPES)
        else:
            k = len(self._own.best)
            self.guard = Guard.of(f"best={self._own.best.tolist()}", self._own.slack)
        if reward == "branin":
            k = checks.implied("k", k, _BRANIN_K, "reward='branin'")
            if A is not None:
                refuse_resampling(common, "reward='branin' and A")

        ball = Ball(_DEFAULT_D if d is None else d, radius)
        if k is None:
            k = min(_DEFAULT_K, ball.d)
        self._k = checks.integer("k", k, high=ball.d)
        checks.size(f"k={self._k} with d={ball.d}", self._k * ball.d, "lower either")
        super().__init__(ball, self._facts(ball.d, noise_std), **common)

    def draw_instance(self, rng: np.random.Generator) -> LowRankInstance:
        directions = self._draw_directions(rng)
        if self._own is not None:
            return LowRankInstance.of(self._own.shape, self._own.best, directions, self._own.peak)
        shape, optimum = draw_shape(rng, self._shape_name, self._k)
        return LowRankInstance.of(shape, optimum, directions, peak_of(self._shape_name, self._k))

    def draw_truths(self, rngs: Generators) -> tuple[Any, Any]:
        if self._own is not None:
            return super().draw_truths(rngs)
        directions = self._draw_directions(rngs)
        shapes, optima = draw_shape(rngs, self._shape_name, self._k)
        rewards = LowRank(
            shape=shapes,
            directions=directions,
            peak=peak_of(self._shape_name, self._k),
            scratch=np.empty(self._k),
        )
        return rewards, along(directions, optima)

    def _facts(self, d: int, noise_std: float) -> dict[str, Any]:
        return {"structure": "low_rank", "k": self._k, "alpha": 1.0, "noise_std": noise_std}

    def _draw_directions(self, rng: Normals) -> Floats:
        if self._given_directions is not None:
            return self._given_directions
        return orthonormal_rows(rng, self._k, self.problem.d)


def _orthonormalized(given: ArrayLike) -> Floats:
    """Return the nearest matrix with orthonormal rows, by setting each singular value to 1."""
    matrix = checks.array("A", given, (None, None))
    rank = np.linalg.matrix_rank(matrix)
    if rank < len(matrix):
        raise ValueError(f"A must have full row rank, got shape {matrix.shape} and rank {rank}")
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return np.array(left @ right)
