"""Score a context on the GPU and on the CPU. Exits with 1 if they differ or the target is missed.

uv run --extra gpu python -m benchmarks.gpu [FOLDER]
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import typer

from benchmarks.timing import warm
from benchmarks.workloads import prepare
from scoring import EvalConfig, InputError, compute_metrics
from scoring.arrays import Floats
from scoring.devices import checked_device, find_card

#: For the context workload on an H100, after start-up.
TARGET_SECONDS = 3.4
TOLERANCE = 1e-9


def main(
    folder: Annotated[Path | None, typer.Argument(help="Keeps the workload: about 13 GB.")] = None,
    workload: str = "context",
) -> None:
    try:
        labels = dict(checked_device(device) for device in ("cpu", "cuda"))
    except InputError as error:
        sys.exit(str(error))
    with tempfile.TemporaryDirectory(dir=folder if folder and folder.exists() else None) as scratch:
        data = prepare(workload, folder or Path(scratch))
        (cpu, expected), (gpu, found) = (_score(data, Path(scratch), own) for own in labels)
    if (card := find_card("cuda")) and card.faults:
        sys.exit(f"The card failed, and the CPU did its work: {card.faults[0]}")
    print("| Workload | Device | Time after start-up | Ratio |\n|---|---|--:|--:|")
    for label, seconds in zip(labels.values(), (cpu, gpu), strict=True):
        print(f"| {workload} | {label} | {seconds:.2f} s | {cpu / seconds:.2f}x |")
    if not np.allclose(found, expected, TOLERANCE, TOLERANCE, equal_nan=True):
        sys.exit("The devices give different values.")
    if workload == "context" and gpu > TARGET_SECONDS:
        sys.exit(f"Missed: the target is {TARGET_SECONDS} s on an H100")


def _score(data: Path, cache: Path, device: str) -> tuple[float, Floats]:
    """The median of five runs, after one that compiles the kernels and caches the real side."""
    config = EvalConfig.from_preset("vcc2026").changed({"device": device, "cache_real": cache})
    times = []
    for _ in range(6):
        warm(data / "pred.h5ad")
        start = time.perf_counter()
        rows = compute_metrics(data / "pred.h5ad", data / "real.h5ad", config=config)
        times.append(time.perf_counter() - start)
    return median(times[1:]), rows["value"].to_numpy()


if __name__ == "__main__":
    typer.run(main)
