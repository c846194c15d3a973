"""Single columns of `obs` and `var`, decoded by anndata, in the layouts it has used since 0.5."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd

from scoring.datasets.columns import Column, as_text
from scoring.datasets.dataset import GEARS_LISTS
from scoring.errors import InputError
from scoring.h5ad.guards import damage_is_refused, member, self_contained

_MOST_ROWS = 100_000_000


class Table:
    def __init__(self, file: h5py.File, name: str) -> None:
        self._node = member(file, name)
        self._file = file
        if self._node is None:
            raise InputError(f"The file is HDF5 but not an .h5ad: it has no {name!r} table.")
        if isinstance(self._node, h5py.Dataset):
            self._index, *self.columns = self._node.dtype.names
        else:
            self._index = as_text(self._node.attrs["_index"])
            self.columns = [key for key in self._node if key not in (self._index, "__categories")]

    def index(self) -> Column:
        return self.column(self._index)

    def column(self, name: str) -> Column:
        with damage_is_refused():
            return Column.of(self._read(name))

    def _read(self, name: str) -> Any:
        if isinstance(self._node, h5py.Dataset):  # one compound dataset, before anndata 0.7
            values, uns = _decode(self._node)[name], member(self._file, "uns")
            categories = member(uns, f"{name}_categories") if uns else None
        else:
            node = member(self._node, name)
            values, reference = _decode(node), node.attrs.get("categories")  # set by anndata 0.7
            categories = self_contained(self._file[reference]) if reference else None
        if categories is None:
            return values
        return pd.Categorical.from_codes(values, np.atleast_1d(_decode(categories)))


def gene_lists(file: h5py.File) -> dict[str, Callable[[], list[str]]]:
    def read(name: str) -> list[str]:
        with damage_is_refused():
            return [as_text(gene) for gene in _decode(member(lists, name))]

    with damage_is_refused():
        lists = member(uns, GEARS_LISTS) if (uns := member(file, "uns")) else None
        return {name: partial(read, name) for name in lists or ()}


def _decode(node: Any) -> Any:
    _check_parts(node, depth=2)
    with warnings.catch_warnings(action="ignore", category=anndata.OldFormatWarning):
        return anndata.io.read_elem(node)


def _check_parts(node: Any, depth: int) -> None:
    if isinstance(node, h5py.Group) and depth:
        for key in node:
            _check_parts(member(node, key), depth - 1)
    elif isinstance(node, h5py.Group) or node.size > _MOST_ROWS:
        raise InputError(f"The file is corrupt: {node.name!r} is not a column of a table.")
