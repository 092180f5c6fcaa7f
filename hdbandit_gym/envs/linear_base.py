"""What the linear environments share: the parameter θ, its checks, and how it is drawn."""

import math
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.action_sets.own import OwnSet
from hdbandit_gym.envs.base import Common, action_set_rng, refuse_resampling
from hdbandit_gym.envs.round import Guard
from hdbandit_gym.envs.synthetic import SyntheticEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.generators import Generators, Rng
from hdbandit_gym.kernels.streams import unit_vectors
from hdbandit_gym.rewards.linear import LinearInstance, linear_truths
from hdbandit_gym.support.arrays import Floats

SetBuilder = Callable[[np.random.Generator, int], ActionSet]
"""Takes a generator and d, and returns an action set."""

_DEFAULT_D = 5
_DEFAULT_NORM = 1.0
_MAX_NORM = 1e12
_NORM_TOLERANCE = 1e-12  # the share by which rounding may lift ‖θ‖ above its bound
_ARGMAX_TOLERANCE = 1e-6  # the share of the rewards' size by which a user's argmax may fall short


class LinearArguments(Common, total=False):
    """The arguments that every linear environment takes. `LinearRewardEnv` explains them."""

    d: int | None
    theta: ArrayLike | None
    theta_norm: float | None
    norm_bound: float | None
    noise_std: float
    k: int | None


class LinearRewardEnv(SyntheticEnv):
    """The reward ⟨x, θ⟩ plus Gaussian noise, on the action set that a subclass builds.

    Parameters
    ----------
    build_set : callable
        Takes a generator and d, and returns the action set.
    d : int, optional
        The number of an action's coordinates. It is 5, unless `theta` implies it.
    theta : array_like of shape (d,), optional
        The parameter θ. By default it points in a random direction.
    theta_norm : float, optional
        The length ‖θ‖₂. It is 1, unless `theta` implies it.
    norm_bound : float, optional
        The upper bound on that length which agents are told, by default the length itself.
    noise_std : float, default 1.0
        The standard deviation of the noise.
    k : int, optional
        Makes θ sparse, which `problem.k` tells agents. It is then a random direction on k random
        coordinates. A given `theta` may have at most k nonzero entries.
    **common
        The arguments that all environments share, which `BanditEnv` lists.
    """

    instance: LinearInstance

    def __init__(
        self,
        build_set: SetBuilder,
        /,
        d: int | None = None,
        theta: ArrayLike | None = None,
        theta_norm: float | None = None,
        norm_bound: float | None = None,
        noise_std: float = 1.0,
        k: int | None = None,
        **common: Unpack[Common],
    ) -> None:
        self._given_theta = None
        if theta is not None:
            length = None if d is None else checked_dimension(d)
            self._given_theta = checks.array("theta", theta, (length,))
            d = len(self._given_theta)
            norm = math.hypot(*self._given_theta)
            theta_norm = checks.implied("theta_norm", theta_norm, norm, "theta")
            refuse_resampling(common, "theta")
        self._theta_norm, norm_bound = checked_norm_and_bound(theta_norm, norm_bound)
        if self._theta_norm == 0:
            refuse_resampling(common, "theta_norm=0")
        d = checked_dimension(d)
        k = checked_sparsity(k, d, "theta", self._given_theta)

        actions = build_set(action_set_rng(common), d)
        if isinstance(actions, OwnSet):
            largest_coordinate = float(np.abs([actions.low, actions.high]).max())
            reward_size = self._theta_norm * largest_coordinate
            source = f"what the argmax of {actions} gave"
            self.guard = Guard.of(source, slack=_ARGMAX_TOLERANCE * reward_size)
        facts = {"structure": "linear", "norm_bound": norm_bound, "noise_std": noise_std, "k": k}
        super().__init__(actions, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> LinearInstance:
        theta = self._given_theta
        if theta is None:
            theta = self._draw_theta(rng)
        return LinearInstance.on(self.problem.action_set, theta)

    def draw_truths(self, rngs: Generators) -> tuple[Any, Any]:
        return linear_truths(self.problem.action_set, self._draw_theta(rngs))

    def _draw_theta(self, rng: Rng) -> Floats:
        """Draw θ. `Generators` give a row for each sub-env."""
        d = self.problem.d
        nonzero_entries = self._theta_norm * unit_vectors(rng, 1, self.problem.k or d)
        return scatter(rng, nonzero_entries, d)[..., 0, :]


def checked_dimension(d: int | None) -> int:
    """Return a valid d.

    Parameters
    ----------
    d : int or None
        The user's argument. None stands for 5.
    """
    if d is None:
        return _DEFAULT_D
    return checks.integer("d", d, high=checks.MAX_DIMENSION)


def checked_sparsity(k: int | None, d: int, name: str, given: Floats | None) -> int | None:
    """Return a valid k, or None if the parameters need not be sparse.

    Parameters
    ----------
    k : int or None
        The user's argument.
    d : int
        The number of coordinates.
    name : str
        The name of the argument that gave the parameters, for the message.
    given : ndarray of shape (d,) or (users, d), or None
        Those parameters, if there are any. Together they may use at most k coordinates.
    """
    if k is None:
        return None
    k = checks.integer(f"k, with d={d},", k, high=d)
    if given is not None:
        used = np.count_nonzero(np.atleast_2d(given).any(axis=0))
        if used > k:
            raise ValueError(f"k={k} conflicts with {name}, which is nonzero in {used} coordinates")
    return k


def checked_norm_and_bound(norm: float | None, bound: float | None) -> tuple[float, float]:
    """Return a valid `theta_norm` and `norm_bound`.

    Parameters
    ----------
    norm : float or None
        The length of θ. None stands for 1.
    bound : float or None
        What agents are told of it, which may not be less. None stands for the length itself.
    """
    if norm is None:
        norm = _DEFAULT_NORM
    norm = checks.real("theta_norm", norm, at_least=0, at_most=_MAX_NORM)
    if bound is None:
        bound = norm
    bound = checks.real("norm_bound", bound, at_most=_MAX_NORM)
    if bound < norm * (1 - _NORM_TOLERANCE):
        raise ValueError(f"norm_bound must be at least the norm of theta, {norm:g}, got {bound:g}")
    return norm, bound


def scatter(rng: Rng, rows: Floats, d: int) -> Floats:
    """Lay short rows on the same random coordinates of ℝᵈ, with zeros in the others.

    Parameters
    ----------
    rng : Generator or Generators
        Chooses the coordinates. With `Generators`, `rows` has a leading axis of sub-envs.
    rows : ndarray of shape (..., rows, k)
        The nonzero entries. If k is d, they are returned as they are, and nothing is drawn.
    d : int
        The length of the resulting rows.
    """
    *leading, k = rows.shape
    if k == d:
        return rows
    coordinates = rng.choice(d, k, replace=False)
    wide = np.zeros((*leading, d))
    np.put_along_axis(wide, np.expand_dims(coordinates, -2), rows, axis=-1)
    return wide
