"""A scratch copy of X for layouts whose rows cannot be fetched cheaply in any order."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
from scipy import sparse

from scoring.arrays import Array, Ints
from scoring.h5ad.matrix import SparseRows
from scoring.rows import BLOCK_VALUES, Block, Rows, blocks, offsets_of

_STRIPE_VALUES = 4 * BLOCK_VALUES


class Stacked:
    """Matrices one below the other."""

    def __init__(self, parts: list[SparseRows]) -> None:
        self._parts = parts
        self._firsts = offsets_of(np.array([len(part.stored) for part in parts]))
        self.n_genes = parts[0].n_genes
        self.stored = np.concatenate([part.stored for part in parts])

    def take(self, rows: Ints) -> Block:
        shares = np.split(rows, np.searchsorted(rows, self._firsts[1:-1]))
        pieces = [
            as_scipy(part.take(share - first), self.n_genes)
            for part, first, share in zip(self._parts, self._firsts, shares, strict=False)
            if len(share)
        ]
        return Block.from_scipy(sparse.vstack(pieces, format="csr"))


class Striped:
    """Matrices side by side."""

    def __init__(self, parts: list[SparseRows]) -> None:
        self._parts = parts
        self.n_genes = sum(part.n_genes for part in parts)
        self.stored: Ints = np.sum([part.stored for part in parts], axis=0)

    def take(self, rows: Ints) -> Block:
        pieces = [as_scipy(part.take(rows), part.n_genes) for part in self._parts]
        return Block.from_scipy(sparse.hstack(pieces, format="csr"))


@contextmanager
def scratch_file() -> Iterator[h5py.File]:
    with tempfile.TemporaryDirectory(prefix="cellboard-") as folder:
        path = Path(folder, "rows.h5")
        with h5py.File(path, "w", locking=False) as scratch:
            path.unlink()  # so that not even a killed process leaves it behind
            yield scratch


def stack(pieces: Iterable[sparse.csr_array], scratch: h5py.File) -> Rows:
    return Stacked([_write(scratch, piece) for piece in pieces])


def unpack(source: Rows, scratch: h5py.File) -> Rows:
    """Copy compressed rows, reading them once and in order."""
    return stack(_stripes(source), scratch)


def transpose(columns: Rows, scratch: h5py.File) -> Rows:
    """Turn a matrix stored by column into rows, one stripe of genes in memory at a time."""
    return Striped([_write(scratch, piece.T.tocsr()) for piece in _stripes(columns)])


def _stripes(source: Rows) -> Iterator[sparse.csr_array]:
    every = np.arange(len(source.stored))
    cuts = np.flatnonzero(np.diff(offsets_of(source.stored)[:-1] // _STRIPE_VALUES)) + 1
    for stripe in np.split(every, cuts):
        parts = [as_scipy(source.take(rows), source.n_genes) for rows in blocks(source, stripe)]
        yield sparse.vstack(parts, format="csr")


def _write(scratch: h5py.File, piece: sparse.csr_array) -> SparseRows:
    group = scratch.create_group(str(len(scratch)))
    group["values"], group["genes"] = piece.data, piece.indices
    return SparseRows(
        group["values"], group["genes"], piece.indptr.astype(np.int64), piece.shape[1]
    )


def as_scipy(block: Block, n_genes: int) -> sparse.csr_array:
    values: Array
    if (block.starts[1:] == block.ends[:-1]).all():
        used = block.ends[-1]
        values, genes, offsets = block.values[:used], block.genes[:used], np.r_[0, block.ends]
    else:
        values, genes, offsets = block.csr(np.arange(len(block.starts)))
    arrays = (values, genes.view(np.int32), offsets.astype(np.int32))
    return sparse.csr_array(arrays, shape=(len(block.starts), n_genes))
