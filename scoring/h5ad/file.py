"""An open .h5ad file."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import h5py
import numpy as np

from scoring.errors import InputError
from scoring.h5ad import spool
from scoring.h5ad.guards import damage_is_refused, open_hdf5
from scoring.h5ad.matrix import Matrix
from scoring.h5ad.tables import Column, Table
from scoring.rows import Rows


class H5ad:
    def __init__(self, file: h5py.File, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        with damage_is_refused():
            self.obs, self.var = Table(file, "obs"), Table(file, "var")
            self._matrix = Matrix.of(file)
        self.n_cells, self.n_genes = self._matrix.shape
        self.n_stored = self._matrix.n_stored
        if not self.n_cells or not self.n_genes:
            raise InputError(f"X is empty: it has {self.n_cells} cells and {self.n_genes} genes.")

    def labels(self, column: str) -> Column:
        return _of_length(self.obs.column(column), self.n_cells, "rows", "obs")

    def gene_names(self, column: str | None = None) -> list[str]:
        names = self.var.column(column) if column else self.var.index()
        return _of_length(names, self.n_genes, "columns", "var").values()

    def cell_name(self, row: int) -> str:
        return _of_length(self.obs.index(), self.n_cells, "rows", "obs").values()[row]

    def rows(self, seeks: int) -> Rows:
        """X, made fit to be read in about `seeks` separate stretches."""
        lines = self._matrix.lines()
        if self._matrix.by_column:
            return spool.transpose(lines, self._scratch())
        # Every stretch of a compressed dataset unpacks a whole chunk, however little it needs.
        if lines.compressed and seeks * _chunk_span(lines.values) > 2 * len(lines.values):
            return spool.unpack(lines, self._scratch())
        return lines

    def _scratch(self) -> h5py.File:
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cellboard-"))
        path = Path(folder, "rows.h5")
        scratch = self._cleanup.enter_context(h5py.File(path, "w", locking=False))
        path.unlink()  # so that not even a killed process leaves it behind
        return scratch


@contextmanager
def open_h5ad(path: Path) -> Iterator[H5ad]:
    with ExitStack() as cleanup:
        yield H5ad(cleanup.enter_context(open_hdf5(path)), cleanup)


def _chunk_span(dataset: h5py.Dataset) -> int:
    return int(np.ravel(dataset.chunks or dataset.shape)[0])


def _of_length(column: Column, length: int, axis: str, table: str) -> Column:
    if column.codes.shape != (length,):
        raise InputError(
            f"The file is corrupt: X has {length:,} {axis} but {table} has {len(column.codes):,}."
        )
    return column
