"""The one directory that holds every stored file. It is never served as a folder."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

_FOLDERS = ("screens", "tables", "references", "uploads", "summaries", "tmp")


def prepare(root: Path) -> Path:
    """Create what is missing, readable by this user alone."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in _FOLDERS:
        (root / name).mkdir(mode=0o700, exist_ok=True)
    return root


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
