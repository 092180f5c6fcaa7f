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

STRUCTURES = ("few_variables", "low_rank", "linear")


@dataclass(frozen=True)
class Problem:
    """The facts that an agent is told before it plays. None means unknown.

    Every environment states one. To tune a real system, build one by hand.
    """

    action_set: ActionSet
    """Any other object with `project`, `argmax` and `sample` is turned into one."""
    _: KW_ONLY
    horizon: int | None = None
    noise_std: float | None = None
    """A sub-Gaussian scale of the noise: 0.5 for Bernoulli rewards."""
    reward_range: tuple[float, float] | None = None
    """Limits on every observed reward, noise included."""
    structure: str | None = None
    k: int | None = None
    """An upper bound on the number of variables or directions that matter."""
    alpha: float | None = None
    """The Hölder exponent of the mean reward."""
    norm_bound: float | None = None
    """An upper bound on ‖θ‖₂, for linear rewards."""
    n_users: int | None = None
    """When set, an action has a row for each user."""
    adversarial: bool = False
    hardness: int | None = None
    """One more than the number of times that the active coordinates change."""
    default: ArrayLike | None = None
    """The action that a user would keep otherwise. It is stored as a tuple, or an arm's int."""
    context_shape: tuple[int, ...] | None = None
    """With `Arms`: (d,) for one context and a model for each arm, or (n, d) for a row of features
    for each arm and one model."""
    context_range: tuple[float, float] | None = None
    """Limits on every feature. They show whether a trained policy saw rescaled contexts."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "action_set", as_action_set(self.action_set))
        object.__setattr__(self, "adversarial", checks.flag("adversarial", self.adversarial))
        self._clean("context_shape", _context_shape, arms=self.action_set)
        if isinstance(self.action_set, Arms) and (self.context_shape is None or self.n_users):
            raise ValueError(
                f"{self.action_set} needs a context_shape, and no n_users; for arms without "
                "contexts, take a FiniteSet with structure='linear'"
            )
        self._clean("horizon", checks.integer, high=checks.MAX_HORIZON)
        self._clean("noise_std", checks.real, at_least=0)
        self._clean("reward_range", _interval)
        self._clean("context_range", _interval)
        self._clean("structure", checks.choice, options=STRUCTURES)
        self._clean("k", checks.integer, high=self.d)
        self._clean("alpha", checks.real, above=0, at_most=1)
        self._clean("norm_bound", checks.real, at_least=0)
        self._clean("n_users", checks.integer, high=checks.MAX_ENTRIES // self.d)
        self._clean("hardness", checks.integer)
        self._clean("default", _member, action_set=self.action_set)
        if self.hardness and self.horizon and self.hardness > self.horizon:
            raise ValueError(
                f"hardness={self.hardness} needs a horizon of at least {self.hardness}, "
                f"got horizon={self.horizon}"
            )

    @property
    def d(self) -> int:
        """The number of an action's coordinates, or of a context's features."""
        return self.context_shape[-1] if self.context_shape else self.action_set.d

    @property
    def n_arms(self) -> int:
        """0 for any set but `Arms`."""
        return self.action_set.n if isinstance(self.action_set, Arms) else 0

    @property
    def context_rows(self) -> int:
        """`n_arms` if each arm has its own features, and otherwise 1."""
        return math.prod((self.context_shape or ())[:-1])

    @property
    def action_shape(self) -> tuple[int, ...]:
        if self.context_shape:
            return ()
        return (self.d,) if self.n_users is None else (self.n_users, self.d)

    @property
    def start(self) -> Floats:
        """Where an agent with a starting point starts: the default, or else the center."""
        actions = self.action_set
        return actions.project(actions.center if self.default is None else self.default)

    def _clean(self, name: str, check: Callable[..., Any], **rule: Any) -> None:
        if (value := getattr(self, name)) is not None:
            object.__setattr__(self, name, check(name, value, **rule))


def _context_shape(name: str, value: Any, arms: ActionSet) -> tuple[int, ...]:
    if not isinstance(arms, Arms):
        raise ValueError(f"{name} needs Arms as the action set, got {arms}")
    lengths = value if isinstance(value, tuple | list) else [value]
    shape = tuple(checks.integer(f"each of {name}", n, high=checks.MAX_DIMENSION) for n in lengths)
    if not shape or shape[:-1] not in ((), (arms.n,)):
        raise ValueError(f"{name} must be (d,) or ({arms.n}, d), got {checks.brief(value)}")
    checks.size(f"{name}={shape}", math.prod(shape), "take fewer arms or features")
    return shape


def _member(name: str, value: object, action_set: ActionSet) -> tuple[float, ...] | int:
    if isinstance(action_set, Arms):
        return action_set.checked(name, value)
    point = checks.array(name, in_order(name, value, action_set.names), (action_set.d,))
    if not action_set.contains(point):
        nearest = action_set.project(point)
        i = int(np.abs(nearest - point).argmax())
        raise ValueError(
            f"{name} must lie in {action_set}, got {point[i]} in coordinate {i}, "
            f"where the nearest point of the set has {nearest[i]}"
        )
    return tuple(point.tolist())


def _interval(name: str, value: object) -> tuple[float, float]:
    low, high = checks.array(name, value, (2,)).tolist()
    if low >= high:
        raise ValueError(f"{name} must be (low, high) with low < high, got {value!r}")
    return low, high
