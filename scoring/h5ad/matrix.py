"""The layouts of X, each read a few rows at a time."""

from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from scoring.arrays import Ints
from scoring.errors import InputError, Mendable, examples, flag
from scoring.files import SharedFile
from scoring.h5ad.elements import child, children
from scoring.h5ad.guards import damage_is_refused, member
from scoring.h5ad.spans import Spans, filters_of
from scoring.rows import BLOCK_VALUES, Block, corrupt_matrix, offsets_of, runs


class SparseRows:
    """Rows of a CSR matrix, or equally the columns of a CSC one."""

    def __init__(
        self,
        values: h5py.Dataset,
        genes: h5py.Dataset,
        offsets: Ints,
        width: int,
        raw: SharedFile | None,
    ) -> None:
        self.values, self._offsets = values, offsets
        self._arrays = Spans(values, raw), Spans(genes, raw)
        self.n_genes = width
        self.stored = np.diff(offsets)
        self.compressed = bool(filters_of(values) or filters_of(genes))

    def take(self, rows: Ints) -> Block:
        firsts, stops = runs(rows)
        values, genes = (a.read(self._offsets[firsts], self._offsets[stops]) for a in self._arrays)
        return Block.from_csr(values, genes, offsets_of(self.stored[rows]), self.n_genes)


class DenseRows:
    def __init__(self, values: h5py.Dataset, raw: SharedFile | None) -> None:
        self.values, self._spans = values, Spans(values, raw)
        self.n_genes: int = values.shape[1]
        self.stored = np.full(values.shape[0], self.n_genes)
        self.compressed = bool(filters_of(values))

    def take(self, rows: Ints) -> Block:
        return Block.from_dense(self._spans.read(*runs(rows)))


@dataclass(frozen=True)
class Matrix:
    """X as its header declares it. Nothing as large as its shape has been read."""

    node: Any
    shape: tuple[int, int]
    n_stored: int
    by_column: bool

    @classmethod
    def of(cls, file: h5py.File, where: str = "X") -> "Matrix":
        kind, _, name = where.rpartition("/") if where == "X" else where.partition("/")
        if kind and name not in (have := other_matrices(file, kind)):
            raise InputError(
                f"The file has no {kind}[{name!r}]; it has {examples(have) or 'none'}."
            )
        node = child(member(file, kind), name) if kind else member(file, name)
        if node is None or (isinstance(node, h5py.Dataset) and node.shape is None):
            raise _no_matrix(file)
        if isinstance(node, h5py.Dataset):
            values, shape, layout = node, node.shape, "dense"
        else:
            values = member(node, "data")
            shape = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
            layout = str(node.attrs.get("encoding-type", node.attrs.get("h5sparse_format")))
        if values is None or shape is None or len(shape) != 2 or min(shape) < 0:
            raise corrupt_matrix("it is not a dense, CSR or CSC matrix of cells by genes")
        if values.dtype.kind not in "biuf":
            raise InputError(f"X holds {values.dtype} values, not numbers. It must hold counts.")
        return cls(node, (int(shape[0]), int(shape[1])), int(values.size), "csc" in layout)

    def lines(self, raw: SharedFile | None) -> SparseRows | DenseRows:
        """The matrix along the axis it is stored by: its columns if `by_column`, else its rows."""
        if isinstance(self.node, h5py.Dataset):
            return DenseRows(self.node, raw)
        length, width = reversed(self.shape) if self.by_column else self.shape
        with damage_is_refused():
            values, genes, offsets = (member(self.node, n) for n in ("data", "indices", "indptr"))
            if not values.shape == genes.shape == (self.n_stored,) or genes.dtype.kind not in "iu":
                raise corrupt_matrix("its indices do not match its values")
            if offsets.shape != (length + 1,) or offsets.dtype.kind not in "iu":
                raise corrupt_matrix("its offsets (indptr) do not match its shape")
            offsets = offsets[:].astype(np.int64)
        if offsets[0] or offsets[-1] > self.n_stored or (offsets[1:] < offsets[:-1]).any():
            raise corrupt_matrix("its offsets (indptr) fall, or run past its values")
        if np.diff(offsets).max() > max(BLOCK_VALUES, 2 * width):
            raise corrupt_matrix("one of its lines holds far more values than it has places")
        return SparseRows(values, genes, offsets, width, raw)


def other_matrices(file: h5py.File, kind: str) -> list[str]:
    """The names under `layers` or `obsm`."""
    with damage_is_refused():
        group = member(file, kind)
        return list(children(group)) if isinstance(group, h5py.Group) else []


def _no_matrix(file: h5py.File) -> InputError:
    problem = "The file has no matrix X, which is where predicted cells go."
    found = [(kind, key) for kind in ("layers", "obsm") for key in other_matrices(file, kind)]
    if not found:
        return InputError(problem)
    named = ", ".join(f"{kind}[{key[:60]!r}]" for kind, key in found[:5])
    option = flag("--layer" if found[0][0] == "layers" else "--obsm", found[0][1])
    return InputError(
        Mendable(f"{problem} It does have {named}: copy the right one into X.", option)
    )
