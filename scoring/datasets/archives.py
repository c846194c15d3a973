"""A cellstream archive as a Dataset, read through the cellstream package."""

import threading
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from scoring.arrays import Ints
from scoring.datasets.columns import FrameColumns
from scoring.datasets.dataset import Dataset
from scoring.errors import InputError
from scoring.h5ad import spool
from scoring.rows import Block, Rows


def is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"SHPK"


class _CellRows:
    """An archive of the cell layout, which decodes any row on demand."""

    def __init__(self, archive: Any) -> None:
        self._archive, self._lock = archive, threading.Lock()  # its decoder has one buffer
        self.n_genes: int = archive.n_vars
        self.stored = np.diff(archive.indptr).astype(np.int64)

    def take(self, rows: Ints) -> Block:
        with self._lock:
            matrix = self._archive.gather_rows(rows)
        return Block.from_scipy(matrix)


def read_archive(path: Path, cleanup: ExitStack) -> Dataset:
    try:
        import cellstream
    except ImportError:
        raise InputError(
            f"{path.name} is a cellstream archive. To read it, install the extra of that name: "
            "`uv sync --extra cellstream`, or `pip install cellstream`."
        ) from None
    try:
        try:
            archive = cleanup.enter_context(closing(cellstream.open(path)))
        except cellstream.IncompatibleSchemaError:
            archive = cellstream.ShardedArchive(path)
        obs, var = FrameColumns(archive.obs), FrameColumns(archive.var)
    except (cellstream.CellstreamError, ValueError) as error:
        raise InputError(f"The cellstream archive {path.name} cannot be read: {error}") from error

    def rows(_seeks: int) -> Rows:
        if isinstance(archive, cellstream.CellStore):
            return _CellRows(archive)
        # A shard decodes only as a whole, so each is decoded once, into a scratch file.
        shards = (archive[a:b].to_anndata(n_workers=1).X for a, b in pairwise(archive.row_offsets))
        filled = (sparse.csr_array(shard) for shard in shards if shard.shape[0])
        return spool.Stacked(filled, spool.Scratch(cleanup))

    return Dataset(obs, var, archive.n_obs, archive.n_vars, archive.manifest["total_nnz"], rows)
