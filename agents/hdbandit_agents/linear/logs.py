"""Check that rewards belong to the actions that they come with, and not to their projections."""

import numpy as np
from scipy.special import chdtri

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_TOLERANCE = 0.01  # of the set's size, so that a user may round an action
_ADVICE = "pass problem.action_set.project(action), which is what an environment plays"


def require_played(rows: Floats, actions: ActionSet) -> None:
    """Refuse actions outside the set. Their rewards may be those of other points."""
    for row in rows:
        if _is_outside(row, actions):
            raise ValueError(
                f"action must lie in {actions}, got {checks.brief(row)}; {_ADVICE}. If it really "
                "was played, state a larger set, or pass it to update_batch"
            )


def require_fitting(rows: Floats, outcomes: Floats, space: ActionSet) -> None:
    """A log may hold actions from outside the set, unless its rewards fit their projections."""
    if len(rows) > space.d + 1 and any(_is_outside(row, space) for row in rows):
        unitless = outcomes / (np.abs(outcomes).max() or 1.0)
        given = _residual(rows, unitless)
        projected = _residual(np.array([space.project(row) for row in rows]), unitless)
        # If the rows are right, other columns can explain only a χ² share of the noise.
        luck = chdtri(space.d, 1e-6) / (len(rows) - space.d)
        if given - projected > luck * projected + 1e-12:
            raise ValueError(
                f"actions has rows outside {space}, and the rewards fit their projections far "
                f"better than the rows; for each, {_ADVICE}"
            )


def _is_outside(x: Floats, actions: ActionSet) -> bool:
    nearest, widths = actions.project(x), actions.high - actions.low
    size = np.max(np.abs(nearest - actions.center) / np.where(widths > 0, widths, np.inf))
    slack = _TOLERANCE * size * widths + 2e-7 * np.abs(nearest) + 5e-7 * widths
    return bool(np.any(np.abs(x - nearest) > slack))


def _residual(rows: Floats, rewards: Floats) -> float:
    columns = rows / np.maximum(np.abs(rows).max(axis=0), 1e-300)
    return float(np.sum((rewards - columns @ np.linalg.lstsq(columns, rewards)[0]) ** 2))
