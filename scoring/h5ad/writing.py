"""Write an .h5ad whose matrix is never in memory whole."""

from collections.abc import Iterator
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse


def write_cells(
    path: Path, obs: pd.DataFrame, var: pd.DataFrame, chunks: Iterator[sparse.csr_array]
) -> None:
    """Cells are named by number, and values are stored as float32."""
    anndata.AnnData(obs=obs.set_axis("cell-" + obs.index.astype(str)), var=var).write_h5ad(path)
    narrow = (sparse.csr_matrix(chunk, dtype=np.float32) for chunk in chunks)
    with h5py.File(path, "a") as file:
        options = {"chunks": (1 << 16,), "indptr_dtype": np.int64}
        anndata.io.write_elem(file, "X", next(narrow), dataset_kwargs=options)
        matrix = anndata.io.sparse_dataset(file["X"])
        for chunk in narrow:
            matrix.append(chunk)
