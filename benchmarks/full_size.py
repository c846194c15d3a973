"""An entry of three contexts as a .vcc, against one context. Exits with 1 on a missed target.

uv run python -m benchmarks.full_size FOLDER
"""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated

import anndata
import numpy as np
import pandas as pd
import typer

from benchmarks.commands import cached_run
from benchmarks.verdicts import conclude
from benchmarks.workloads import prepare
from scoring.h5ad import vcc
from scoring.h5ad.file import open_h5ad
from scoring.h5ad.writing import write_cells
from scoring.simulate import CONTROL

_REAL_CELLS = 40


def _thrice(source: Path, path: Path, most: int | None = None) -> int:
    """The context's cells under three names, with `most` of each perturbation."""
    cells = anndata.read_h5ad(source, backed="r")
    groups = cells.obs.groupby("target_gene", observed=True).indices
    kept = [rows if label == CONTROL else rows[:most] for label, rows in groups.items()]
    labels = np.asarray(cells.obs.target_gene)[np.concatenate(kept)]
    obs = {"target_gene": np.tile(labels, 3), "context": np.repeat(list("ABC"), len(labels))}
    chunks = (cells.X[rows[0] : rows[-1] + 1] for _ in "ABC" for rows in kept)
    return write_cells(path, pd.DataFrame(obs).astype("category"), cells.var, chunks)


def write(folder: Path) -> Path:
    """The real side has few cells, to save room. Cached, it is no less work to score against."""
    context, full = prepare("context", folder), folder / "full"
    full.mkdir(exist_ok=True)
    if not (full / "real.h5ad").exists():
        stored = _thrice(context / "pred.h5ad", full / "draft.h5ad")
        print(f"{stored:,} values, {(full / 'draft.h5ad').stat().st_size / 1e9:.1f} GB unpacked")
        vcc.pack(full / "draft.h5ad", full / "pred.h5ad", {})
        _thrice(context / "real.h5ad", full / "draft.h5ad", _REAL_CELLS)
        (full / "draft.h5ad").rename(full / "real.h5ad")
    return full


def main(folder: Annotated[Path, typer.Argument(help="Takes about 45 GB.")]) -> None:
    # A child's peak memory starts at that of its parent, so this process never holds the cells.
    with ProcessPoolExecutor(1) as pool:
        full = pool.submit(write, folder).result()
    timings = []
    for data in (folder / "context", full):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            timings.append(cached_run("cellboard", data, Path(scratch), repeats=3))
    start = time.perf_counter()
    with open_h5ad(full / "pred.h5ad"):
        unpacking = time.perf_counter() - start
    one, three = timings
    size, ratio = (
        (full / "pred.h5ad").stat().st_size / 1e9,
        (three.seconds - unpacking) / one.seconds,
    )
    print(f"One context: {one.seconds:.2f} s. Three, from {size:.1f} GB: {three.seconds:.2f} s.")
    conclude(
        {
            f"beyond {unpacking:.1f} s of unpacking, it takes {ratio:.2f}x one context": ratio
            <= 3.3,
            f"it takes {three.peak_gb:.2f} GB": three.peak_gb < 2.5,
        }
    )


if __name__ == "__main__":
    typer.run(main)
