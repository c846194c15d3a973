"""The layouts of X, each read a few rows at a time."""

from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from scoring.arrays import Array, Ints
from scoring.errors import InputError
from scoring.h5ad.guards import damage_is_refused, member
from scoring.rows import Block, corrupt_matrix, offsets_of, runs


class SparseRows:
    """Rows of a CSR matrix, or equally the columns of a CSC one."""

    def __init__(self, values: h5py.Dataset, genes: h5py.Dataset, offsets: Ints, width: int):
        self.values, self._genes, self._offsets = values, genes, offsets
        self.n_genes = width
        self.stored = np.diff(offsets)
        self.compressed = bool(_is_compressed(values) or _is_compressed(genes))

    def take(self, rows: Ints) -> Block:
        firsts, stops = runs(rows)
        values, genes = _read_spans(
            [self.values, self._genes], self._offsets[firsts], self._offsets[stops]
        )
        return Block.from_csr(values, genes, offsets_of(self.stored[rows]), self.n_genes)


class DenseRows:
    def __init__(self, values: h5py.Dataset) -> None:
        self.values = values
        self.n_genes: int = values.shape[1]
        self.stored = np.full(values.shape[0], self.n_genes)
        self.compressed = _is_compressed(values)

    def take(self, rows: Ints) -> Block:
        return Block.from_dense(_read_spans([self.values], *runs(rows))[0])


@dataclass(frozen=True)
class Matrix:
    """X as its header declares it. Nothing as large as its shape has been read."""

    node: Any
    shape: tuple[int, int]
    n_stored: int
    by_column: bool

    @classmethod
    def of(cls, file: h5py.File) -> "Matrix":
        node = member(file, "X")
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

    def lines(self) -> SparseRows | DenseRows:
        """The matrix along the axis it is stored by: its columns if `by_column`, else its rows."""
        if isinstance(self.node, h5py.Dataset):
            return DenseRows(self.node)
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
        return SparseRows(values, genes, offsets, width)


def _read_spans(datasets: list[h5py.Dataset], firsts: Ints, stops: Ints) -> list[Array]:
    """The same ascending spans of each dataset's first axis, joined, in one read each."""
    rest = datasets[0].shape[1:]
    shape = (int((stops - firsts).sum()), *rest)
    arrays = [np.empty(shape, dataset.dtype.newbyteorder("=")) for dataset in datasets]
    if not shape[0]:
        return arrays
    with damage_is_refused():
        wanted, corner = h5py.h5s.create_simple(datasets[0].shape), (0,) * len(rest)
        wanted.select_none()
        for first, length in zip(firsts.tolist(), (stops - firsts).tolist(), strict=True):
            if length:
                wanted.select_hyperslab((first, *corner), (length, *rest), op=h5py.h5s.SELECT_OR)
        for dataset, array in zip(datasets, arrays, strict=True):
            dataset.id.read(h5py.h5s.create_simple(shape), wanted, array)
    return arrays


def _is_compressed(dataset: h5py.Dataset) -> bool:
    return bool(dataset.id.get_create_plist().get_nfilters())


def _no_matrix(file: h5py.File) -> InputError:
    found = [f"{kind}[{key!r}]" for kind in ("layers", "obsm") for key in member(file, kind) or ()]
    advice = f" It does have {', '.join(found[:5])}: copy the right one into X." if found else ""
    return InputError(f"The file has no matrix X, which is where predicted cells go.{advice}")
