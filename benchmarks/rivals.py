"""Race `cellboard run` against cell-eval2 and illico. Exits with 1 if a target is missed.

uv run --group oracles python -m benchmarks.rivals FOLDER [--only small]
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from math import inf
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from benchmarks.commands import cached_run
from benchmarks.timing import Timing, timed
from benchmarks.workloads import prepare

MEMORY_TARGET_GB = 2


def _illico(data: Path, _scratch: Path) -> Timing:
    # The real file is as many cells as the prediction and the real controls together.
    real = data / "real.h5ad"
    return timed([sys.executable, "-m", "benchmarks.run_illico", real], [real])


CONTESTANTS: dict[str, Callable[[Path, Path], Timing]] = {
    "cellboard": partial(cached_run, "cellboard", repeats=5),
    "cell-eval2": partial(cached_run, "cell-eval2"),
    "illico": _illico,
}
# By workload, its rivals and the ratio to reach. cell-eval2 cannot fit a context in 24 GB.
RACES: dict[str, dict[str, int | None]] = {
    "small": {"cell-eval2": 25, "illico": None},
    "context": {"illico": 25},
}
# The ratios to reach with start-up left out of both.
NET_TARGETS = {("small", "cell-eval2"): 80}


def main(
    folder: Annotated[Path, typer.Argument(help="Keeps the workloads: about 14 GB.")],
    only: Annotated[str | None, typer.Option(help="small or context")] = None,
) -> None:
    start_up = _race(prepare("tiny", folder), list(CONTESTANTS))
    print("| Workload | Program | Time | Start-up | Peak memory | Ratio | Without start-up |")
    print("|---|---|--:|--:|--:|--:|--:|")
    missed = []
    for workload in [only] if only else RACES:
        times = _race(prepare(workload, folder), ["cellboard", *RACES[workload]])
        net = {name: timing.seconds - start_up[name].seconds for name, timing in times.items()}
        for name, timing in times.items():
            ratio = timing.seconds / times["cellboard"].seconds
            print(
                f"| {workload} | {name} | {timing.seconds:.2f} s | {start_up[name].seconds:.2f} s "
                f"| {timing.peak_gb:.2f} GB | {ratio:.1f}x | {net[name] / net['cellboard']:.1f}x |",
                flush=True,
            )
            if ratio < (target := RACES[workload].get(name) or 0):
                missed.append(f"{workload}: {ratio:.1f}x {name}, for a target of {target}x")
            if (bare := net[name] / net["cellboard"]) < NET_TARGETS.get((workload, name), -inf):
                missed.append(f"{workload}: {bare:.1f}x {name} without start-up")
        if times["cellboard"].peak_gb >= MEMORY_TARGET_GB:
            missed.append(f"{workload}: {times['cellboard'].peak_gb:.2f} GB")
    sys.exit("Missed: " + "; ".join(missed) if missed else 0)


def _race(data: Path, names: list[str]) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory(dir=data) as scratch:
        times = {name: CONTESTANTS[name](data, Path(scratch)) for name in names}
        if "cell-eval2" in names:
            ours, theirs = (_means(Path(scratch, name)) for name in ("cellboard", "cell-eval2"))
            gap = max(abs(ours[name] - mean) for name, mean in theirs.items())
            print(f"{data.name}: means differ from cell-eval2's by {gap:.1e}", file=sys.stderr)
        return times


def _means(outdir: Path) -> dict[str, float]:
    table = pl.read_csv(outdir / "agg_results.csv")
    return table.filter(statistic="mean").drop("statistic").row(0, named=True)


if __name__ == "__main__":
    typer.run(main)
