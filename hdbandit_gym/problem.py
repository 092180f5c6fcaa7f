"""What a learner may know."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import ActionSet, Arms
from hdbandit_gym.action_sets.own import as_action_set
from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import in_order
from hdbandit_gym.support.arrays import Floats

_STRUCTURES = ("few_variables", "low_rank", "linear")


@dataclass(frozen=True)
class Problem:  # numpydoc ignore=PR02
    """The facts that an agent is told before it plays. None means that a fact is unknown.

    Every environment states one, as `env.unwrapped.problem`. To tune a real system, build one by
    hand, and give what you know as keywords. A problem is read-only, and `dataclasses.replace`
    makes a changed copy. Each parameter is also an attribute.

    Parameters
    ----------
    action_set : ActionSet or object
        Where the actions come from: a set of `hdbandit_gym.action_sets`, or your own. Yours is a
        plain object with three methods that return a point of it: `project(x)`, which leaves the
        set's points alone; `argmax(theta)`, which maximizes ⟨x, θ⟩; and `sample(rng)`. It may
        have a `center`, and up to 10,000 coordinates.
    horizon : int, optional
        The number of rounds, up to 10¹².
    noise_std : float, optional
        A sub-Gaussian scale of the noise, in the rewards' units. It is the standard deviation of
        Gaussian noise, 0.5 for Bernoulli rewards, and 0 if there is no noise.
    reward_range : (float, float), optional
        The lower and the upper limit of every observed reward, noise included. Agents refuse a
        reward outside it.
    structure : {"few_variables", "low_rank", "linear"}, optional
        Whether the mean reward depends on a few coordinates, depends on a few linear combinations
        of them, or is ⟨x, θ⟩.
    k : int, optional
        An upper bound on the number of variables, directions or features that matter, up to d.
    alpha : float, optional
        The Hölder exponent of the mean reward, above 0 and at most 1. With 1 it is Lipschitz.
    norm_bound : float, optional
        An upper bound on ‖θ‖₂, for linear rewards.
    n_users : int, optional
        The number of users who are served in each round. An action then has a row for each.
        `n_users` · d may be up to 10⁸.
    adversarial : bool, default False
        Whether an adversary chooses the reward function of each round.
    hardness : int, optional
        One more than the number of times that the active coordinates change, up to the horizon.
    default : array_like or int, optional
        The action that you would keep otherwise. Agents with a starting point start there. It
        must lie in the set, and is stored as a tuple, or as an arm's int. If both it and the set
        have names, it is matched by them.
    context_shape : tuple of int, optional
        `Arms` need it, and no other set takes it. It is (d,) for one context and a model for each
        arm, or (n_arms, d) for a row of features for each arm and one model.
    context_range : (float, float), optional
        The lower and the upper limit of every feature. They show whether a trained policy saw
        rescaled contexts.

    Raises
    ------
    ValueError
        If a fact is out of its range, or contradicts another.

    Examples
    --------
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> knobs = Cube(3, low=[0, 1, -5], high=[1, 128, 5])
    >>> problem = Problem(knobs, horizon=200, k=1, default=[0.5, 16, 0])
    >>> problem.d, problem.noise_std, problem.start.tolist()
    (3, None, [0.5, 16.0, 0.0])
    >>> Problem(knobs, k=4)
    Traceback (most recent call last):
    ValueError: k must be an integer from 1 to 3, got 4
    """

    action_set: ActionSet
    _: KW_ONLY
    horizon: int | None = None
    noise_std: float | None = None
    reward_range: tuple[float, float] | None = None
    structure: str | None = None
    k: int | None = None
    alpha: float | None = None
    norm_bound: float | None = None
    n_users: int | None = None
    adversarial: bool = False
    hardness: int | None = None
    default: ArrayLike | None = None
    context_shape: tuple[int, ...] | None = None
    context_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        self._store("action_set", as_action_set(self.action_set))
        self._store("adversarial", checks.flag("adversarial", self.adversarial))

        # This comes early, since d depends on it.
        self._check("context_shape", _checked_context_shape, action_set=self.action_set)
        if isinstance(self.action_set, Arms) and (self.context_shape is None or self.n_users):
            raise ValueError(
                f"{self.action_set} needs a context_shape, and no n_users; for arms without "
                "contexts, take a FiniteSet with structure='linear'"
            )

        self._check("horizon", checks.integer, high=checks.MAX_HORIZON)
        self._check("noise_std", checks.real, at_least=0)
        self._check("reward_range", _checked_interval)
        self._check("context_range", _checked_interval)
        self._check("structure", checks.choice, options=_STRUCTURES)
        self._check("k", checks.integer, high=self.d)
        self._check("alpha", checks.real, above=0, at_most=1)
        self._check("norm_bound", checks.real, at_least=0)
        self._check("n_users", checks.integer, high=checks.MAX_ENTRIES // self.d)
        self._check("hardness", checks.integer)
        self._check("default", _checked_action, action_set=self.action_set)

        if self.hardness and self.horizon and self.hardness > self.horizon:
            raise ValueError(
                f"hardness={self.hardness} needs a horizon of at least {self.hardness}, "
                f"got horizon={self.horizon}"
            )

    @property
    def d(self) -> int:
        """The number of an action's coordinates, or with contexts the number of features."""
        if self.context_shape:
            return self.context_shape[-1]
        return self.action_set.d

    @property
    def n_arms(self) -> int:
        """The number of arms of a problem with contexts. It is 0 for any set but `Arms`."""
        if isinstance(self.action_set, Arms):
            return self.action_set.n
        return 0

    @property
    def context_rows(self) -> int:
        """The number of a context's rows: `n_arms` if each arm has its own features, or else 1."""
        if self.context_shape and len(self.context_shape) == 2:
            return self.context_shape[0]
        return 1

    @property
    def action_shape(self) -> tuple[int, ...]:
        """The shape of an action: (d,), or (n_users, d) with many users, or () for an arm."""
        if self.context_shape:
            return ()
        if self.n_users is None:
            return (self.d,)
        return (self.n_users, self.d)

    @property
    def start(self) -> Floats:
        """Where an agent with a starting point starts: the default, or else the projected center.

        With `Arms` it is an int, and arm 0 stands for the center.
        """
        if self.default is None:
            return self.action_set.project(self.action_set.center)
        return self.action_set.project(self.default)

    def _check(self, name: str, check: Callable[..., Any], **rule: Any) -> None:
        """Replace a field by the clean value that a check returns for it, unless it is None."""
        value = getattr(self, name)
        if value is not None:
            self._store(name, check(name, value, **rule))

    def _store(self, name: str, value: object) -> None:
        """Set a field, which plain assignment cannot do in a frozen dataclass."""
        object.__setattr__(self, name, value)


