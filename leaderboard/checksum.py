"""A file's checksum: the SHA-256 of the SHA-256 digests of its 4 MiB blocks, one after another.

Unlike a plain SHA-256, it can be taken up again after a restart, and a browser can compute it.
"""

import hashlib
from contextlib import ExitStack
from pathlib import Path

from scoring.files import SharedFile
from scoring.progress import SILENT, Progress
from scoring.threads import ahead

BLOCK = 4 << 20
_DIGEST = hashlib.sha256().digest_size


class Checksum:
    def __init__(self, digests: bytes = b"") -> None:
        #: Of the whole blocks so far. They are all the state there is to keep.
        self.digests = bytearray(digests)
        self._block, self._filled = hashlib.sha256(), 0

    @property
    def size(self) -> int:
        return len(self.digests) // _DIGEST * BLOCK + self._filled

    def update(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            part, rest = rest[: BLOCK - self._filled], rest[BLOCK - self._filled :]
            self._block.update(part)
            self._filled += len(part)
            if self._filled == BLOCK:
                self.digests += self._block.digest()
                self._block, self._filled = hashlib.sha256(), 0

    def hexdigest(self) -> str:
        last = self._block.digest() if self._filled else b""
        return hashlib.sha256(self.digests + last).hexdigest()


def checksum_of(path: Path, progress: Progress = SILENT) -> str:
    starts, whole = range(0, path.stat().st_size, BLOCK), hashlib.sha256()
    with ExitStack() as cleanup:
        file = SharedFile(path, cleanup)
        digests = ahead(lambda at: hashlib.sha256(file.read(at, BLOCK)), starts)
        for done, digest in enumerate(digests, 1):
            whole.update(digest.digest())
            progress.reached(done / len(starts))
    return whole.hexdigest()
