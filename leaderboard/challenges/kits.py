"""The files of a phase that participants may download."""

from dataclasses import dataclass
from pathlib import Path

from leaderboard.challenges.models import Phase
from scoring import kit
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
    def is_cells(self) -> bool:
        return self.name.endswith(".h5ad")


def kit_files(phase: Phase) -> dict[str, KitFile]:
    folder = kit_folder(phase.version.reference_folder)
    files = {
        name: KitFile(name, about, folder / name)
        for name, about in kit.FILES.items()
        if (folder / name).exists()
    }
    for number, screen in enumerate(phase.challenge.screens.filter(trains__isnull=False), 1):
        name = f"training-{number}.h5ad" if kit.TRAINING in files else kit.TRAINING
        files[name] = KitFile(name, kit.FILES[kit.TRAINING], screen.path)
    return files
