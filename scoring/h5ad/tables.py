"""Single columns of `obs` and `var`, decoded by anndata, in the layouts it has used since 0.5."""

import warnings
from dataclasses import dataclass
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd

from scoring.arrays import Ints
from scoring.errors import InputError
from scoring.h5ad.guards import damage_is_refused, member, self_contained

_MOST_ROWS = 100_000_000


@dataclass(frozen=True)
class Column:
    """Row i holds `names[codes[i]]`, or nothing where its code is -1.

    Names are stripped of spaces and in the order of the file's categories, else sorted.
    """

    names: list[str]
    codes: Ints
    numeric: bool

    def values(self) -> list[str]:
        names = [*self.names, ""]
        return [names[code] for code in self.codes.tolist()]

    def renamed(self, texts: list[str]) -> "Column":
        """With each name replaced. Names that become equal merge, and an empty one is no label."""
        names = [text for text in dict.fromkeys(texts) if text]
        position = {text: code for code, text in enumerate(names)}
        recode = np.array([*(position.get(text, -1) for text in texts), -1])
        return Column(names, recode[self.codes], self.numeric)

    def groups(self) -> dict[str, Ints]:
        """The rows that hold each name."""
        order = np.argsort(self.codes, kind="stable")
        bounds = np.searchsorted(self.codes[order], np.arange(len(self.names) + 1))
        return {name: order[bounds[i] : bounds[i + 1]] for i, name in enumerate(self.names)}


class Table:
    def __init__(self, file: h5py.File, name: str) -> None:
        self._node = member(file, name)
        self._file = file
        if self._node is None:
            raise InputError(f"The file is HDF5 but not an .h5ad: it has no {name!r} table.")
        if isinstance(self._node, h5py.Dataset):
            self._index, *self.columns = self._node.dtype.names
        else:
            self._index = _text(self._node.attrs["_index"])
            self.columns = [key for key in self._node if key not in (self._index, "__categories")]

    def index(self) -> Column:
        return self.column(self._index)

    def column(self, name: str) -> Column:
        with damage_is_refused():
            read = pd.Categorical(self._read(name)).remove_unused_categories()
            texts = [_text(category).strip() for category in read.categories]
        return Column(texts, read.codes, read.categories.dtype.kind in "iufb").renamed(texts)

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


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
