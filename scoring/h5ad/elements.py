"""The small elements of an .h5ad, such as a column or a mapping's keys, decoded within limits."""

import warnings
from typing import Any

import anndata
import h5py

from scoring.datasets.columns import as_text
from scoring.errors import InputError
from scoring.h5ad.guards import member

_MOST_NAMES = 1_000_000
_MOST_BYTES = 1 << 30
#: A column's text may take this much for each of its rows, and the spare bytes.
_TEXT_BYTES_PER_ROW = 256
_SPARE_TEXT_BYTES = 16 << 20
_MOST_ROWS_AT_ONCE = 4096
_GROUPS = ("categorical", "nullable")


def children(group: h5py.Group) -> dict[str, str]:
    """Map each key of a mapping, such as `layers`, to the name of the node that holds its value."""
    if encoding_of(group) == ("dict", "0.2.0"):  # anndata 0.14 numbers them
        return {key: f"item_{at}" for at, key in enumerate(read_texts(member(group, "keys")))}
    return {key: key for key in group}


def child(group: h5py.Group | None, key: str) -> Any:
    """Return the node of a mapping's key, or None if the mapping or the key is not there."""
    if not isinstance(group, h5py.Group):
        return None
    name = children(group).get(key)
    return member(group, name) if name else None


def encoding_of(node: Any) -> tuple[str, str]:
    return as_text(node.attrs.get("encoding-type")), as_text(node.attrs.get("encoding-version"))


def read_texts(node: Any) -> list[str]:
    return [as_text(text) for text in decode(node, rows=0)]


def decode(node: Any, rows: int) -> Any:
    """Read a column of a table with this many rows, as anndata does."""
    _check_parts(node, rows, depth=2)
    with warnings.catch_warnings(action="ignore", category=anndata.OldFormatWarning):
        return anndata.io.read_elem(node)


def _check_parts(node: Any, rows: int, depth: int) -> None:
    """Other kinds of group name their parts in attributes, and those paths could lead anywhere."""
    kind, _ = encoding_of(node)
    if isinstance(node, h5py.Group) and depth and kind.startswith(_GROUPS) and len(node) <= 3:
        for key in node:
            _check_parts(member(node, key), rows, depth - 1)
        return
    if isinstance(node, h5py.Group) or node.size > max(rows, _MOST_NAMES):
        raise InputError(f"The file is corrupt: {node.name!r} is not a column of its table.")
    is_text = node.dtype.hasobject or node.dtype.kind == "S"
    limit = rows * _TEXT_BYTES_PER_ROW + _SPARE_TEXT_BYTES if is_text else _MOST_BYTES
    if node.nbytes > limit or (node.dtype.hasobject and _text_is_longer(node, limit)):
        raise InputError(
            f"{node.name.lstrip('/')!r} holds more than the limit of {limit / 1e6:,.0f} MB. "
            "Labels and names must be short."
        )


def _text_is_longer(dataset: h5py.Dataset, limit: int) -> bool:
    """Count the bytes of strings, which no header declares. The first pieces read are small."""
    start, step, total = 0, 1, 0
    while dataset.ndim and start < len(dataset) and total <= limit:
        piece = dataset[start : start + step]
        columns = [piece[name] for name in piece.dtype.names] if piece.dtype.names else [piece]
        total += sum(sum(map(len, column.flat)) for column in columns if column.dtype.hasobject)
        start, step = start + step, min(2 * step, _MOST_ROWS_AT_ONCE)
    return total > limit
