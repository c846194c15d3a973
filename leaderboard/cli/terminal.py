"""What several commands share: their options, and a progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from scoring.progress import Progress

if TYPE_CHECKING:
    from scoring.rules import Rules

PresetName = Annotated[str, typer.Option("--preset", help="The protocol to score under.")]
PertCol = Annotated[str | None, typer.Option(help="The obs column of perturbation labels.")]
Control = Annotated[str | None, typer.Option(help="The label of control cells.")]
ContextCol = Annotated[
    str | None,
    typer.Option(help="The obs column of contexts, scored apart. Default: 'context', if present."),
]


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    from rich import console, progress

    with progress.Progress(
        *progress.Progress.get_default_columns()[:-1],
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
    ) as bar:
        task = bar.add_task(description, total=1)
        yield Progress(lambda fraction: bar.update(task, completed=fraction))
        bar.update(task, completed=1)


def warn_of_untargeted(rules: "Rules") -> None:
    labels = rules.perturbations
    resolved = len(set(rules.genes.targets_of(labels).rows))
    if resolved < len(labels):
        print(
            f"Note: {len(labels) - resolved} of {len(labels)} perturbations do not name a measured "
            "gene, so no target gene is left out of their metrics.",
            file=sys.stderr,
        )
