"""All L1 distances between two sets of effects, a block of rows to a thread."""

import numpy as np

from scoring.arrays import Floats
from scoring.kernels.distances import add_cityblock
from scoring.threads import threads

_ROWS_AT_ONCE = 32


def cityblock(a: Floats, b: Floats) -> Floats:
    out = np.zeros((len(a), len(b)))
    shares = [slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(a), _ROWS_AT_ONCE)]
    with threads() as pool:
        list(pool.map(lambda rows: add_cityblock(a[rows], b, out[rows]), shares))
    return out
