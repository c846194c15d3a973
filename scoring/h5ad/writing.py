"""Write an .h5ad whose matrix is never in memory whole."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from scoring.arrays import Array, Ints
from scoring.genes import Genes
from scoring.h5ad.spool import as_scipy
from scoring.rows import Rows, blocks

#: The one column, beside labels and contexts, that downloads carry.
BATCH = "batch"


def write_cells(
    path: Path, obs: pd.DataFrame, var: pd.DataFrame, chunks: Iterator[sparse.csr_array]
) -> int:
    """Cells are named by number, and values are stored as float32. Returns how many those are."""
    anndata.AnnData(obs=obs.set_axis("cell-" + obs.index.astype(str)), var=var).write_h5ad(path)
    narrow = (sparse.csr_matrix(chunk, dtype=np.float32) for chunk in chunks)
    with h5py.File(path, "a") as file:
        options = {"chunks": (1 << 16,), "indptr_dtype": np.int64}
        anndata.io.write_elem(file, "X", next(narrow), dataset_kwargs=options)
        matrix = anndata.io.sparse_dataset(file["X"])
        for chunk in narrow:
            matrix.append(chunk)
        return len(file["X/data"])


def copy_cells(
    path: Path, source: Rows, genes: Genes, groups: Iterable[Ints], obs: Mapping[str, Array]
) -> None:
    """These groups of rows, one after another, with these columns and nothing else."""
    parts = (rows for group in groups for rows in blocks(source, group))
    write_cells(
        path,
        pd.DataFrame({name: pd.Categorical(column) for name, column in obs.items()}),
        pd.DataFrame({"gene_name": genes.symbols} if genes.symbols else {}, genes.names),
        (as_scipy(source.take(rows), source.n_genes) for rows in parts),
    )
