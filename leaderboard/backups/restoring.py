"""Put a backup in place of a site. Nothing is touched until a verified copy is ready beside it."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from leaderboard import datadir
from leaderboard.backups import database
from leaderboard.backups.manifest import DATA, DATABASE, Manifest
from scoring import store
from scoring.errors import InputError
from scoring.files import sync, sync_contents
from scoring.progress import Progress

#: What belongs to a site, in the data directory. Its mark goes first, and comes back last.
_OF_A_SITE = ("site-*", "latest-entry", "secret-key", *datadir.STORED)
_VENDORS = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}


def restore_backup(folder: Path, progress: Progress) -> list[str]:
    """Restore a backup and verify it. Returns what was done, in sentences."""
    manifest, root = Manifest.read(folder), Path(settings.DATA_DIR)
    if manifest.vendor != connection.vendor:
        raise InputError(
            f"This backup is of {_VENDORS[manifest.vendor]}, and the site is set to use "
            f"{_VENDORS[connection.vendor]}. Check DATABASE_URL."
        )
    database.require_known(manifest.migrations)
    staged, aside = root / "restoring", root / f"replaced_{timezone.now():%Y%m%d_%H%M%S_%f}"
    with ExitStack() as cleanup:
        try:
            cleanup.enter_context(datadir.replacing_site(root))
        except BlockingIOError:
            raise InputError(
                "The site is in use. Stop its server, workers and scheduler first."
            ) from None
        cleanup.callback(store.discard, staged)
        _stage(manifest, folder, staged, progress)
        sentences = [
            f"Restored {manifest}, as of {manifest.made:%Y-%m-%d %H:%M} UTC, all verified."
        ]
        had_site = _has_site(root)
        aside.mkdir()
        if manifest.vendor == "sqlite":
            _replace_sqlite(staged / DATABASE / database.SQLITE_FILE, aside)
            database.require_sound()
            database.require_rows(manifest.rows)
        elif database.load_postgresql(
            staged / DATABASE, manifest.rows, manifest.migrations, aside.name
        ):
            sentences.append(f"The earlier tables are in the schema {aside.name}.")
        _replace_files(root, staged / DATA, aside)
        if had_site:
            sentences.append(f"The earlier files are in {aside}. Delete them once all is well.")
        else:
            store.discard(aside)
    return sentences


def _stage(manifest: Manifest, folder: Path, staged: Path, progress: Progress) -> None:
    copying, verifying = progress.split([1, 1])
    store.discard(staged)
    for done, name in enumerate(manifest.checksums, 1):
        if (folder / name).is_file():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, staged / name)
            (staged / name).chmod(0o600)
        copying.reached(done / len(manifest.checksums))
    manifest.verify(staged, verifying)
    sync_contents(staged)


def _has_site(root: Path) -> bool:
    """Tell a site from what starting this command has just made."""
    has_files = any(path for name in datadir.STORED for path in (root / name).iterdir())
    if connection.vendor != "sqlite":
        return has_files
    return has_files or any(path.stat().st_size for path in _sqlite_files())


def _sqlite_files() -> list[Path]:
    """List the database and its logs. A log that is left would be replayed into the new one."""
    name = connection.settings_dict["NAME"]
    paths = (Path(f"{name}{ending}") for ending in ("-wal", "-shm", "-journal", ""))
    return [path for path in paths if path.exists()]


def _replace_sqlite(restored: Path, aside: Path) -> None:
    connection.close()
    for path in _sqlite_files():
        shutil.move(path, aside / path.name)
    shutil.move(restored, connection.settings_dict["NAME"])


def _replace_files(root: Path, restored: Path, aside: Path) -> None:
    for path in [path for pattern in _OF_A_SITE for path in root.glob(pattern)]:
        shutil.move(path, aside / path.name)
    for path in [path for pattern in reversed(_OF_A_SITE) for path in restored.glob(pattern)]:
        shutil.move(path, root / path.name)
    datadir.prepare(root)
    sync(root)
