"""Race `norman-de20` against pdex's test, at Norman's size. Exits with 1 if a target is missed.

uv run --group oracles python -m benchmarks.norman FOLDER
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import anndata
import h5py
import numpy as np
import pandas as pd
import typer

from benchmarks.commands import PROGRAMS
from benchmarks.timing import Timing, timed
from scoring.simulate import Simulation

SCREEN = Simulation(targets=70, cells=300, controls=7_353, genes=5_045, depth=3_000, strength=0.4)
PAIRS = 37  # with the singles, 107 perturbations
AT_LEAST = 25
MEMORY_GB = 2


def main(folder: Annotated[Path, typer.Argument(help="Keeps the workloads: about 17 GB.")]) -> None:
    real = folder / "norman" / "real.h5ad"
    real.parent.mkdir(parents=True, exist_ok=True)
    if not real.exists():
        SCREEN.write_pairs(real.with_name("draft.h5ad"), PAIRS, logged=True)
        real.with_name("draft.h5ad").rename(real)
    few, many = _decoded(real, 300), _decoded(real, SCREEN.controls)

    with tempfile.TemporaryDirectory(dir=folder) as scratch:

        def run(pred: Path, cached: bool, repeats: int) -> Timing:
            command = [PROGRAMS / "cellboard", "run", "-ap", pred, "-ar", real, "-o", scratch]
            command += ["--preset", "norman-de20", *["--cache-real", scratch] * cached]
            timed(command)
            return timed(command, [real, pred], repeats)

        ours, uncached, large = run(few, True, 5), run(few, False, 5), run(many, True, 1)
    rival = [sys.executable, "-m", "benchmarks.run_pdex", str(few), str(real)]
    theirs = float(subprocess.run(rival, check=True, capture_output=True).stdout.split()[-1])

    print("| Cells each | Program | Time | Peak memory | Ratio |\n|--:|---|--:|--:|--:|")
    print(f"| 300 | pdex, its test alone | {theirs:.2f} s | | |")
    for name, own in (("Cellboard", ours), ("Cellboard, nothing cached", uncached)):
        ratio = theirs / own.seconds
        print(f"| 300 | {name} | {own.seconds:.2f} s | {own.peak_gb:.2f} GB | {ratio:.1f}x |")
    print(f"| {SCREEN.controls:,} | Cellboard | {large.seconds:.2f} s | {large.peak_gb:.2f} GB | |")
    sys.exit(theirs / ours.seconds < AT_LEAST or large.peak_gb >= MEMORY_GB)


def _decoded(real: Path, cells: int) -> Path:
    """A dense prediction as a decoder gives it: no zeros, no ties, and some values below zero."""
    path, draft = real.with_name(f"pred-{cells}.h5ad"), real.with_name("draft.h5ad")
    if path.exists():
        return path
    screen, rng = anndata.read_h5ad(real), np.random.default_rng(cells)
    labels = sorted(set(screen.obs["condition"]) - {"ctrl"})
    obs = pd.DataFrame({"condition": pd.Categorical(np.repeat(labels, cells))}).rename(index=str)
    anndata.AnnData(obs=obs, var=screen.var).write_h5ad(draft)
    with h5py.File(draft, "a") as file:
        matrix = file.create_dataset("X", (len(obs), screen.n_vars), np.float32)
        matrix.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        for number, label in enumerate(labels):
            mean = np.ravel(screen.X[(screen.obs["condition"] == label).to_numpy()].mean(axis=0))
            noise = rng.standard_normal((cells, screen.n_vars), np.float32)
            matrix[number * cells : (number + 1) * cells] = mean + noise * (0.02 + 0.3 * mean**0.5)
    return draft.rename(path)


if __name__ == "__main__":
    typer.run(main)
