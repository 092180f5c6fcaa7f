"""The tables of NumPy's ziggurat for normal draws, of which numba keeps a private copy."""

from numba.np.random import _constants

STEP_WIDTHS = _constants.wi_double
"""For each layer, the distance that one unit of a 52-bit magnitude stands for."""
INNER_LIMITS = _constants.ki_double
"""For each layer, the magnitude up to which it lies wholly under the curve."""
HEIGHTS = _constants.fi_double
"""For each layer, the height of the curve at its outer edge."""
TAIL_START = _constants.ziggurat_nor_r
"""Where the lowest layer ends and the tail begins."""
INVERSE_TAIL_START = _constants.ziggurat_nor_inv_r
