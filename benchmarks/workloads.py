"""The screens that are timed, shaped like a context of the 2026 Virtual Cell Challenge."""

from pathlib import Path

from scoring.simulate import Simulation

WORKLOADS = {
    "small": Simulation(targets=30, cells=400, controls=4_000, genes=18_533),
    "context": Simulation(targets=300, cells=400, controls=18_400, genes=18_533),
    "wide": Simulation(targets=5_000, cells=20, controls=4_000, genes=18_533),
    "deep": Simulation(targets=2, cells=60_000, controls=4_000, genes=18_533),
    # So little work that a command's time on it is its start-up, compilation included.
    "tiny": Simulation(targets=3, cells=40, controls=60, genes=200, strength=1),
}


def prepare(name: str, parent: Path) -> Path:
    """A folder with real.h5ad and pred.h5ad. Files that are there already are used as they are."""
    folder, screen = parent / name, WORKLOADS[name]
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / "draft.h5ad"
    if not (folder / "real.h5ad").exists():
        screen.write_real(draft)
        draft.rename(folder / "real.h5ad")
    if not (folder / "pred.h5ad").exists():
        # cell-eval2 wants some controls in a prediction, though it does not use them.
        screen.write_prediction(draft, skill=0.6, controls=min(screen.cells, 400))
        draft.rename(folder / "pred.h5ad")
    return folder
