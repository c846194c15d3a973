"""Bytes on their way in or out. They take turns for threads, so that pages always have some."""

import fcntl
import io
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from django.db import close_old_connections
from django.http import HttpRequest
from django.utils import timezone

from leaderboard.checksum import Checksum
from leaderboard.refusals import RefusalError
from leaderboard.submissions import intake, space
from leaderboard.submissions.models import Upload

MOST_AT_ONCE = 320
_PIECE = 128 << 10
_SILENCE_SECONDS = 30
_CHECKPOINT_SECONDS = 5
_CHECKPOINT_BYTES = 512 << 20

_slots = threading.BoundedSemaphore(MOST_AT_ONCE)
# At a deadline hundreds come at once. Were all to use the database, pages would wait behind them.
_turns = threading.BoundedSemaphore(2)


@contextmanager
def _slot(request: HttpRequest) -> Iterator[None]:
    if not _slots.acquire(blocking=False):
        raise RefusalError(503, "The server is busy with other files. Try again in a moment.")
    if connection := request.META.get("gunicorn.socket"):
        connection.settimeout(_SILENCE_SECONDS)
    try:
        yield
    finally:
        _slots.release()


@contextmanager
def turn_of(request: HttpRequest) -> Iterator[None]:
    """Around the whole of any request about an upload."""
    with _slot(request), _turns:
        yield


@contextmanager
def _aside() -> Iterator[None]:
    """Give up the turn, and the database's connection, while waiting for the network or disk."""
    close_old_connections()
    _turns.release()
    try:
        yield
    finally:
        _turns.acquire()


class Download(io.FileIO):
    """Some of a file's bytes. It holds a thread's slot until it is closed."""

    def __init__(self, request: HttpRequest, path: Path, span: range) -> None:
        self._cleanup, self._stop = ExitStack(), span.stop
        super().__init__(path)
        self.seek(span.start)
        self._cleanup.enter_context(_slot(request))

    def read(self, size: int | None = -1, /) -> bytes:
        left = self._stop - self.tell()
        return super().read(left if size is None or size < 0 else min(size, left))

    def close(self) -> None:
        self._cleanup.close()
        super().close()


def receive(request: HttpRequest, upload: Upload, offset: int, length: int) -> None:
    """Write the request's body from `offset`, hashing it. Whatever arrives is kept."""
    if offset + length > upload.size:
        raise RefusalError(413, "That is more bytes than the upload was created with.")
    with _exclusively(upload) as file:
        if not Upload.objects.filter(pk=upload.pk).exists():
            raise RefusalError(410, intake.GONE)
        upload.refresh_from_db(fields=["received", "digests", "finished"])
        if offset != upload.received:
            raise RefusalError(409, f"The upload is at byte {upload.received}, not {offset}.")
        if upload.finished:
            return
        if os.fstat(file.fileno()).st_size < upload.size:
            space.reserve(upload)
        checksum = Checksum(bytes(upload.digests))
        checksum.update(os.pread(file.fileno(), offset - checksum.size, checksum.size))
        file.seek(offset)
        pieces = _pieces(request)
        while _write_some(pieces, file, checksum):
            _checkpoint(upload, checksum)


def release_idle_reservations() -> None:
    """Give back the unfilled disk of uploads that have stalled. They can still be resumed."""
    idle = Upload.objects.filter(finished=False, touched__lt=timezone.now() - space.RESERVATION)
    for upload in idle.defer("digests"):
        with suppress(RefusalError), _exclusively(upload) as file:
            received = idle.filter(pk=upload.pk).values_list("received", flat=True).first()
            if received is not None and os.fstat(file.fileno()).st_size > received:
                file.truncate(received)


def _write_some(pieces: Iterator[bytes], file: io.BufferedRandom, checksum: Checksum) -> bool:
    """Until a checkpoint is due. Bytes are acknowledged only once they are on the disk."""
    start, due = checksum.size, time.monotonic() + _CHECKPOINT_SECONDS
    with _aside():
        for piece in pieces:
            file.write(piece)
            checksum.update(piece)
            if checksum.size - start >= _CHECKPOINT_BYTES or time.monotonic() > due:
                break
        file.flush()
        os.fsync(file.fileno())
    return checksum.size > start


@contextmanager
def _exclusively(upload: Upload) -> Iterator[io.BufferedRandom]:
    try:
        file = upload.path.open("r+b")
    except FileNotFoundError:
        intake.abandon(upload)
        raise RefusalError(410, intake.GONE) from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RefusalError(423, "Another request is writing to this upload.") from None
        yield file


def _pieces(request: HttpRequest) -> Iterator[bytes]:
    try:
        while piece := request.read(_PIECE):
            yield piece
    except OSError:
        if connection := request.META.get("gunicorn.socket"):
            with suppress(OSError):  # or the server would linger for the rest of the body
                connection.shutdown(socket.SHUT_RD)


def _checkpoint(upload: Upload, checksum: Checksum) -> None:
    if upload.expires <= timezone.now():
        raise RefusalError(410, intake.GONE)
    if checksum.size == upload.size:
        intake.finish(upload, checksum.hexdigest())
        return
    upload.received, upload.touched = checksum.size, timezone.now()
    reached = {"received": upload.received, "touched": upload.touched}
    if not Upload.objects.filter(pk=upload.pk).update(digests=bytes(checksum.digests), **reached):
        raise RefusalError(410, intake.GONE)
