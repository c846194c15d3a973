"""Cells as rows of a sparse matrix, wherever they are kept."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from scoring.arrays import Array, Floats, Ints
from scoring.errors import InputError
from scoring.kernels import moments
from scoring.kernels.rows import sparsify, tidy

BLOCK_VALUES = 8 << 20


def corrupt_matrix(detail: str) -> InputError:
    return InputError(
        f"The matrix X is corrupt: {detail}. Build it again with scipy.sparse and write the file "
        "with `adata.write_h5ad(path)`."
    )


@dataclass
class Block:
    """Some rows in memory, each sorted by gene with no duplicate and no stored zero.

    Row i is `values[starts[i]:ends[i]]`, of the genes at the same positions of `genes`.
    """

    values: Array
    genes: Array
    starts: Ints
    ends: Ints
    totals: Floats = field(init=False)
    #: The bits that `kernels.rows` names.
    traits: Array = field(init=False)

    @classmethod
    def from_csr(cls, values: Array, genes: Array, offsets: Ints, n_genes: int) -> Self:
        """Take over CSR arrays of any numeric type, which need not be canonical or even valid."""
        if genes.dtype.itemsize > 4:
            genes = genes.clip(-1, n_genes)
        genes = genes.astype(np.int32, copy=False).view(np.uint32)
        block = cls(as_floats(values), genes, offsets[:-1], offsets[1:].copy())
        block.totals = np.empty(len(block.starts))
        block.traits = np.empty(len(block.starts), np.uint8)
        if not tidy(
            block.values, genes, block.starts, block.ends, n_genes, block.totals, block.traits
        ):
            raise corrupt_matrix("it has column indices out of range")
        return block

    @classmethod
    def from_dense(cls, matrix: Array) -> Self:
        """Take over a dense matrix of any numeric type."""
        dense = np.ascontiguousarray(as_floats(matrix))
        # A row's entries never get ahead of the dense row they come from, so they can share it.
        values, genes = dense.reshape(-1), np.empty(dense.size, np.uint32)
        offsets = np.empty(len(dense) + 1, np.int64)
        sparsify(dense, values, genes, offsets)
        return cls.from_csr(values, genes, offsets, dense.shape[1])

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        """Take over a CSR matrix."""
        offsets = matrix.indptr.astype(np.int64)
        return cls.from_csr(matrix.data, matrix.indices, offsets, matrix.shape[1])

    def row(self, i: int) -> tuple[Array, Array]:
        span = slice(self.starts[i], self.ends[i])
        return self.values[span], self.genes[span]

    def csr(self, order: Ints) -> tuple[Array, Array, Ints]:
        """A copy of the given rows, as CSR arrays."""
        values, genes = zip(*map(self.row, order.tolist()), strict=True)
        lengths = (self.ends - self.starts)[order]
        return np.concatenate(values), np.concatenate(genes), offsets_of(lengths)

    def packed(self) -> tuple[Array, Array, Ints]:
        """All its rows as CSR arrays, which are copies only if there are gaps to close."""
        if (self.starts[1:] != self.ends[:-1]).any():
            return self.csr(np.arange(len(self.starts)))
        return self.values[: self.ends[-1]], self.genes[: self.ends[-1]], np.r_[0, self.ends]


class Rows(Protocol):
    n_genes: int
    #: For each row, an upper bound on its number of non-zero values.
    stored: Ints

    def take(self, rows: Ints) -> Block:
        """Read the given rows, which ascend. Several threads may call this at once."""
        ...


def blocks(source: Rows, rows: Ints, most_rows: int = moments.MAX_ROWS) -> Iterator[Ints]:
    """Cut rows into even parts, each small enough to hold in memory and to hand to a kernel."""
    by_values = -(-int(source.stored[rows].sum()) // BLOCK_VALUES)
    by_rows = -(-len(rows) // min(most_rows, moments.MAX_ROWS))
    for part in np.array_split(rows, min(len(rows), max(by_values, by_rows))) if len(rows) else ():
        if len(part) > 1 and source.stored[part].sum() > 2 * BLOCK_VALUES:  # very uneven rows
            yield from blocks(source, part, most_rows)
        else:
            yield part


def runs(rows: Ints) -> tuple[Ints, Ints]:
    """Where each stretch of consecutive rows begins, and where it stops."""
    breaks = np.flatnonzero(np.diff(rows) != 1)
    return rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, -1]] + 1


def count_runs(groups: dict[str, dict[str, Ints]]) -> int:
    return sum(len(runs(rows)[0]) for panel in groups.values() for rows in panel.values())


def offsets_of(lengths: Array) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def as_floats(values: Array) -> Array:
    """The same numbers as float32 if it holds them all exactly, else as float64."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32, copy=False)
    if np.can_cast(values.dtype, np.float32) or np.array_equal(narrow, values):
        return narrow
    return values.astype(np.float64, copy=False)


class MemoryRows:
    """Rows of CSR arrays that are already in memory."""

    def __init__(self, values: Array, genes: Array, offsets: Array, n_genes: int) -> None:
        self._values, self._genes, self._offsets = values, genes, offsets
        self.n_genes, self.stored = n_genes, np.diff(offsets).astype(np.int64)

    def take(self, rows: Ints) -> Block:
        spans = [slice(self._offsets[row], self._offsets[row + 1]) for row in rows.tolist()]
        values, genes = (np.concatenate([a[s] for s in spans]) for a in (self._values, self._genes))
        return Block.from_csr(values, genes, offsets_of(self.stored[rows]), self.n_genes)
