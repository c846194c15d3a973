"""The one directory that holds every stored file. It is never served as a folder."""

import contextlib
import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

STORED = ("screens", "tables", "references", "uploads", "summaries")


def configured() -> Path:
    """Return the directory that CELLBOARD_DATA names, whether or not it exists."""
    return Path(os.environ.get("CELLBOARD_DATA") or "cellboard-data").resolve()


def prepare(root: Path) -> Path:
    """Create what is missing, readable by this user alone."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in (*STORED, "tmp"):
        (root / name).mkdir(mode=0o700, exist_ok=True)
    return root


@contextlib.contextmanager
def locked(path: Path, operation: int) -> Iterator[None]:
    """Hold a lock between processes. It ends with its process, however that ends."""
    with path.open("a+") as file:
        fcntl.flock(file, operation)
        yield


def using_site(root: Path) -> contextlib.AbstractContextManager[None]:
    """Hold off `replacing_site`, for as long as a command or a server runs."""
    return locked(root / "site.lock", fcntl.LOCK_SH)


def replacing_site(root: Path) -> contextlib.AbstractContextManager[None]:
    """Get leave to restore a backup. Raises BlockingIOError while any process uses the site."""
    return locked(root / "site.lock", fcntl.LOCK_EX | fcntl.LOCK_NB)


def keeping_files(root: Path) -> contextlib.AbstractContextManager[None]:
    """Hold off `clearing_files`, while files are copied or are not yet in the database."""
    return locked(root / "files.lock", fcntl.LOCK_SH)


def clearing_files(root: Path) -> contextlib.AbstractContextManager[None]:
    """Get leave to delete old files. Raises BlockingIOError while any process is keeping them."""
    return locked(root / "files.lock", fcntl.LOCK_EX | fcntl.LOCK_NB)


def private_file(path: Path, content: bytes = b"") -> Path:
    """Create a file unless it exists. Of several processes that try at once, exactly one does."""
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path


def secret_key(root: Path) -> str:
    return private_file(root / "secret-key", secrets.token_urlsafe(50).encode()).read_text().strip()


def size_of(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # a worker's draft comes and goes
            total += path.stat().st_size
    return total
