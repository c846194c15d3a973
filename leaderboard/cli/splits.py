"""Divide a screen: into three sets, or as the two Norman benchmarks do."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from leaderboard.cli.options import LOCAL, DropGenes, Settings, file_option, names_in, with_settings
from leaderboard.cli.terminal import progress_if_watched
from scoring.errors import InputError

split = typer.Typer(help="Divide a screen's perturbations.", no_args_is_help=True)


@split.command()
def screen(
    real: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The whole screen.")],
    out: Annotated[Path, typer.Option("--out", "-o", file_okay=False, help="Where the sets go.")],
    pert_col: Annotated[str, typer.Option(help="The obs column of labels.")] = "target_gene",
    control: Annotated[
        list[str] | None, typer.Option(help="A control label. Repeatable. Default: non-targeting.")
    ] = None,
    unassigned: Annotated[
        list[str] | None, typer.Option(help="A label of cells to drop. Repeatable.")
    ] = None,
    context_col: Annotated[str | None, typer.Option(help="Default: context, if any.")] = None,
    batch_col: Annotated[str | None, typer.Option(help="Default: batch, if any.")] = None,
    layer: Annotated[str | None, typer.Option(help="The layer of counts. Default: X.")] = None,
    guides: Annotated[Path | None, file_option(help="A table of guide and gene.")] = None,
    shares: Annotated[
        tuple[float, float, float], typer.Option(help="Of the genes: training, validation, final.")
    ] = (0.5, 0.2, 0.3),
    sets: Annotated[Path | None, file_option(help="Instead, a table of gene and set.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    min_cells: Annotated[int, typer.Option(min=1, help="Drop targets with fewer.")] = 20,
    downsample: Annotated[
        int | None, typer.Option(min=1, help="Give each held-out target this many cells.")
    ] = None,
) -> None:
    """Write training, validation and final sets, by target gene."""
    from scoring.holdout.division import divide
    from scoring.holdout.plan import SETS, Plan

    if taken := [own for name in SETS if (own := out / f"{name}.h5ad").exists()]:
        raise InputError(f"{taken[0]} exists. Name another folder.")
    plan = Plan(
        pert_col, control or Plan().controls, unassigned or [], context_col, batch_col, layer,
        str(guides or "") or None, shares, str(sets or "") or None, seed, min_cells, downsample,
    )  # fmt: skip
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out) as scratch, progress_if_watched("Dividing") as progress:
        made = divide(real, plan, Path(scratch), progress)
        for name in made["sets"]:
            Path(scratch, f"{name}.h5ad").rename(out / f"{name}.h5ad")
    print(*made["notes"], sep="\n")
    print(f"The sets are in {out}: --pert-col {made['pert_col']!r} --control {made['control']!r}")


@split.command()
def gears(
    labels: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A table of labels such as A+ctrl.")
    ],
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 1,
    drop_genes: DropGenes = None,
) -> None:
    """GEARS' simulation split, with its four subgroups, as JSON."""
    from scoring.config import DesignParams
    from scoring.designs.gears import gears_split, read_labels

    drop = names_in(drop_genes)
    made = gears_split(
        read_labels(labels), "ctrl", seed, DesignParams().drop_genes if drop is None else drop
    )
    print(json.dumps(made.published("ctrl"), indent=1))


@split.command()
@with_settings("spectra-auspc", without=(*LOCAL, "drop_genes", "profile", "metrics", "version"))
def spectra(
    settings: Settings,
    real: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Raw counts.")],
) -> None:
    """SPECTRA's splits, for every sparsification and seed that has one, as JSON."""
    from scoring.designs.screens import spectra_of
    from scoring.kit.writing import published
    from scoring.screen import open_screen

    with open_screen(real, settings.config) as screen:
        print(json.dumps(published(spectra_of(screen)[0]), indent=1))
