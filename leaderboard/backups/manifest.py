"""The list of what a backup holds. It is written last, so a backup that has one is whole."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

import msgspec

from leaderboard.checksum import checksum_of
from scoring.errors import InputError, counted, examples
from scoring.files import sync
from scoring.progress import Progress

#: The folders of a backup: the database's own, and what goes in the data directory.
DATABASE, DATA = "database", "data"
_NAME = "backup.json"
_FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    made: datetime
    #: "sqlite" or "postgresql".
    vendor: str
    #: By table, its number of rows.
    rows: dict[str, int]
    #: The migrations that the database had, each as its app and its name.
    migrations: list[tuple[str, str]]
    #: By path within the backup, each file's checksum.
    checksums: dict[str, str]
    format: int = _FORMAT

    def __str__(self) -> str:
        n_files = sum(name.startswith(f"{DATA}/") for name in self.checksums)
        n_rows = sum(self.rows.values())
        return f"a database of {counted(n_rows, 'row')} and {counted(n_files, 'file')}"

    def write(self, folder: Path) -> None:
        (folder / _NAME).write_bytes(msgspec.json.format(msgspec.json.encode(self)))
        sync(folder / _NAME)
        sync(folder)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            manifest = msgspec.json.decode((folder / _NAME).read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            raise InputError(
                f"{folder} is not a whole backup: its {_NAME} is missing or damaged."
            ) from None
        if manifest.format > _FORMAT:
            raise InputError("A newer Cellboard made this backup. Upgrade to restore it.")
        if any(
            path.is_absolute() or ".." in path.parts
            for path in map(PurePosixPath, manifest.checksums)
        ):
            raise InputError(f"{folder / _NAME} names files outside the backup.")
        return manifest

    def verify(self, folder: Path, progress: Progress) -> None:
        """Refuse a folder unless it holds every file, just as it was."""
        damaged = []
        for done, (name, checksum) in enumerate(self.checksums.items(), 1):
            if not (folder / name).is_file() or checksum_of(folder / name) != checksum:
                damaged.append(name)
            progress.reached(done / len(self.checksums))
        if damaged:
            raise InputError(
                f"These files of the backup are missing or damaged: {examples(damaged)}."
            )
