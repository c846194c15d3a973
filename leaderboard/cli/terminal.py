"""What commands show: progress, notes and tables."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from scoring.progress import SILENT, Progress

if TYPE_CHECKING:
    import polars as pl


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


def progress_if_watched(description: str) -> AbstractContextManager[Progress]:
    return progress_bar(description) if sys.stderr.isatty() else nullcontext(SILENT)


@contextmanager
def transfer_bar(size: int) -> Iterator[Callable[[int], None]]:
    from rich import console, progress

    with progress.Progress(
        *progress.Progress.get_default_columns(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        console=console.Console(stderr=True),
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task("Uploading", total=size)
        yield lambda sent: bar.update(task, completed=sent)


def print_notes(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        print(f"Note: {note}", file=sys.stderr)


def print_table(table: "pl.DataFrame") -> None:
    """Whole, with numbers to the right, and a dash for whatever is missing."""
    import polars as pl
    from rich import box, console
    from rich.table import Column, Table

    def text(value: object) -> str:
        if isinstance(value, float):
            return f"{value:z.4f}" if abs(value) >= 0.01 or not value else f"{value:.2e}"
        return "-" if value is None else str(value)

    columns = [
        Column(name, justify="left" if kind == pl.String else "right", no_wrap=True)
        for name, kind in table.schema.items()
    ]
    shown = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in table.fill_nan(None).iter_rows():
        shown.add_row(*map(text, row))
    console.Console(width=200, markup=False, emoji=False).print(shown)
