"""Choose among the arms that are on offer in a round."""

from typing import Any

import numpy as np

from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats


def checked_available(available: Any, n_arms: int) -> Bools:
    """Return a new mask of the arms on offer, or raise a ValueError.

    Parameters
    ----------
    available : array_like of shape (n_arms,), or None
        What the user gave: truth values, or zeros and ones. None offers every arm.
    n_arms : int
        The number of arms.
    """
    if available is None:
        return np.ones(n_arms, bool)
    if hasattr(available, "sort_index") and available.index.dtype.kind == "i":
        available = available.sort_index()  # A series may hold the arms in any order.
    values = checks.numbers("available", available, None)
    is_mask = values.shape == (n_arms,) and np.isin(values, (0, 1)).all()
    # [0, 1] could as well list both of two arms. Gymnasium's masks are int8, and are meant as such.
    could_list_arms = sorted(values.flat) == [0, 1] and np.asarray(available).dtype.itemsize > 1
    if not is_mask or could_list_arms:
        raise ValueError(
            f"available must be True or False for each of the {n_arms} arms, "
            f"got {checks.brief(available)}"
        )
    if not values.any():
        raise ValueError(f"available must offer at least one arm, got {checks.brief(available)}")
    return values.astype(bool)


def even_among_best(scores: Floats, available: Bools) -> Floats:
    """Return the probabilities with which `best_arm` chooses.

    Parameters
    ----------
    scores : ndarray of shape (n_arms,)
        Each arm's score.
    available : ndarray of bool, of shape (n_arms,)
        The arms on offer.
    """
    is_best = available & (scores == scores[available].max())
    probabilities: Floats = is_best / is_best.sum()
    return probabilities


@kernel
def best_arm(scores: Floats, available: Bools, stream: Stream) -> int:
    """Return the arm on offer that has the highest score.

    Parameters
    ----------
    scores : ndarray of shape (n_arms,)
        Each arm's score.
    available : ndarray of bool, of shape (n_arms,)
        The arms on offer.
    stream : Stream
        Breaks ties, so that each of the best arms is equally likely.
    """
    best = 0
    ties = 0
    for arm in range(len(scores)):
        if not available[arm]:
            continue
        if ties == 0 or scores[arm] > scores[best]:
            best = arm
            ties = 1
        elif scores[arm] == scores[best]:
            ties += 1
            if stream.below(ties) == 0:
                best = arm
    return best


@kernel
def any_arm(available: Bools, stream: Stream) -> int:
    """Return one of the arms on offer, each with the same chance.

    Parameters
    ----------
    available : ndarray of bool, of shape (n_arms,)
        The arms on offer.
    stream : Stream
        The source of the draw.
    """
    to_pass = stream.below(count_available(available))
    arm = 0
    while to_pass > 0 or not available[arm]:
        to_pass -= available[arm]
        arm += 1
    return arm


@kernel
def count_available(available: Bools) -> int:
    """Return how many arms are on offer.

    Parameters
    ----------
    available : ndarray of bool, of shape (n_arms,)
        The arms on offer.
    """
    count = 0
    for arm in range(len(available)):
        count += available[arm]
    return count
