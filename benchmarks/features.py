"""Time the other metrics, the reference points, and other shapes. Exits with 1 on a missed target.

uv run --group oracles python -m benchmarks.features FOLDER
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.commands import cached_run, reference_points
from benchmarks.timing import Timing
from benchmarks.verdicts import conclude
from benchmarks.workloads import prepare

FULL_AT_MOST = 1.3
POINTS_AT_LEAST = 25
POINTS_GB = 6


def main(folder: Annotated[Path, typer.Argument(help="Keeps the workloads: about 50 GB.")]) -> None:
    def row(workload: str, task: str, measure: Callable[[Path, Path], Timing]) -> Timing:
        data = prepare(workload, folder)
        with tempfile.TemporaryDirectory(dir=data) as scratch:
            timing = measure(data, Path(scratch))
        print(
            f"| {workload} | {task} | {timing.seconds:.2f} s | {timing.peak_gb:.2f} GB |",
            flush=True,
        )
        return timing

    def run(workload: str, options: str, repeats: int = 5) -> Timing:
        command = partial(cached_run, "cellboard", options=options.split(), repeats=repeats)
        return row(workload, f"`{options}`", command)

    def points(workload: str, program: str) -> Timing:
        return row(workload, f"reference points, {program}", partial(reference_points, program))

    print("| Workload | Task | Time | Peak memory |\n|---|---|--:|--:|")
    six, full = (run("context", f"--profile {name}") for name in ("vcc2026", "full"))
    run("context", "--preset vcc2025")
    run("deep", "--profile vcc2026")
    for options in ("--profile vcc2026", "--metrics pds_l1,pds_l2,pds_cosine", "--profile full"):
        run("wide", options, repeats=1)
    ours, theirs = points("small", "cellboard"), points("small", "cell-eval2")
    peak = points("context", "cellboard").peak_gb

    slower, faster = full.seconds / six.seconds, theirs.seconds / ours.seconds
    verdicts = {
        f"full takes {slower:.2f}x the time of vcc2026": slower <= FULL_AT_MOST,
        f"reference points are {faster:.1f}x as fast as cell-eval2's": faster >= POINTS_AT_LEAST,
        f"a context's reference points take {peak:.2f} GB": peak < POINTS_GB,
    }
    conclude(verdicts)


if __name__ == "__main__":
    typer.run(main)
