"""Back a site up while it runs: first the database, and then every file that it names."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from leaderboard import datadir
from leaderboard.backups import database
from leaderboard.backups.manifest import DATA, DATABASE, Manifest
from leaderboard.challenges.models import ScoringVersion, Screen
from leaderboard.checksum import BLOCK, Checksum, checksum_of
from leaderboard.submissions.models import Submission, Upload
from scoring.build import is_whole
from scoring.errors import InputError
from scoring.files import sync_contents
from scoring.progress import Progress


def back_up(folder: Path, progress: Progress) -> tuple[Manifest, list[str]]:
    """Write a backup and read it back. Also returns the faults of the site's own files."""
    root = Path(settings.DATA_DIR)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for each backup.")
    copying, verifying = progress.split([2, 1])
    with datadir.using_site(root), datadir.keeping_files(root):
        database.require_sound()
        if not (migrations := database.applied_migrations()):
            raise InputError("The database holds no site. Check CELLBOARD_DATA and DATABASE_URL.")
        (folder / DATABASE).mkdir(parents=True)
        folder.chmod(0o700)  # it holds the hidden answers
        expected = _expected_files()
        rows = database.dump(folder / DATABASE)
        checksums = {
            f"{DATABASE}/{path.name}": checksum_of(path) for path in (folder / DATABASE).iterdir()
        }
        checksums |= _copy_files(root, folder, copying)
        sync_contents(folder)
        manifest = Manifest(timezone.now(), connection.vendor, rows, migrations, checksums)
        manifest.verify(folder, verifying)
        manifest.write(folder)
        # An entry may have been cancelled meanwhile.
        throughout = dict(expected.items() & _expected_files().items())
        return manifest, list(_faults(throughout, checksums, folder))


def _copy_files(root: Path, folder: Path, progress: Progress) -> dict[str, str]:
    """Copy all but the scratch files, and the Summaries, which a worker makes again."""
    names = ["secret-key", "site-*", "latest-entry", "screens/*", "tables/*/*", "uploads/*"]
    paths = [path for pattern in [*names, "references/[!.]*/**/*"] for path in root.glob(pattern)]
    under_way = Upload.objects.filter(finished=False).values_list("key", "received")
    received = {str(key): size for key, size in under_way}
    checksums = {}
    for done, path in enumerate(paths, 1):
        name = f"{DATA}/{path.relative_to(root)}"
        with suppress(FileNotFoundError, IsADirectoryError):
            checksums[name] = _copy(path, folder / name, received.get(path.name))
        progress.reached(done / len(paths))
    return checksums


def _copy(source: Path, target: Path, size: int | None) -> str:
    """Copy a file, or its first `size` bytes. Returns the checksum of what was read."""
    checksum = Checksum()
    with source.open("rb") as file:
        size = os.fstat(file.fileno()).st_size if size is None else size
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as copy:
            while piece := file.read(min(BLOCK, size - checksum.size)):
                checksum.update(piece)
                copy.write(piece)
    return checksum.hexdigest()


def _expected_files() -> dict[str, tuple[str, str]]:
    """By path in the backup, the checksum and name of each entry and screen.

    The database may not be migrated yet, so this reads only columns that every release has.
    """
    kinds = {
        "uploads": Submission.objects.filter(purged=False),
        "screens": Screen.objects.exclude(checksum=""),
    }
    return {
        f"{DATA}/{kind}/{key}": (checksum, name)
        for kind, files in kinds.items()
        for key, checksum, name in files.values_list("key", "checksum", "name")
    }


def _faults(
    expected: dict[str, tuple[str, str]], checksums: dict[str, str], folder: Path
) -> Iterator[str]:
    for path, (checksum, name) in sorted(expected.items()):
        if checksums.get(path) != checksum:
            state = "damaged" if path in checksums else "missing"
            yield f"The file of {name!r}, {path.removeprefix(f'{DATA}/')}, is {state}."
    shown = ScoringVersion.objects.exclude(published=None).values_list("reference_key", flat=True)
    for key in sorted(set(shown)):
        if not is_whole(folder / DATA / "references" / key):
            yield f"The reference {key} is missing or damaged. It is rebuilt when needed."
