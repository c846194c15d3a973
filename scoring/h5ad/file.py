"""An .h5ad file as a Dataset."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from scoring.datasets.dataset import Dataset
from scoring.h5ad import spool
from scoring.h5ad.guards import damage_is_refused, open_hdf5
from scoring.h5ad.matrix import Matrix
from scoring.h5ad.tables import Table, gene_lists
from scoring.rows import Rows


@contextmanager
def open_h5ad(path: Path) -> Iterator[Dataset]:
    with ExitStack() as cleanup:
        yield read_h5ad(cleanup.enter_context(open_hdf5(path)), cleanup)


def read_h5ad(file: h5py.File, cleanup: ExitStack) -> Dataset:
    with damage_is_refused():
        obs, var, matrix = Table(file, "obs"), Table(file, "var"), Matrix.of(file)

    def rows(seeks: int) -> Rows:
        lines = matrix.lines()
        if matrix.by_column:
            return spool.transpose(lines, cleanup.enter_context(spool.scratch_file()))
        # Every stretch of a compressed dataset unpacks a whole chunk, however little it needs.
        if lines.compressed and seeks * _chunk_span(lines.values) > 2 * len(lines.values):
            return spool.unpack(lines, cleanup.enter_context(spool.scratch_file()))
        return lines

    return Dataset(obs, var, *matrix.shape, matrix.n_stored, rows, partial(gene_lists, file))


def _chunk_span(dataset: h5py.Dataset) -> int:
    return int(np.ravel(dataset.chunks or dataset.shape)[0])
