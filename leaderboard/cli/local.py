"""Scoring on one's own machine, with cell-eval2's flags and files. Nothing here imports Django."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from leaderboard.cli.options import Settings, file_option, with_settings
from leaderboard.cli.terminal import print_notes, print_table, progress_if_watched
from scoring.errors import InputError, examples
from scoring.presets import find_preset

Real = Annotated[Path, file_option("--adata-real", "-ar", help="The real cells.")]
DEReal = Annotated[Path | None, file_option(help="A real DE table, in place of computing one.")]
Outdir = Annotated[
    Path | None, typer.Option("--outdir", "-o", file_okay=False, help="Where the tables go.")
]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the draw of cells.")]


@with_settings("v2")
def run(
    settings: Settings,
    real: Real,
    pred: Annotated[Path | None, file_option("--adata-pred", "-ap", help="The prediction.")] = None,
    outdir: Outdir = None,
    de_real: DEReal = None,
    de_pred: Annotated[Path | None, file_option(help="A predicted DE table, likewise.")] = None,
    write_degenes: Annotated[
        bool, typer.Option("--write-degenes", help="Write both DE tables too.")
    ] = False,
    ceiling: Annotated[
        bool, typer.Option("--ceiling", help="Estimate the data's ceiling.")
    ] = False,
    ceiling_seed: Seed = 0,
    anchor: Annotated[bool, typer.Option("--anchor", help="Measure a replicate.")] = False,
    anchor_base_seed: Seed = 0,
    anchor_splits: Annotated[int, typer.Option(min=1, help="The splits to average.")] = 5,
) -> None:
    """Score a prediction against real cells, or measure what those cells can resolve."""
    if not (pred or ceiling or anchor):
        raise InputError("Give a prediction with -ap, or ask for --ceiling or --anchor.")
    with _quick_imports():
        from leaderboard.cli.outputs import Outputs
        from scoring import local
        from scoring.replicate import split_seeds

    out = Outputs(settings, outdir or settings.config.outdir or "cellboard-outdir", real)
    job = local.Run(out.config, *((de_pred, de_real) if pred else ()))
    with progress_if_watched("Scoring") as progress:
        steps = progress.split([2 * bool(pred), anchor * (anchor_splits + 1), ceiling])
        if pred:
            results = local.score_prediction(pred, real, job, steps[0], write_degenes)
            out.prediction(results, de_real, de_pred)
        elif de_real or de_pred or write_degenes:
            out.notes.append("Without a prediction, no DE table is read or written.")
        if anchor:
            seeds = split_seeds(anchor_base_seed, anchor_splits)
            out.replicates(local.score_replicates(real, job, seeds, steps[1]))
        if ceiling:
            out.ceiling(local.score_ceiling(real, job, ceiling_seed, steps[2]))
    out.show()


@with_settings("v2")
def baseline(
    settings: Settings,
    real: Real,
    outdir: Outdir = None,
    de_real: DEReal = None,
    cells: Annotated[
        int | None,
        typer.Option(min=1, help="Cells per perturbation. Default: as many as are real."),
    ] = None,
    emit: Annotated[
        Literal["dispersed", "tile"],
        typer.Option(help="Scaled control cells, or copies of the mean. Logs are always tiled."),
    ] = "dispersed",
    seed: Seed = 0,
) -> None:
    """Score the mean real response, as if it were a prediction."""
    with _quick_imports():
        from leaderboard.cli.outputs import Outputs
        from scoring import local

    out = Outputs(settings, outdir or settings.config.outdir or "cellboard-baseline", real)
    with progress_if_watched("Scoring the baseline") as progress:
        job = local.Run(out.config, de_real=de_real)
        results = local.score_baseline(real, job, progress, cells, seed, emit == "tile")
    out.baseline(results, de_real, cells=cells, emit=emit, seed=seed)
    out.show()


def score(
    user_agg: Annotated[Path, file_option(help="The agg_results.csv of a run.")],
    baseline_agg: Annotated[Path, file_option(help="The baseline_agg.csv to measure it from.")],
    anchor: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="A run's folder with an anchor."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="A CSV file to write.")
    ] = None,
    allow_config_mismatch: Annotated[
        bool, typer.Option("--allow-config-mismatch", help="Pair tables of differing origin.")
    ] = False,
) -> None:
    """Scale results from the baseline towards a perfect value, and towards a replicate."""
    from scoring.provenance import differences, read_stamp
    from scoring.scorecard import read_means, read_replicates, scorecard

    stamp, notes = read_stamp(user_agg.with_name("run_meta.json")), []
    others = {"baseline": baseline_agg.parent} | ({"anchor": anchor} if anchor else {})
    for what, folder in others.items():
        if not (stamp and (other := read_stamp(folder / f"{what}_meta.json"))):
            notes.append(f"No record says that the {what} has the results' data and settings.")
        elif differing := differences(stamp, other):
            notes.append(f"The results and the {what} differ in: {', '.join(differing)}.")
            if not allow_config_mismatch:
                raise InputError(notes[-1], "Make them alike, or add --allow-config-mismatch.")
    card = scorecard(
        read_means(user_agg),
        read_means(baseline_agg),
        read_replicates(anchor) if anchor else None,
        find_preset(stamp.get("preset", "v2")).floor,
    )
    if weak := sorted({row["metric"] for row in card.to_dicts() if None in row.values()}):
        notes.append(f"Unsupported by the data, and left out of an average: {examples(weak, 60)}.")
    print_table(card)
    print_notes(notes)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        card.write_csv(output)


@with_settings("v2")
def prep_cache(
    settings: Settings,
    side: Annotated[Literal["real", "pred"], typer.Option(help="Which side the cells are.")],
    adata: Annotated[Path, file_option(help="The cells.")],
    real: Annotated[
        Path | None, file_option("--adata-real", "-ar", help="For --side pred: the real cells.")
    ] = None,
) -> None:
    """Fill --cache-real or --cache-pred ahead of a run."""
    from scoring.api import precompute_cache

    precompute_cache(adata, side=side, config=settings.config, real=real)
    print(getattr(settings.config, f"cache_{side}"))


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Imports make many objects and no garbage; searching them costs a fifth of start-up."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
