"""Organisers' tables, kept under the data directory by their content."""

import hashlib
from pathlib import Path

from django.conf import settings

from leaderboard import datadir


def keep_table(content: bytes, name: str) -> str:
    """Its path from the data directory. `name` is what messages about it will call it."""
    folder = Path(settings.DATA_DIR, "tables", hashlib.sha256(content).hexdigest()[:32])
    folder.mkdir(exist_ok=True)
    folder.touch()  # so that an unused twin is not tidied away before this one is recorded
    return str(datadir.private_file(folder / name, content).relative_to(settings.DATA_DIR))


def table_path(kept: str | None) -> str | None:
    return str(Path(settings.DATA_DIR, kept)) if kept else None
