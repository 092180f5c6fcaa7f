"""The types of the arrays that the packages pass around."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["Floats"]

Bools: TypeAlias = NDArray[np.bool_]
"""An array of truth values, of any shape."""
Floats: TypeAlias = NDArray[np.float64]
"""An array of float64, of any shape."""
Ints: TypeAlias = NDArray[np.int64]
"""An array of int64, of any shape."""
