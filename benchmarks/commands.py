"""The command lines that are timed. Both programs take the same ones."""

import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.timing import Timing, timed

PROGRAMS = Path(sys.executable).parent
_SETTINGS = ["--preset", "vcc2026", "--pert-col", "target_gene", "--set", "de.backend=pdex"]


def cached_run(
    program: str, data: Path, scratch: Path, options: Sequence[str] = (), repeats: int = 1
) -> Timing:
    """`run` with the real side cached. Its tables go to a folder of `scratch` named as it is."""
    pred, real, cache = data / "pred.h5ad", data / "real.h5ad", scratch / f"{program}-cache"
    command = [PROGRAMS / program, "run", "-ap", pred, "-ar", real, *_SETTINGS, *options]
    command += ["--cache-real", cache, "-o", scratch / program]
    if not cache.exists():
        timed(command)
    return timed(command, [pred, *(p for p in cache.rglob("*") if p.is_file())], repeats)


def reference_points(program: str, data: Path, scratch: Path) -> Timing:
    """The baseline, then the five-split replicate and the ceiling, with nothing cached."""
    real = data / "real.h5ad"
    options = ["-ar", real, *_SETTINGS, "-o", scratch / program]
    steps = [
        timed([PROGRAMS / program, *command, *options], [real])
        for command in (["baseline"], ["run", "--anchor", "--ceiling"])
    ]
    return Timing(sum(step.seconds for step in steps), max(step.peak_gb for step in steps))
