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

_MOST_CATEGORIES = 1_000_000
_MOST_BYTES = 1 << 30
_GROUPS = ("categorical", "nullable")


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
            # A name with a slash is stored as a group within a group, and is passed over.
            listed, stored = np.ravel(self._node.attrs.get("column-order", ())), set(self._node)
            self.columns = [key for key in map(as_text, listed) if key in stored]

    @property
    def length(self) -> int:
        """As it is declared: no row has been read."""
        with damage_is_refused():
            node = self._node
            node = node if isinstance(node, h5py.Dataset) else member(node, self._index)
            if isinstance(node, h5py.Group):
                node = member(node, "codes" if "codes" in node else "values")
            return int(node.shape[0])

    def index(self) -> Column:
        return self.column(self._index)

    def column(self, name: str) -> Column:
        with damage_is_refused():
            return Column.of(self._read(name))

    def _read(self, name: str) -> Any:
        most = max(self.length, _MOST_CATEGORIES)
        if isinstance(self._node, h5py.Dataset):  # one compound dataset, before anndata 0.7
            values, uns = _decode(self._node, most)[name], member(self._file, "uns")
            categories = member(uns, f"{name}_categories") if uns else None
        else:
            node = member(self._node, name)
            values = _decode(node, most)
            reference = node.attrs.get("categories")  # set by anndata 0.7
            categories = self_contained(self._file[reference]) if reference else None
        if categories is None:
            return values
        return pd.Categorical.from_codes(values, np.atleast_1d(_decode(categories, most)))


def gene_lists(file: h5py.File) -> dict[str, Callable[[], list[str]]]:
    def read(name: str) -> list[str]:
        with damage_is_refused():
            return [as_text(gene) for gene in _decode(member(lists, name), _MOST_CATEGORIES)]

    with damage_is_refused():
        lists = member(uns, GEARS_LISTS) if (uns := member(file, "uns")) else None
        return {name: partial(read, name) for name in lists or ()}


def _decode(node: Any, most: int) -> Any:
    _check_parts(node, most, depth=2)
    with warnings.catch_warnings(action="ignore", category=anndata.OldFormatWarning):
        return anndata.io.read_elem(node)


def _check_parts(node: Any, most: int, depth: int) -> None:
    """Other kinds of group name their parts in attributes, and those paths could lead anywhere."""
    kind = as_text(node.attrs.get("encoding-type"))
    if isinstance(node, h5py.Group) and depth and kind.startswith(_GROUPS) and len(node) <= 3:
        for key in node:
            _check_parts(member(node, key), most, depth - 1)
    elif isinstance(node, h5py.Group) or node.size > most or node.nbytes > _MOST_BYTES:
        raise InputError(f"The file is corrupt: {node.name!r} is not a column of its table.")
