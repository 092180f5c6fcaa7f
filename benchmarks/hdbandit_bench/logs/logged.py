"""A user's log of contextual rounds, checked."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.arms import MAX_ARMS
from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import names_of
from hdbandit_gym.support.arrays import Bools, Floats, Ints

_FEWEST_ROWS = 10
_LEAST_PROPENSITY = 1e-12


class LoggedRounds(NamedTuple):
    """The columns of a log.

    Attributes
    ----------
    contexts : ndarray of shape (n, d) or (n, n_arms, d)
        The features of each round.
    arms : ndarray of int, of shape (n,)
        The arm that was played.
    rewards : ndarray of shape (n,)
        What it paid.
    propensities : ndarray of shape (n,)
        The chance with which it was chosen.
    """

    contexts: Floats
    arms: Ints
    rewards: Floats
    propensities: Floats

    @classmethod
    def checked(
        cls, contexts: ArrayLike, arms: ArrayLike, rewards: ArrayLike, propensities: ArrayLike
    ) -> "LoggedRounds":
        """Return a log, or raise a ValueError that names what is wrong with it.

        Parameters
        ----------
        contexts, arms, rewards, propensities : array_like
            What the user gave.
        """
        columns: dict[str, Any] = {"arms": arms, "rewards": rewards, "propensities": propensities}
        checks.same_row_order(contexts=contexts, **columns)
        features = _as_numbers(contexts)
        if features.ndim not in (2, 3) or len(features) < _FEWEST_ROWS or not features.size:
            raise ValueError(
                f"contexts must have shape (n, d) or (n, n_arms, d), with n at least "
                f"{_FEWEST_ROWS}, got shape {features.shape}"
            )
        for name, column in columns.items():
            columns[name] = checks.array(name, column, (None,))
            if len(columns[name]) != len(features):
                raise ValueError(
                    f"{name} must have an entry for each of the {len(features):,} contexts, "
                    f"got {len(columns[name]):,}"
                )

        played, paid, chances = columns.values()
        most_arms = features.shape[1] if features.ndim == 3 else MAX_ARMS
        is_arm = np.isin(played, np.arange(most_arms))
        _require("arms", played, is_arm, f"integers from 0 to {most_arms - 1}")
        is_chance = (chances >= _LEAST_PROPENSITY) & (chances <= 1)
        _require("propensities", chances, is_chance, f"from {_LEAST_PROPENSITY:g} to 1")
        return cls(features, played.astype(int), paid, chances)

    def reward_limits(self, reward_range: tuple[float, float] | None) -> tuple[float, float]:
        """Return what any reward lies between. Of rewards other than clicks, a log does not tell.

        Parameters
        ----------
        reward_range : (float, float) or None
            What the user has stated. It must hold the log's rewards.
        """
        if reward_range is None:
            are_clicks = np.isin(self.rewards, (0, 1)).all()
            return (0.0, 1.0) if are_clicks else (-math.inf, math.inf)
        lowest, highest = checks.numbers("reward_range", reward_range, (2,)).tolist()
        is_inside = (lowest <= self.rewards) & (self.rewards <= highest)
        allowed = f"within the reward_range, from {lowest:g} to {highest:g}"
        _require("rewards", self.rewards, is_inside, allowed)
        return lowest, highest


def has_named_rows(contexts: Any) -> bool:
    """Say whether contexts are a list of dicts, series or named tuples.

    Parameters
    ----------
    contexts : object
        What the user gave.
    """
    return isinstance(contexts, list | tuple) and bool(contexts) and bool(names_of(contexts[0]))


def _as_numbers(contexts: Any) -> Floats:
    if has_named_rows(contexts) and np.ndim(contexts[0]) < 2:
        contexts = pd.DataFrame(list(contexts))
    if isinstance(contexts, pd.DataFrame):
        for name in contexts.infer_objects().select_dtypes(exclude=["number", "bool"]):
            raise ValueError(
                f"contexts must hold numbers, and the column {checks.brief(name)} does not; "
                "pandas.get_dummies codes text"
            )
        contexts = contexts.astype(float)
    return checks.array("contexts", contexts)


def _require(name: str, column: Floats, is_allowed: Bools, allowed: str) -> None:
    if not is_allowed.all():
        row = is_allowed.argmin()
        raise ValueError(f"{name} must be {allowed}, got {column[row]:g} in row {row}")
