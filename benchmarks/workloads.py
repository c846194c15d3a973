"""The screens that are timed, shaped like a context of the 2026 Virtual Cell Challenge."""

from collections.abc import Callable
from pathlib import Path

import anndata
import numpy as np
import typer

from scoring.h5ad import vcc
from scoring.simulate import Simulation

WORKLOADS = {
    "small": Simulation(targets=30, cells=400, controls=4_000, genes=18_533),
    "context": Simulation(targets=300, cells=400, controls=18_400, genes=18_533),
    "wide": Simulation(targets=5_000, cells=50, controls=4_000, genes=18_533),
    "deep": Simulation(targets=2, cells=60_000, controls=4_000, genes=18_533),
    "controls": Simulation(targets=30, cells=400, controls=100_000, genes=18_533),
    # So little work that a command's time on it is its start-up, compilation included.
    "tiny": Simulation(targets=3, cells=40, controls=60, genes=200, strength=1),
}


def _gzip(cells: anndata.AnnData, path: Path) -> None:
    cells.write_h5ad(path, compression="gzip")


def _dense_logs(cells: anndata.AnnData, path: Path) -> None:
    """With no zero and hardly a tie in a prediction, as a decoder gives them."""
    counts = cells.X.toarray()
    cells.X = np.log1p(counts * (1e4 / counts.sum(axis=1, keepdims=True)))
    if path.stem == "pred":
        cells.X += np.random.default_rng(0).random(cells.shape, np.float32) / 10
    cells.write_h5ad(path)


def _tiled(cells: anndata.AnnData, path: Path) -> None:
    """A prediction is one mean, deep enough to survive rounding, for every cell."""
    if path.stem == "pred":
        mean = np.rint(25 * np.asarray(cells.X.mean(axis=0), np.float32))
        cells.X = np.repeat(mean, cells.n_obs, axis=0)
    cells.write_h5ad(path)


def _vcc(cells: anndata.AnnData, path: Path) -> None:
    """An archive is known by its content, so it can keep the name."""
    cells.write_h5ad(plain := path.with_name("plain.h5ad"))
    vcc.pack(plain, path, {}) if path.stem == "pred" else plain.rename(path)


#: The small workload in other forms. "dense" is scored with `--input-type lognorm`.
FORMS: dict[str, Callable[[anndata.AnnData, Path], None]] = {
    "vcc": _vcc,
    "gzip": _gzip,
    "dense": _dense_logs,
    "tiled": _tiled,
}


def prepare(name: str, parent: Path) -> Path:
    """A folder with real.h5ad and pred.h5ad. Files that are there already are used as they are."""
    if name in FORMS:
        return _reformed(name, parent)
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


def _reformed(name: str, parent: Path) -> Path:
    if not (folder := parent / name).exists():
        (draft := parent / "draft").mkdir(parents=True, exist_ok=True)
        for file in ("real.h5ad", "pred.h5ad"):
            FORMS[name](anndata.read_h5ad(prepare("small", parent) / file), draft / file)
        draft.rename(folder)
    return folder


if __name__ == "__main__":
    typer.run(prepare)
