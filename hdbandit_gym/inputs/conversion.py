"""Get plain numbers out of what people really pass: NumPy scalars, tensors, decimals and more.

Nothing here raises. What is no number comes back in a form that `checks` then refuses.
"""

import math
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray


def unwrap(value: Any, *, any_shape: bool = False) -> Any:
    """Return what a NumPy scalar, or an array or tensor without axes, holds. All else stays.

    Parameters
    ----------
    value : object
        What the user gave. A masked value stays as it is.
    any_shape : bool, default False
        Whether to unwrap an array with axes too, if it has just one entry.
    """
    is_array = hasattr(value, "shape") and hasattr(value, "item")
    if not is_array or isinstance(value, type):  # A class such as `np.float64` has both too.
        return value
    is_single = math.prod(value.shape) == 1 if any_shape else value.shape == ()
    if is_single and not np.ma.is_masked(value):
        return value.item()
    return value


def as_float(value: object) -> float:
    """Return a real number as a float, or NaN for anything that a float cannot hold.

    Parameters
    ----------
    value : object
        What the user gave. A truth value or a string is no number.
    """
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        with suppress(OverflowError, ValueError):
            return float(value)
    return math.nan


def objects_as_floats(values: NDArray[Any]) -> NDArray[Any]:
    """Return an array of objects as float64 if all are numbers, and otherwise as it is.

    A data frame gives such an array if its columns have several types.

    Parameters
    ----------
    values : ndarray of object
        The entries. Here a truth value counts as 0 or 1.
    """
    floats = []
    for entry in values.flat:
        if isinstance(entry, bool | np.bool_):
            floats.append(float(entry))
        elif isinstance(entry, Real | Decimal):
            floats.append(as_float(entry))
        else:
            return values
    return np.reshape(floats, values.shape)


def has_masked_entry(value: object, ndim: int) -> bool:
    """Return whether an array, or a row in a list, has a masked entry that NumPy would unmask.

    A lone masked number in a list is not looked for, since NumPy makes NaN of it.

    Parameters
    ----------
    value : object
        What the user gave.
    ndim : int
        The number of axes that it has as an array.
    """
    if isinstance(value, list | tuple):
        return ndim > 1 and any(has_masked_entry(row, ndim - 1) for row in value)
    return bool(np.ma.is_masked(value))
