"""Time a whole process."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_gb: float


def timed(command: Sequence[object], inputs: Sequence[Path] = (), repeats: int = 1) -> Timing:
    """The median wall time and the highest resident memory, with `inputs` in the page cache."""
    runs = [_once([str(part) for part in command], inputs) for _ in range(repeats)]
    return Timing(median(run.seconds for run in runs), max(run.peak_gb for run in runs))


def warm(path: Path) -> None:
    """Bring a file into the page cache."""
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 24):
            pass


def _once(command: list[str], inputs: Sequence[Path]) -> Timing:
    for path in inputs:
        warm(path)
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
    return Timing(seconds, usage.ru_maxrss * 1024 / 1e9)
