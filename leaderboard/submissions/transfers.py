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
from leaderboard.submissions import intake
from leaderboard.submissions.models import Upload

MOST_AT_ONCE = 320
_PIECE = 128 << 10
_SILENCE_SECONDS = 30
_CHECKPOINT_SECONDS = 5
_CHECKPOINT_BYTES = 512 << 20

_slots = threading.BoundedSemaphore(MOST_AT_ONCE)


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


class Download(io.FileIO):
    """A file that holds a thread's slot until it is closed."""

    def __init__(self, request: HttpRequest, path: Path) -> None:
        self._cleanup = ExitStack()
        super().__init__(path)
        self._cleanup.enter_context(_slot(request))

    def close(self) -> None:
        self._cleanup.close()
        super().close()


def receive(request: HttpRequest, upload: Upload, offset: int, length: int) -> None:
    """Write the request's body from `offset`, hashing it. Whatever arrives is kept."""
    if offset + length > upload.size:
        raise RefusalError(413, "That is more bytes than the upload was created with.")
    with _slot(request), _exclusively(upload) as file:
        if not Upload.objects.filter(pk=upload.pk).exists():
            raise RefusalError(410, intake.GONE)
        upload.refresh_from_db(fields=["received", "digests", "finished"])
        if offset != upload.received:
            raise RefusalError(409, f"The upload is at byte {upload.received}, not {offset}.")
        if upload.finished:
            return
        checksum = Checksum(bytes(upload.digests))
        checksum.update(os.pread(file.fileno(), offset - checksum.size, checksum.size))
        file.seek(offset)
        close_old_connections()  # other requests need it while this one waits for bytes
        due = time.monotonic() + _CHECKPOINT_SECONDS
        for piece in _pieces(request):
            file.write(piece)
            checksum.update(piece)
            much = checksum.size - upload.received >= _CHECKPOINT_BYTES
            if (much or time.monotonic() > due) and checksum.size < upload.size:
                _checkpoint(upload, file, checksum)
                due = time.monotonic() + _CHECKPOINT_SECONDS
        if checksum.size > upload.received or not upload.size:
            _checkpoint(upload, file, checksum)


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


def _checkpoint(upload: Upload, file: io.BufferedRandom, checksum: Checksum) -> None:
    """Bytes are acknowledged only once they are on the disk."""
    if upload.expires <= timezone.now():
        raise RefusalError(410, intake.GONE)
    file.flush()
    os.fsync(file.fileno())
    if checksum.size == upload.size:
        intake.finish(upload, checksum.hexdigest())
        return
    upload.received, upload.touched = checksum.size, timezone.now()
    reached = {"received": upload.received, "touched": upload.touched}
    if not Upload.objects.filter(pk=upload.pk).update(digests=bytes(checksum.digests), **reached):
        raise RefusalError(410, intake.GONE)
    close_old_connections()
