"""illico's share of the job: load a screen, normalise it and test it. It computes no metric."""

import os
import sys

import anndata
import numpy as np
from illico import asymptotic_wilcoxon

if __name__ == "__main__":
    cells = anndata.read_h5ad(sys.argv[1])
    cells.X.indptr = cells.X.indptr.astype(cells.X.indices.dtype)  # illico needs them alike
    factors = 1e6 / np.asarray(cells.X.sum(axis=1)).ravel()
    cells.X.data *= np.repeat(factors, np.diff(cells.X.indptr))
    asymptotic_wilcoxon(
        cells,
        is_log1p=False,
        group_keys="target_gene",
        reference="non-targeting",
        n_threads=len(os.sched_getaffinity(0)),
    )
