"""A scratch copy of X for layouts whose rows cannot be fetched cheaply in any order."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from scoring.arrays import Ints
from scoring.files import SharedFile, drop_name, read_into, scratch_path
from scoring.rows import BLOCK_VALUES, Block, Rows, offsets_of
from scoring.threads import THREADS, ahead

_PIECE_VALUES = 2 * BLOCK_VALUES
#: Each holds a piece twice over.
_MOST_WORKERS = 3
#: A read takes about as long as copying this many values does.
_VALUES_PER_SEEK = 1000


class Scratch:
    """A scratch file that one thread adds to, and several read. It lasts until `cleanup` closes."""

    def __init__(self, cleanup: ExitStack) -> None:
        path = cleanup.enter_context(scratch_path())
        self.writer = cleanup.enter_context(path.open("r+b"))
        self.readers = SharedFile(path, cleanup)
        drop_name(path)


class Stacked:
    """CSR matrices one below the other, each added to the scratch file as values, then genes."""

    def __init__(self, pieces: Iterable[Any], scratch: Scratch) -> None:
        self._file, self._pieces, lengths = scratch.readers, [], []
        for piece in pieces:
            at = scratch.writer.tell()
            self._pieces.append((piece.dtype, at, at + piece.data.nbytes))
            scratch.writer.writelines([piece.data, piece.indices.astype(np.int32, copy=False)])
            lengths.append(np.diff(piece.indptr))
            self.n_genes: int = piece.shape[1]
        scratch.writer.flush()
        self.stored: Ints = np.concatenate(lengths, dtype=np.int64)
        self._piece_of = np.repeat(np.arange(len(lengths)), list(map(len, lengths)))
        self._starts = np.concatenate([offsets_of(own)[:-1] for own in lengths])

    def csr(self, rows: Ints) -> sparse.csr_array:
        offsets, pieces = offsets_of(self.stored[rows]), self._piece_of[rows]
        widest = np.result_type(*{self._pieces[piece][0] for piece in pieces.tolist()})
        values, genes = np.empty(offsets[-1], widest), np.empty(offsets[-1], np.int32)
        firsts = np.flatnonzero(np.r_[True, (np.diff(rows) != 1) | (np.diff(pieces) != 0)])
        spans = pairwise([*offsets[firsts].tolist(), len(values)])
        starts = self._starts[rows[firsts]].tolist()
        stretches = zip(spans, pieces[firsts].tolist(), starts, strict=True)
        with self._file.handle() as handle:
            for (low, high), piece, start in stretches:
                kind, values_at, genes_at = self._pieces[piece]
                own = values[low:high] if kind == widest else np.empty(high - low, kind)
                read_into(handle, values_at + start * own.itemsize, own.data)
                read_into(handle, genes_at + start * genes.itemsize, genes[low:high].data)
                if kind != widest:
                    values[low:high] = own
        return sparse.csr_array(
            (values, genes, offsets.astype(np.int32)), (len(rows), self.n_genes)
        )

    def take(self, rows: Ints) -> Block:
        return Block.from_scipy(self.csr(rows))


class Striped:
    """Matrices side by side."""

    def __init__(self, parts: list[Stacked]) -> None:
        self._parts = parts
        self.n_genes = sum(part.n_genes for part in parts)
        self.stored: Ints = np.sum([part.stored for part in parts], axis=0)

    def take(self, rows: Ints) -> Block:
        pieces = [part.csr(rows) for part in self._parts]
        return Block.from_scipy(sparse.hstack(pieces, format="csr"))


def unpack(source: Rows, scratch: Scratch) -> Rows:
    """Copy rows, reading them once and in order."""
    return Stacked(_pieces(source, lambda piece: piece), scratch)


def transpose(columns: Rows, scratch: Scratch, seeks: int) -> Rows:
    """Turn a matrix stored by column into rows, a few stripes of genes in memory at a time."""
    stripes = [Stacked([own], scratch) for own in _pieces(columns, lambda piece: piece.T.tocsr())]
    rows = Striped(stripes)
    # Each stretch of rows takes a read from every stripe, so many call for a second, plain copy.
    scattered = seeks * (len(stripes) - 1) * _VALUES_PER_SEEK > rows.stored.sum()
    return unpack(rows, scratch) if scattered else rows


def _pieces(source: Rows, change: Callable[[Any], Any]) -> Iterator[sparse.csr_array]:
    cuts = np.flatnonzero(np.diff(offsets_of(source.stored)[:-1] // _PIECE_VALUES)) + 1
    return ahead(
        lambda rows: change(as_scipy(source.take(rows), source.n_genes)),
        np.split(np.arange(len(source.stored)), cuts),
        workers=min(THREADS, _MOST_WORKERS),
    )


def as_scipy(block: Block, n_genes: int) -> sparse.csr_array:
    values, genes, offsets = block.packed()
    arrays = (values, genes.view(np.int32), offsets.astype(np.int32))
    return sparse.csr_array(arrays, shape=(len(block.starts), n_genes))
