"""Small tables as a spreadsheet saves them: any usual separator, under any title or header."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from scoring.errors import InputError


@dataclass(frozen=True)
class Sheet:
    """Columns of stripped text, from the file's first line."""

    labels: list[str]
    others: list[list[str]]
    #: The row of the first label. Whatever is above is a title or a header.
    start: int


def read_sheet(path: Path, is_label: Callable[[str], bool]) -> Sheet | None:
    """Read it in whichever way puts the most labels in one column. None if it has none."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        readings = [[*csv.reader(lines, delimiter=mark, skipinitialspace=True)] for mark in ",;\t"]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    tables = [
        [[cell.strip() for cell in column] for column in zip_longest(*rows, fillvalue="")]
        for rows in readings
    ]
    columns, labels = max(
        ((table, column) for table in tables for column in table),
        key=lambda reading: sum(map(is_label, set(reading[1]))),
        default=([], []),
    )
    start = next((row for row, label in enumerate(labels) if is_label(label)), None)
    if start is None:
        return None
    return Sheet(labels, [own for own in columns if own is not labels and any(own[start:])], start)