def _checked_context_shape(name: str, value: Any, action_set: ActionSet) -> tuple[int, ...]:
    """Return (d,) or (n_arms, d). A bare number counts as d."""
    if not isinstance(action_set, Arms):
        raise ValueError(f"{name} needs Arms as the action set, got {action_set}")
    lengths = value if isinstance(value, tuple | list) else [value]
    shape = tuple(
        checks.integer(f"each of {name}", length, high=checks.MAX_DIMENSION) for length in lengths
    )
    is_one_context = len(shape) == 1
    has_a_row_for_each_arm = len(shape) == 2 and shape[0] == action_set.n
    if not (is_one_context or has_a_row_for_each_arm):
        raise ValueError(f"{name} must be (d,) or ({action_set.n}, d), got {checks.brief(value)}")
    checks.size(f"{name}={shape}", math.prod(shape), "take fewer arms or features")
    return shape


def _checked_action(name: str, value: object, action_set: ActionSet) -> tuple[float, ...] | int:
    """Return an action of the set as a tuple or an int, so that problems can be hashed."""
    if isinstance(action_set, Arms):
        return action_set.checked(name, value)
    ordered = in_order(name, value, action_set.names)
    point = checks.array(name, ordered, shape=(action_set.d,))
    if not action_set.contains(point):
        nearest = action_set.project(point)
        i = int(np.abs(nearest - point).argmax())
        raise ValueError(
            f"{name} must lie in {action_set}, got {point[i]} in coordinate {i}, "
            f"where the nearest point of the set has {nearest[i]}"
        )
    return tuple(point.tolist())


def _checked_interval(name: str, value: object) -> tuple[float, float]:
    low, high = checks.array(name, value, shape=(2,)).tolist()
    if low >= high:
        raise ValueError(f"{name} must be (low, high) with low < high, got {value!r}")
    return low, high
