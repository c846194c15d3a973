"""Reading, naming and flushing files in ways that Linux, macOS and Windows all have."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path
from queue import SimpleQueue

from scoring.threads import THREADS


class SharedFile:
    """A file that several threads read at once, each through a handle of its own.

    The handles are opened at the start, so it does not matter what becomes of the file's name.
    """

    def __init__(self, path: Path, cleanup: ExitStack) -> None:
        self._idle: SimpleQueue[FileIO] = SimpleQueue()
        for _ in range(THREADS):
            self._idle.put(cleanup.enter_context(FileIO(path)))

    @contextmanager
    def handle(self) -> Iterator[FileIO]:
        """Lend a handle, whose position no other thread moves."""
        handle = self._idle.get()
        try:
            yield handle
        finally:
            self._idle.put(handle)

    def read(self, offset: int, size: int) -> bytes:
        """Read `size` bytes from `offset`, or as many as there are."""
        with self.handle() as handle:
            handle.seek(offset)
            return handle.read(size)


def read_into(handle: FileIO, offset: int, buffer: memoryview) -> None:
    """Fill the buffer with the bytes from `offset` on."""
    handle.seek(offset)
    if handle.readinto(buffer) != buffer.nbytes:
        raise ValueError("truncated file")


@contextmanager
def scratch_path() -> Iterator[Path]:
    """Yield the path of a new, empty file, which is deleted at the end of the block.

    Open it as "r+b". If a file was truncated, as "wb" does, ext4 writes it out when it is closed.
    """
    descriptor, name = tempfile.mkstemp(prefix="cellboard-")
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def drop_name(path: Path) -> None:
    """Delete the name of an open scratch file, so that not even a killed process leaves it."""
    with suppress(PermissionError):  # Windows keeps the name for as long as the file is open
        path.unlink()


def sync(path: Path) -> None:
    """Wait until a file's content, or the names in a folder, are on the disk."""
    if not path.is_dir():
        flags = os.O_RDWR  # Windows flushes only what it may write
    elif hasattr(os, "O_DIRECTORY"):
        flags = os.O_DIRECTORY
    else:
        return  # Windows cannot open a folder, and journals its names
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_contents(folder: Path) -> None:
    """Write every file and folder inside a folder through to the disk."""
    for path in folder.rglob("*"):
        sync(path)
