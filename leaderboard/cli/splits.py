"""Print the splits of the two Norman benchmarks."""

import json
from pathlib import Path
from typing import Annotated

import typer

from leaderboard.cli.options import LOCAL, DropGenes, Settings, names_in, with_settings

split = typer.Typer(help="Divide a screen's perturbations, and print JSON.", no_args_is_help=True)


@split.command()
def gears(
    labels: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A table of labels such as A+ctrl.")
    ],
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 1,
    drop_genes: DropGenes = None,
) -> None:
    """GEARS' simulation split, with its four subgroups."""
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
    """SPECTRA's splits, for every sparsification and seed that has one."""
    from scoring.designs.kit import published
    from scoring.designs.screens import spectra_of
    from scoring.screen import open_screen

    with open_screen(real, settings.config) as screen:
        print(json.dumps(published(spectra_of(screen)[0]), indent=1))
