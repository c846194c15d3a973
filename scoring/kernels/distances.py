"""L1 distances between the rows of two matrices, which no BLAS routine gives."""

from scoring.arrays import Floats
from scoring.kernels.jit import kernel

_GENES_AT_ONCE = 1024


@kernel
def add_cityblock(a: Floats, b: Floats, out: Floats) -> None:
    """Add the distances to `out`. A stretch of genes of all of `a` should fit the cache."""
    for first in range(0, a.shape[1], _GENES_AT_ONCE):
        stop = first + _GENES_AT_ONCE
        for j in range(0, len(b), 2):
            k = min(j + 1, len(b) - 1)
            y0, y1 = b[j, first:stop], b[k, first:stop]
            for h in range(0, len(a), 2):
                i = min(h + 1, len(a) - 1)
                x0, x1 = a[h, first:stop], a[i, first:stop]
                # Two rows by two, so that each value loaded is used twice.
                hj, hk, ij, ik = out[h, j], out[h, k], out[i, j], out[i, k]
                for gene in range(len(x0)):
                    hj += abs(x0[gene] - y0[gene])
                    hk += abs(x0[gene] - y1[gene])
                    ij += abs(x1[gene] - y0[gene])
                    ik += abs(x1[gene] - y1[gene])
                out[h, j], out[h, k], out[i, j], out[i, k] = hj, hk, ij, ik
