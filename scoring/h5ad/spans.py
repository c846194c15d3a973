"""Stretches of a dataset's first axis, read by several threads at once.

h5py lets one thread in at a time, and holds the others back while it inflates. So where a dataset
is plain or gzip, HDF5 is only asked where its bytes are. Anything unusual is left to h5py.
"""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from scoring.arrays import Array, Ints
from scoring.files import SharedFile, read_into
from scoring.h5ad.guards import damage_is_refused

try:
    from isal import isal_zlib as zlib  # twice as fast, but not built for every processor
except ImportError:
    import zlib  # type: ignore[no-redef, unused-ignore]

_FEWEST_CHUNK_BYTES = 4096
_MOST_BAND_BYTES = 128 << 20  # each thread holds one band of chunks


def raw_bytes(file: h5py.File, cleanup: ExitStack) -> SharedFile | None:
    """Open the file that HDF5 is reading a second time. None if HDF5 alone can read it safely."""
    if (file.mode, file.driver, file.userblock_size) != ("r", "sec2", 0):
        return None
    with suppress(OSError):  # the file of a backed AnnData may have lost its name
        raw = SharedFile(Path(file.filename), cleanup)
        with raw.handle() as handle:
            if os.path.sameopenfile(handle.fileno(), file.id.get_vfd_handle()):
                return raw
    return None


class Spans:
    def __init__(self, dataset: h5py.Dataset, raw: SharedFile | None) -> None:
        self._rest, self._dtype = dataset.shape[1:], dataset.dtype.newbyteorder("=")
        with damage_is_refused():
            direct = _direct(dataset, raw) if raw else None
            self._fill = direct or partial(_through_h5py, dataset)

    def read(self, firsts: Ints, stops: Ints) -> Array:
        """These ascending spans, joined."""
        out = np.empty((int((stops - firsts).sum()), *self._rest), self._dtype)
        if len(out):
            with damage_is_refused():
                self._fill(firsts[stops > firsts], stops[stops > firsts], out)
        return out


def filters_of(dataset: h5py.Dataset) -> list[int]:
    settings = dataset.id.get_create_plist()
    return [settings.get_filter(number)[0] for number in range(settings.get_nfilters())]


def _through_h5py(dataset: h5py.Dataset, firsts: Ints, stops: Ints, out: Array) -> None:
    wanted, rest = h5py.h5s.create_simple(dataset.shape), out.shape[1:]
    wanted.select_none()
    for first, length in zip(firsts.tolist(), (stops - firsts).tolist(), strict=True):
        wanted.select_hyperslab((first, *[0] * len(rest)), (length, *rest), op=h5py.h5s.SELECT_OR)
    dataset.id.read(h5py.h5s.create_simple(out.shape), wanted, out)


@dataclass(frozen=True)
class _Chunks:
    """A dataset as a matrix of chunks. A band is the chunks that hold the same rows."""

    file: SharedFile
    shape: tuple[int, ...]
    #: By band and chunk: its offset in the file, and its size there.
    places: Ints
    gzip: bool

    def read_rows(self, firsts: Ints, stops: Ints, out: Array) -> None:
        """For plain chunks of whole rows. Those that adjoin in the file take one read."""
        row, rest = out[:1].nbytes, out.reshape(-1).view(np.uint8)
        reads: list[list[int]] = []
        for band, low, high in self._pieces(firsts, stops):
            offset, size = int(self.places[band, 0, 0]) + low * row, (high - low) * row
            if reads and sum(reads[-1]) == offset:
                reads[-1][1] += size
            else:
                reads.append([offset, size])
        with self.file.handle() as handle:
            for offset, size in reads:
                read_into(handle, offset, rest[:size].data)
                rest = rest[size:]

    def read_bands(self, firsts: Ints, stops: Ints, out: Array) -> None:
        rest, width = out.reshape(len(out), -1), self.shape[1]
        for band, pieces in groupby(self._pieces(firsts, stops), itemgetter(0)):
            chunks = [self._whole(at, n, out.dtype) for at, n in self.places[band].tolist()]
            for _, low, high in pieces:
                part, rest = rest[: high - low], rest[high - low :]
                for left, chunk in zip(range(0, part.shape[1], width), chunks, strict=True):
                    part[:, left : left + width] = chunk[low:high, : part.shape[1] - left]

    def _pieces(self, firsts: Ints, stops: Ints) -> Iterator[tuple[int, int, int]]:
        """Each band that a span meets, and where in it the span begins and stops."""
        height = self.shape[0]
        for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True):
            for band in range(first // height, (stop - 1) // height + 1):
                yield band, max(first - band * height, 0), min(stop - band * height, height)

    def _whole(self, offset: int, size: int, dtype: np.dtype[Any]) -> Array:
        data = self.file.read(offset, size)
        if self.gzip:
            stream = zlib.decompressobj()
            data = stream.decompress(data, math.prod(self.shape) * dtype.itemsize + 1)
            if not stream.eof:
                raise ValueError("A chunk is cut off, or too long")
        return np.frombuffer(data, dtype).reshape(self.shape)


def _direct(dataset: h5py.Dataset, raw: SharedFile) -> Callable[[Ints, Ints, Array], None] | None:
    dtype, filters = dataset.dtype, filters_of(dataset)
    if (
        not (hasattr(dataset.id, "chunk_iter") and dataset.size)
        or not (dtype.isnative and dataset.id.get_type() == h5py.h5t.py_create(dtype))
        or filters not in ([], [h5py.h5z.FILTER_DEFLATE])
    ):
        return None
    shape, chunk = ((*own, 1)[:2] for own in (dataset.shape, dataset.chunks or dataset.shape))
    size = math.prod(chunk) * dtype.itemsize
    found: list[tuple[int, ...]] = []
    if not dataset.chunks:
        if (offset := dataset.id.get_offset()) is not None:
            found.append((0, 0, offset, dataset.id.get_storage_size(), 0))
    elif size >= _FEWEST_CHUNK_BYTES:
        dataset.id.chunk_iter(
            lambda c: found.append(
                (*(*c.chunk_offset, 0)[:2], c.byte_offset, c.size, c.filter_mask)
            )
        )
    grid = (-(-shape[0] // chunk[0]), -(-shape[1] // chunk[1]))
    with raw.handle() as handle:
        end = handle.seek(0, os.SEEK_END)
    if len(found) != math.prod(grid):
        return None
    found.sort()
    for number, (top, left, offset, stored, unfiltered) in enumerate(found):
        expected = (number // grid[1] * chunk[0], number % grid[1] * chunk[1])
        fits = stored <= 2 * size if filters else stored == size
        if (top, left) != expected or unfiltered or not fits or offset + stored > end:
            return None
    chunks = _Chunks(raw, chunk, np.array(found)[:, 2:4].reshape(*grid, 2), bool(filters))
    if not filters and chunk[1] == shape[1]:
        return chunks.read_rows
    return chunks.read_bands if size * grid[1] <= _MOST_BAND_BYTES else None
