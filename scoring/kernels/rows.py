"""Row by row: make each cell's entries safe and canonical, and total them."""

import numpy as np

from scoring.arrays import Array, Floats, Ints
from scoring.kernels.jit import inlined, kernel

# The bits of a row's traits. Each says what all its values are.
WHOLE, POSITIVE, SMALL = 1, 2, 4
#: Values below this are SMALL. No log1p of a realistic count reaches it.
LOG_LIMIT = 15


@kernel
def tidy(
    values: Array,
    genes: Array,
    starts: Ints,
    ends: Ints,
    n_genes: int,
    totals: Floats,
    traits: Array,
) -> bool:
    """Sort each row by gene, sum its duplicates and drop its zeros, in place.

    Fills in each row's total and traits. Returns False on a gene index out of range; no other
    kernel may then see these rows.
    """
    dense = np.zeros(n_genes, values.dtype)
    for row in range(len(starts)):
        y, g = values[starts[row] : ends[row]], genes[starts[row] : ends[row]]
        highest, untidy = np.uint32(0), False
        for j in range(len(g)):
            highest = max(highest, g[j])
            untidy |= y[j] == 0
        if highest >= n_genes:
            return False
        for j in range(len(g) - 1):
            untidy |= g[j] >= g[j + 1]
        if untidy:
            for j in range(len(g)):
                dense[g[j]] += y[j]
            kept = _compress(dense, y, g)
            dense[:] = 0
            ends[row] = starts[row] + kept
            y = y[:kept]
        total, whole, positive, small = 0.0, True, True, True
        for j in range(len(y)):
            total += y[j]
            whole &= y[j] == np.floor(y[j])
            positive &= y[j] > 0
            small &= y[j] < LOG_LIMIT
        totals[row] = total
        traits[row] = WHOLE * whole + POSITIVE * positive + SMALL * small
    return True


@kernel
def sparsify(dense: Array, values: Array, genes: Array, offsets: Ints) -> None:
    """Write a dense matrix's non-zero entries as CSR arrays."""
    offsets[0] = 0
    for row in range(len(dense)):
        at = offsets[row]
        offsets[row + 1] = at + _compress(dense[row], values[at:], genes[at:])


@inlined
def _compress(dense: Array, values: Array, genes: Array) -> int:
    kept = 0
    for gene in range(len(dense)):
        if kept == len(values):
            break
        # Writing always and advancing sometimes avoids a branch that cannot be predicted.
        value = dense[gene]  # read once: `values` may be the same memory, and a reload would stall
        values[np.uint64(kept)] = value
        genes[np.uint64(kept)] = gene
        kept += value != 0
    return kept
