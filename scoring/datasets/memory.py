"""An AnnData as a Dataset. Its cells are copied a block at a time, and never changed."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import anndata
import numpy as np
from scipy import sparse

from scoring.arrays import Array, Ints
from scoring.datasets.columns import FrameColumns, as_text
from scoring.datasets.dataset import GEARS_LISTS, Dataset
from scoring.errors import InputError
from scoring.h5ad.file import read_h5ad
from scoring.rows import Block, MemoryRows, Rows


class _DenseRows:
    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix
        self.n_genes: int = matrix.shape[1]
        self.stored = np.full(len(matrix), self.n_genes)

    def take(self, rows: Ints) -> Block:
        return Block.from_dense(self._matrix[rows])


def read_anndata(adata: anndata.AnnData, cleanup: ExitStack) -> Dataset:
    obs, var, matrix = FrameColumns(adata.obs), FrameColumns(adata.var), adata.X
    if matrix is None:
        raise InputError("The AnnData has no matrix X, which is where its cells go.")
    lists = partial(_gene_lists, adata)
    if adata.isbacked and not adata.is_view:
        stored = read_h5ad(getattr(matrix, "group", matrix).file, cleanup)
        return replace(stored, obs=obs, var=var, gene_lists=lists)
    rows: Rows
    if sparse.issparse(matrix):
        csr = matrix.tocsr()
        rows = MemoryRows(csr.data, csr.indices, csr.indptr, adata.n_vars)
    else:
        rows = _DenseRows(np.asarray(matrix))
    return Dataset(
        obs, var, adata.n_obs, adata.n_vars, int(rows.stored.sum()), lambda _: rows, lists
    )


def _gene_lists(adata: anndata.AnnData) -> dict[str, Callable[[], list[str]]]:
    def read(name: str) -> list[str]:
        return [as_text(gene) for gene in adata.uns[GEARS_LISTS][name]]

    return {name: partial(read, name) for name in adata.uns.get(GEARS_LISTS, ())}
