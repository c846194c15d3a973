"""Scoring on one's own machine. Nothing here imports Django."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from math import isnan
from pathlib import Path
from typing import Annotated

import typer

from leaderboard.cli.terminal import (
    ContextCol,
    Control,
    PertCol,
    PresetName,
    progress_bar,
    warn_of_untargeted,
)
from scoring.presets import preset_config
from scoring.progress import SILENT


def run(
    pred: Annotated[
        Path,
        typer.Option("--adata-pred", "-ap", exists=True, dir_okay=False, help="Predicted cells."),
    ],
    real: Annotated[
        Path, typer.Option("--adata-real", "-ar", exists=True, dir_okay=False, help="Real cells.")
    ],
    outdir: Annotated[
        Path, typer.Option("--outdir", "-o", file_okay=False, help="Where the tables go.")
    ] = Path("cellboard-outdir"),
    preset: PresetName = "vcc2026",
    profile: Annotated[str | None, typer.Option(help="The set of metrics to compute.")] = None,
    pert_col: PertCol = None,
    control: Control = None,
    context_col: ContextCol = None,
    cache_real: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder that keeps the real side.")
    ] = None,
) -> None:
    """Score a prediction against real cells, writing results.csv and agg_results.csv."""
    config = preset_config(
        preset, metrics=profile, pert_col=pert_col, control=control, context_col=context_col
    )
    with _quick_imports():
        from scoring.metrics.catalog import select
        from scoring.prediction import open_prediction
        from scoring.results import write_results
        from scoring.truth import open_truth

    metrics = select(config.metrics)
    with progress_bar("Scoring") if sys.stderr.isatty() else nullcontext(SILENT) as progress:
        first, second = progress.split([1, 1])
        with (
            open_truth(real, config, cache_real, first) as truth,
            open_prediction(pred, truth.rules) as prediction,
        ):
            values = prediction.measure(truth, second)
    write_results(outdir, values, truth.rules, metrics)
    for note in prediction.notes:
        print(f"Note: {note}", file=sys.stderr)
    warn_of_untargeted(truth.rules)
    for metric in metrics:
        mean = sum(float(metric.aggregate(own)) for own in values.values()) / len(values)
        print(f"{metric.name:<44}{'unsupported by the data' if isnan(mean) else f'{mean: .6g}'}")
    print(f"Wrote {outdir / 'results.csv'} and {outdir / 'agg_results.csv'}")


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Imports make many objects and no garbage; searching them costs a fifth of start-up."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
