"""The kinds of array that the library passes around, and safe division."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

#: A relative difference below this may be no more than the order in which a sum was taken.
ROUNDING = 1e-11


def ratio(numerator: Array, denominator: Array, otherwise: float = np.nan) -> Floats:
    """Divide where the denominator is positive."""
    out = np.full(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)), otherwise, float)
    np.divide(numerator, denominator, out=out, where=denominator > 0)
    return out
