"""The small elements of an .h5ad, such as a column or a mapping's keys, decoded within limits."""

import warnings
from typing import Any

import anndata
import h5py

from scoring.datasets.columns import as_text
from scoring.errors import InputError
from scoring.h5ad.guards import member

MOST_NAMES = 1_000_000
_MOST_BYTES = 1 << 30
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
    return [as_text(text) for text in decode(node, MOST_NAMES)]


def decode(node: Any, most: int) -> Any:
    """Read a column of at most `most` values, as anndata does."""
    _check_parts(node, most, depth=2)
    with warnings.catch_warnings(action="ignore", category=anndata.OldFormatWarning):
        return anndata.io.read_elem(node)


def _check_parts(node: Any, most: int, depth: int) -> None:
    """Other kinds of group name their parts in attributes, and those paths could lead anywhere."""
    kind, _ = encoding_of(node)
    if isinstance(node, h5py.Group) and depth and kind.startswith(_GROUPS) and len(node) <= 3:
        for key in node:
            _check_parts(member(node, key), most, depth - 1)
    elif isinstance(node, h5py.Group) or node.size > most or node.nbytes > _MOST_BYTES:
        raise InputError(f"The file is corrupt: {node.name!r} is not a column of its table.")
