"""Write an .h5ad whose matrix is never in memory whole."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from scoring.arrays import Array, Ints
from scoring.errors import InputError
from scoring.genes import Genes
from scoring.h5ad.spool import as_scipy
from scoring.rows import Rows, blocks

#: The one column, beside labels and contexts, that downloads carry.
BATCH = "batch"


def write_cells(
    path: Path, obs: pd.DataFrame, var: pd.DataFrame, chunks: Iterator[sparse.csr_array]
) -> int:
    """Cells are named by number, and values are stored as float32. Returns how many those are."""
    obs = obs.set_axis("cell-" + obs.index.astype(str))
    narrow = (sparse.csr_matrix(chunk, dtype=np.float32) for chunk in chunks)
    with h5py.File(path, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        anndata.io.write_elem(file, "obs", _with_plain_strings(obs))
        anndata.io.write_elem(file, "var", _with_plain_strings(var))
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


def _with_plain_strings(table: pd.DataFrame) -> pd.DataFrame:
    """Turn pandas 3's nullable strings into the kind that anndata 0.12 can write again."""
    plain = pd.DataFrame(index=pd.Index(table.index, dtype=object))
    for name, column in table.items():
        if "/" in name:
            raise InputError(f"Older readers cannot open a column named {name!r}. Rename it.")
        if isinstance(column.dtype, pd.CategoricalDtype):
            plain[name] = column.array.rename_categories(column.cat.categories.astype(object))
        else:
            plain[name] = pd.Series(column.to_numpy(), plain.index, dtype=object)
    return plain
