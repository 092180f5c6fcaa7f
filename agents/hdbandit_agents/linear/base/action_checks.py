"""Check that rewards belong to the actions that they come with, and not to their projections.

An environment plays the projection of an action that lies outside its set. An agent that was told
the action itself would learn a wrong θ, with no sign of it.
"""

import numpy as np
from scipy.special import chdtri

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_TOLERANCE = 0.01  # of the set's size, so that a user may round an action
_FLOAT32_SHARE_OF_VALUE = 2e-7  # These two allow for an action that was rounded to float32.
_FLOAT32_SHARE_OF_WIDTH = 5e-7
_FALSE_ALARM = 1e-6  # the chance of refusing a log that is right
_EXACT_FIT = 1e-12  # Sums of squares that differ by less, with rewards of size 1, are equal.
_TINY = 1e-300  # It keeps a divisor above zero.
_ADVICE = "pass problem.action_set.project(action), which is what an environment plays"


def require_in_set(rows: Floats, action_set: ActionSet) -> None:
    """Refuse actions that lie outside the set by more than 1% of its size.

    Parameters
    ----------
    rows : ndarray of shape (n, d)
        The actions.
    action_set : ActionSet
        Where they must lie.
    """
    for row in rows:
        if _is_outside(row, action_set):
            raise ValueError(
                f"action must lie in {action_set}, got {checks.brief(row)}; {_ADVICE}. If it "
                "really was played, state a larger set, or pass it to update_batch"
            )


def require_unprojected(rows: Floats, rewards: Floats, action_set: ActionSet) -> None:
    """Refuse a log whose rewards fit the projections of its actions far better than the actions.

    Parameters
    ----------
    rows : ndarray of shape (n, d)
        The logged actions, which may lie outside the set.
    rewards : ndarray of shape (n,)
        What each earned.
    action_set : ActionSet
        The set onto which an environment would have projected them.
    """
    d = action_set.d
    if len(rows) <= d + 1:  # So few rows fit any rewards.
        return
    if not any(_is_outside(row, action_set) for row in rows):
        return

    unitless = rewards / (np.abs(rewards).max() or 1.0)
    projections = np.array([action_set.project(row) for row in rows])
    misfit_of_rows = _residual_sum_of_squares(rows, unitless)
    misfit_of_projections = _residual_sum_of_squares(projections, unitless)
    # If the rows are right, other columns can explain only a χ² share of the noise.
    share_by_luck = chdtri(d, _FALSE_ALARM) / (len(rows) - d)
    if misfit_of_rows - misfit_of_projections > share_by_luck * misfit_of_projections + _EXACT_FIT:
        raise ValueError(
            f"actions has rows outside {action_set}, and the rewards fit their projections far "
            f"better than the rows; for each, {_ADVICE}"
        )


def _is_outside(x: Floats, action_set: ActionSet) -> bool:
    nearest = action_set.project(x)
    widths = action_set.high - action_set.low
    # The tolerance follows the point's distance from the center. On a sphere of many dimensions,
    # every coordinate is far smaller than the set is wide.
    divisors = np.where(widths > 0, widths, np.inf)
    size = np.max(np.abs(nearest - action_set.center) / divisors)
    slack = (
        _TOLERANCE * size * widths
        + _FLOAT32_SHARE_OF_VALUE * np.abs(nearest)
        + _FLOAT32_SHARE_OF_WIDTH * widths
    )
    return bool(np.any(np.abs(x - nearest) > slack))


def _residual_sum_of_squares(rows: Floats, rewards: Floats) -> float:
    scaled = rows / np.maximum(np.abs(rows).max(axis=0), _TINY)
    theta = np.linalg.lstsq(scaled, rewards)[0]
    return float(np.sum((rewards - scaled @ theta) ** 2))
