"""Opening HDF5 without trusting it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers the compression filters)

from scoring.errors import InputError, counted

_RESAVE = "Write it with `adata.write_h5ad(path)` and send that file."
_MOST_CHUNK_BYTES = 512 << 20
#: HDF5 takes kilobytes of memory for each chunk that a read meets, however few its values.
_TINY_CHUNK, _MOST_TINY_CHUNKS = 256, 50_000
_SIGNATURES = {
    b"PK\x03\x04": "a zip archive. Send the .h5ad that is inside it.",
    b"X\n\x00\x00": "an RDS file from R. Convert it to .h5ad, for example with anndataR.",
    b"\x28\xb5\x2f\xfd": "a zstd file. Unpack it, or pack the .h5ad with `cellboard prep`.",
} | {
    signature: f"{kind} archive or an RDS file from R. Unpack it, or convert it to .h5ad."
    for signature, kind in ((b"\x1f\x8b", "a gzip"), (b"BZh", "a bzip2"), (b"\xfd7zXZ", "an xz"))
}


def open_hdf5(path: Path) -> h5py.File:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}")
    with path.open("rb") as raw:
        head = raw.read(8)
    if not head:
        raise InputError(f"The file is empty. {_RESAVE}")
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            raise InputError(f"The file is not an .h5ad: it looks like {kind}")
    if not h5py.is_hdf5(path):
        raise InputError(f"The file is not an .h5ad: it is not HDF5. {_RESAVE}")
    with damage_is_refused():
        # Without a chunk cache, uncompressed rows go straight from the file into our buffers.
        return h5py.File(path, "r", rdcc_nbytes=0, locking=False)


@contextmanager
def damage_is_refused() -> Iterator[None]:
    """Blame the file for whatever goes wrong while it is decoded, unless the system failed."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        if "truncated file" in str(error):
            raise InputError(
                "The file is cut off (truncated): it ends before its own header says it should. "
                "The copy or the write was probably interrupted. Write it again and resend it."
            ) from error
        raise InputError(f"The file is corrupt: part of it cannot be read. {_RESAVE}") from error


def member(group: h5py.Group, name: str) -> Any:
    """`group[name]`, or None. Refuses anything that could read bytes of another file."""
    if "/" in name or (link := group.get(name, getlink=True)) is None:
        return None
    if not isinstance(link, h5py.HardLink):
        raise _points_elsewhere(f"{group.name.rstrip('/')}/{name}")
    return self_contained(group[name])


def self_contained(node: Any) -> Any:
    if isinstance(node, h5py.Dataset):
        # `is_virtual` would keep the list of its sources open, which crashes HDF5 at exit.
        virtual = node.id.get_create_plist().get_layout() == h5py.h5d.VIRTUAL
        if virtual or node.external:
            raise _points_elsewhere(node.name)
        _refuse_costly(node)
    return node


def _refuse_costly(dataset: h5py.Dataset) -> None:
    """Refuse a dataset that takes little room in the file, and far more to read."""
    name, settings = dataset.name.lstrip("/"), dataset.id.get_create_plist()
    if dataset.chunks:
        chunk_size = math.prod(dataset.chunks)
        if chunk_size * dataset.dtype.itemsize > _MOST_CHUNK_BYTES:  # each is unpacked whole
            raise InputError(
                f"{name!r} is stored in chunks above the limit of {_MOST_CHUNK_BYTES >> 20} MiB "
                f"each. {_RESAVE}"
            )
        n_chunks = math.prod(
            -(-length // step) for length, step in zip(dataset.shape, dataset.chunks, strict=True)
        )
        whole_rows = dataset.ndim == 2 and dataset.chunks[1] >= dataset.shape[1]
        if n_chunks > _MOST_TINY_CHUNKS and chunk_size < _TINY_CHUNK and not whole_rows:
            raise InputError(
                f"{name!r} is stored in {n_chunks:,} chunks of {counted(chunk_size, 'value')}, "
                f"and the limit is {_MOST_TINY_CHUNKS:,} of that size. {_RESAVE}"
            )
    # Whatever was never written reads as the fill value. Zeros are harmless: they are not kept.
    if settings.fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED and dataset.size:
        if dataset.chunks:
            unwritten = dataset.id.get_num_chunks() < n_chunks
        else:
            unwritten = not dataset.id.get_storage_size()
        if unwritten and dataset.fillvalue:
            raise InputError(
                f"{name!r} declares {counted(dataset.size, 'value')}, but some or all of them "
                f"were never written. {_RESAVE}"
            )


def _points_elsewhere(name: str) -> InputError:
    return InputError(
        f"{name.lstrip('/')!r} is a link, or an external or virtual dataset. That is not allowed: "
        f"the file must hold its own data. {_RESAVE}"
    )
