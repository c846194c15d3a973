"""Time one prediction in other layouts, and at ten times its size. Exits with 1 on a missed target.

uv run python -m benchmarks.layouts [FOLDER]
"""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import anndata
import h5py
import numpy as np
import polars as pl
import typer

from benchmarks.commands import cached_run
from benchmarks.timing import Timing
from benchmarks.verdicts import conclude
from benchmarks.workloads import prepare
from scoring.h5ad.writing import write_cells
from scoring.simulate import CONTROL

SLOWER_AT_MOST = 3
MEMORY_GB = 2
GROWTH_AT_MOST = 10
_FOLDER = Path(tempfile.gettempdir(), "bench-layouts")
_PADDING = 5_500_000


def _shuffled(cells: Any) -> Any:
    return cells[np.random.default_rng(0).permutation(cells.n_obs)]


def _holding(cells: Any, matrix: Any) -> Any:
    return anndata.AnnData(matrix, cells.obs, cells.var)


def _padded(cells: Any, path: Path) -> None:
    """The control cells are stored zeros, which take no room, and the rest lie past 2³¹ of them."""
    n = int((cells.obs.target_gene == CONTROL).sum())
    x = cells.X[n:]
    cells.write_h5ad(path)
    with h5py.File(path, "a") as file:
        file["X"].clear()
        file["X/indptr"] = np.r_[np.arange(n) * _PADDING, n * _PADDING + x.indptr.astype(np.int64)]
        for name, values in (("data", x.data), ("indices", x.indices)):
            shape = (n * _PADDING + x.nnz,)
            own = file["X"].create_dataset(name, shape, values.dtype, chunks=(1 << 16,))
            own[-x.nnz :] = values


LAYOUTS: dict[str, Callable[[Any, Path], None]] = {
    "shuffled rows": lambda a, path: _shuffled(a).write_h5ad(path),
    "shuffled rows, gzip": lambda a, path: _shuffled(a).write_h5ad(
        path, compression="gzip", compression_opts=1
    ),
    "CSC": lambda a, path: _holding(a, a.X.tocsc()).write_h5ad(path),
    "dense rows": lambda a, path: _holding(a, a.X.toarray()).write_h5ad(path),
    "shuffled dense rows": lambda a, path: _shuffled(_holding(a, a.X.toarray())).write_h5ad(path),
}
PADDED, TENFOLD = "2.3 billion entries", "tenfold"


def _in_tenths(source: Path, path: Path, copies: int) -> None:
    """Copies of the cells. The column `tenth` makes ten perturbations of each one."""
    cells = anndata.read_h5ad(source)
    groups = list(cells.obs.groupby("target_gene", observed=True).indices.values())
    rows = [own for own in groups for _ in range(copies)]
    obs = cells.obs.iloc[np.concatenate(rows)].reset_index(drop=True)
    tenths = obs.groupby("target_gene", observed=True).cumcount() * 10 // len(groups[0]) // copies
    labels = obs.target_gene.astype(str)
    obs["tenth"] = labels.where(labels == CONTROL, labels + "+" + tenths.astype(str))
    write_cells(path, obs, cells.var, (cells.X[own] for own in rows))


def write(folder: Path) -> None:
    clean = prepare("small", folder)
    cells = anndata.read_h5ad(clean / "pred.h5ad")
    for name, writer in (LAYOUTS | {PADDED: _padded}).items():
        (folder / name).mkdir(exist_ok=True)
        if not (folder / name / "real.h5ad").exists():
            writer(cells, folder / name / "pred.h5ad")
            (folder / name / "real.h5ad").hardlink_to(clean / "real.h5ad")
    if not (folder / TENFOLD / "real.h5ad").exists():
        (folder / TENFOLD).mkdir(exist_ok=True)
        _in_tenths(clean / "pred.h5ad", folder / TENFOLD / "pred.h5ad", copies=10)
        _in_tenths(clean / "real.h5ad", folder / TENFOLD / "real.h5ad", copies=1)


def reading_time(path: Path) -> float:
    """Of X's bytes and nothing else, with their decompression."""
    with h5py.File(path) as file:
        start, x = time.perf_counter(), file["X"]
        for part in x.values() if isinstance(x, h5py.Group) else [x]:
            step = (1 << 22) * len(part) // part.size
            for first in range(0, len(part), step):
                part[first : first + step]
        return time.perf_counter() - start


def main(folder: Annotated[Path, typer.Argument(help="Keeps about 11 GB.")] = _FOLDER) -> None:
    # A child's peak memory starts at that of its parent, so this process never holds the cells.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write, folder).result()

    def run(title: str, data: Path, *options: str, repeats: int = 1) -> tuple[Timing, Any]:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            timing = cached_run("cellboard", data, Path(scratch), options, repeats)
            values = pl.read_csv(Path(scratch, "cellboard", "results.csv"))["value"].to_numpy()
        size = (data / "pred.h5ad").stat().st_size / 1e9
        row = f"| {title} | {size:.2f} GB | {timing.seconds:.2f} s | {timing.peak_gb:.2f} GB |"
        print(row, flush=True)
        return timing, values

    print("| Prediction | File | Time | Peak memory |\n|---|--:|--:|--:|")
    start_up, _ = run("next to nothing", prepare("tiny", folder))
    clean, expected = run("clean", folder / "small", repeats=3)
    plain, verdicts = reading_time(folder / "small" / "pred.h5ad"), {}
    for name in [*LAYOUTS, PADDED]:
        timing, values = run(name, folder / name)
        same = np.allclose(values, expected, rtol=0, atol=1e-9, equal_nan=True)
        verdicts[f"{name} gives the clean file's values"] = same
        verdicts[f"{name} takes {timing.peak_gb:.2f} GB"] = timing.peak_gb < MEMORY_GB
        if name in LAYOUTS:
            extra = max(reading_time(folder / name / "pred.h5ad") - plain, 0)
            slower = (timing.seconds - extra) / clean.seconds
            finding = f"{name} takes {slower:.2f}x the time, beyond {extra:.2f} s of reading"
            verdicts[finding] = slower <= SLOWER_AT_MOST
    for name, column in (("cells", "target_gene"), ("perturbations", "tenth")):
        timing, _ = run(f"ten times the {name}", folder / TENFOLD, "--pert-col", column)
        growth = timing.seconds / clean.seconds
        net = (timing.seconds - start_up.seconds) / (clean.seconds - start_up.seconds)
        finding = (
            f"ten times the {name} take {growth:.1f}x the time, or {net:.1f}x without start-up"
        )
        verdicts[finding] = growth <= GROWTH_AT_MOST
        verdicts[f"ten times the {name} take {timing.peak_gb:.2f} GB"] = timing.peak_gb < MEMORY_GB
    conclude(verdicts)


if __name__ == "__main__":
    typer.run(main)
