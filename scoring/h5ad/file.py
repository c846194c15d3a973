"""An .h5ad file, bare or in a .vcc archive, as a Dataset."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from scoring.datasets.dataset import Dataset
from scoring.files import drop_name
from scoring.h5ad import spool, vcc
from scoring.h5ad.guards import damage_is_refused, open_hdf5
from scoring.h5ad.matrix import Matrix, other_matrices
from scoring.h5ad.spans import raw_bytes
from scoring.h5ad.tables import Table, gene_lists
from scoring.rows import Rows


@contextmanager
def open_h5ad(path: Path, where: str = "X", max_bytes: int | None = None) -> Iterator[Dataset]:
    """`where` may be such as `layers/counts`. `max_bytes` limits what an archive unpacks to."""
    with ExitStack() as cleanup:
        packed = path.is_file() and vcc.is_vcc(path)
        if packed:
            path = cleanup.enter_context(vcc.unpacked(path, max_bytes))
        dataset = read_h5ad(cleanup.enter_context(open_hdf5(path)), cleanup, where)
        if packed:
            drop_name(path)
        yield dataset


def read_h5ad(file: h5py.File, cleanup: ExitStack, where: str = "X") -> Dataset:
    with damage_is_refused():
        obs, var, matrix = Table(file, "obs"), Table(file, "var"), Matrix.of(file, where)
    raw = raw_bytes(file, cleanup)

    def rows(seeks: int) -> Rows:
        lines = matrix.lines(raw)
        if matrix.by_column:
            return spool.transpose(lines, spool.Scratch(cleanup), seeks)
        # Every stretch of a compressed dataset unpacks a whole chunk, however little it needs.
        if lines.compressed and seeks * _chunk_span(lines.values) > 2 * len(lines.values):
            return spool.unpack(lines, spool.Scratch(cleanup))
        return lines

    lists, layers = partial(gene_lists, file), partial(other_matrices, file, "layers")
    return Dataset(obs, var, *matrix.shape, matrix.n_stored, rows, lists, layers)


def _chunk_span(dataset: h5py.Dataset) -> int:
    return int(np.ravel(dataset.chunks or dataset.shape)[0])
