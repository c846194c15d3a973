"""Single columns of `obs` and `var`, decoded by anndata, in the layouts it has used since 0.5."""

from collections.abc import Callable
from functools import partial
from typing import Any

import h5py
import numpy as np
import pandas as pd

from scoring.datasets.columns import Column, as_text
from scoring.datasets.dataset import GEARS_LISTS
from scoring.errors import InputError
from scoring.h5ad.elements import child, children, decode, encoding_of, read_texts
from scoring.h5ad.guards import damage_is_refused, member, self_contained


class Table:
    def __init__(self, file: h5py.File, name: str) -> None:
        self._node = member(file, name)
        self._file = file
        if self._node is None:
            raise InputError(f"The file is HDF5 but not an .h5ad: it has no {name!r} table.")
        #: By column, the name that it is stored under.
        self._keys: dict[str, str]
        if isinstance(self._node, h5py.Dataset):
            self._index, *names = self._node.dtype.names
            self._keys = {name: name for name in names}
        elif encoding_of(self._node) == ("dataframe", "0.3.0"):  # anndata 0.14 numbers them
            names, index = read_texts(member(self._node, "columns")), self._node.attrs["df:index"]
            self._index = f"column_{index}"
            self._keys = {name: f"column_{at}" for at, name in enumerate(names) if at != index}
        else:
            self._index = as_text(self._node.attrs["_index"])
            # A name with a slash is stored as a group within a group, and is passed over.
            listed, stored = np.ravel(self._node.attrs.get("column-order", ())), set(self._node)
            self._keys = {name: name for name in map(as_text, listed) if name in stored}
        self.columns = list(self._keys)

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
        with damage_is_refused():
            return Column.of(self._read(self._index))

    def column(self, name: str) -> Column:
        with damage_is_refused():
            return Column.of(self._read(self._keys[name]))

    def _read(self, name: str) -> Any:
        rows = self.length
        if isinstance(self._node, h5py.Dataset):  # one compound dataset, before anndata 0.7
            values, uns = decode(self._node, rows)[name], member(self._file, "uns")
            categories = member(uns, f"{name}_categories") if uns else None
        else:
            node = member(self._node, name)
            values = decode(node, rows)
            reference = node.attrs.get("categories")  # set by anndata 0.7
            categories = self_contained(self._file[reference]) if reference else None
        if categories is None:
            return values
        return pd.Categorical.from_codes(values, np.atleast_1d(decode(categories, rows)))


def gene_lists(file: h5py.File) -> dict[str, Callable[[], list[str]]]:
    def read(node_name: str) -> list[str]:
        with damage_is_refused():
            return read_texts(member(lists, node_name))

    with damage_is_refused():
        lists = child(member(file, "uns"), GEARS_LISTS)
        nodes = children(lists) if lists else {}
    return {label: partial(read, node_name) for label, node_name in nodes.items()}
