"""The files of a phase that participants may download."""

from dataclasses import dataclass
from pathlib import Path

from leaderboard.challenges.models import LostReferenceError, Phase
from leaderboard.challenges.secrecy import withheld_training_sets
from scoring import kit, store
from scoring.reference import kit_folder


@dataclass(frozen=True)
class KitFile:
    name: str
    about: str
    path: Path

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def etag(self) -> str:
        """Changes if the file does, so that a download never joins parts of two files."""
        stat = self.path.stat()
        return store.key_of(str(self.path), stat.st_size, stat.st_mtime_ns)[:16]

    @property
    def is_cells(self) -> bool:
        return self.name.endswith(".h5ad")


def kit_files(phase: Phase) -> dict[str, KitFile]:
    version = phase.version
    folder = kit_folder(version.reference_folder)
    names = kit.names_of_files(designed=bool(version.reference.rules.splits))
    files = {name: KitFile(name, kit.FILES[name], folder / name) for name in names}
    if not all(file.path.exists() for file in files.values()):
        raise LostReferenceError(version)
    withheld = withheld_training_sets(phase.challenge)
    served = [screen for screen in phase.training_sets.all() if screen.pk not in withheld]
    for number, screen in enumerate(served, 1):
        name = f"training-{number}.h5ad" if kit.TRAINING in files else kit.TRAINING
        files[name] = KitFile(name, kit.FILES[kit.TRAINING], screen.path)
    return files
