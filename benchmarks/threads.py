"""Time `cellboard run` on one thread and on two. Exits with 1 if the second adds too little.

uv run python -m benchmarks.threads FOLDER
"""

import os
import tempfile
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks.commands import cached_run
from benchmarks.verdicts import conclude
from benchmarks.workloads import prepare

AT_LEAST = 1.7


def main(
    folder: Annotated[Path, typer.Argument(help="Keeps the workloads: about 13 GB.")],
    workload: str = "context",
) -> None:
    def seconds(name: str) -> list[float]:
        """The runs alternate, so that a drift in the machine's speed falls on both alike."""
        data, found = prepare(name, folder), {"1": list[float](), "2": list[float]()}
        with tempfile.TemporaryDirectory(dir=data) as scratch:
            for threads in "12" * 5:
                os.environ.update(NUMBA_NUM_THREADS=threads, OPENBLAS_NUM_THREADS=threads)
                found[threads].append(cached_run("cellboard", data, Path(scratch)).seconds)
        return [median(own) for own in found.values()]

    start_up, (one, two) = seconds("tiny"), seconds(workload)
    bare = (one - start_up[0]) / (two - start_up[1])
    print(
        "| Workload | One thread | Two threads | Ratio | Without start-up |\n|---|--:|--:|--:|--:|"
    )
    print(f"| {workload} | {one:.2f} s | {two:.2f} s | {one / two:.2f}x | {bare:.2f}x |")
    conclude({f"two threads give {one / two:.2f}x": one / two >= AT_LEAST})


if __name__ == "__main__":
    typer.run(main)
