"""The values that a batch hands to the rank test, in memory or, past a limit, in a scratch file."""

import mmap
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scoring.arrays import Array, Ints

#: Only a batch with a very large group passes this. Each value is 4 bytes.
MOST_IN_MEMORY = 160 << 20


@dataclass(frozen=True)
class Keys:
    """Normalised non-zero values by block and gene, laid out as `ranks.rank_sums` describes."""

    bits: Array
    bases: Ints
    bounds: Array
    first_blocks: Ints
    #: Gives back the memory of the values read so far, if they can be read again from a file.
    release: Callable[[], None]


class InMemory:
    """Room for block i's values from `room[i]`, in a buffer that the next batch may take over."""

    def __init__(self, room: Ints, previous: "InMemory | Spilled | None") -> None:
        self._room = room
        if isinstance(previous, InMemory) and len(previous._buffer) >= room[-1]:
            self._buffer: Array = previous._buffer
        else:
            self._buffer = np.empty(int(room[-1] * 1.1), np.float32)

    def lend(self, block: int) -> Array:
        return self._buffer[self._room[block] : self._room[block + 1]]

    def keep(self, block: int, values: Array) -> None:
        """They were written in place."""

    def keys(self, bounds: Array, first_blocks: Ints) -> Keys:
        bits = self._buffer.view(np.int32)[: self._room[-1]]
        return Keys(bits, self._room[:-1], bounds, first_blocks, lambda: None)


class Spilled:
    """The same on disk. Each block is in gene order, so a few genes touch little of the file."""

    def __init__(self, room: Ints) -> None:
        self._room, self._lock = room, threading.Lock()
        self._file = tempfile.TemporaryFile(prefix="cellboard-")  # noqa: SIM115 (`keys` closes it)
        self._file.truncate(4 * int(room[-1]))

    def lend(self, block: int) -> Array:
        return np.empty(self._room[block + 1] - self._room[block], np.float32)

    def keep(self, block: int, values: Array) -> None:
        with self._lock:
            self._file.seek(4 * int(self._room[block]))
            self._file.write(values.data)

    def keys(self, bounds: Array, first_blocks: Ints) -> Keys:
        with self._file:
            self._file.flush()
            mapped = mmap.mmap(self._file.fileno(), 0)

        def release() -> None:
            if hasattr(mmap, "MADV_DONTNEED"):  # Windows takes such pages back unasked
                mapped.madvise(mmap.MADV_DONTNEED)

        return Keys(np.frombuffer(mapped, np.int32), self._room[:-1], bounds, first_blocks, release)


def shelf(room: Ints, previous: InMemory | Spilled | None) -> InMemory | Spilled:
    return Spilled(room) if room[-1] > MOST_IN_MEMORY else InMemory(room, previous)
