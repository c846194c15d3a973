"""Small tables as a spreadsheet saves them: any usual separator, under any title or header."""

import csv
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from unicodedata import normalize

from scoring.errors import InputError, counted, examples, suggestion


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


def read_pairs(
    path: Path, labels: Collection[str], key: str, value: str, spelt: Callable[[str], str] = str
) -> dict[str, str]:
    """A table of two columns, with a line for each of the labels. `key` and `value` name them."""
    shape = f"It needs two columns: a {key}, and its {value}."
    sheet = read_sheet(path, set(labels).__contains__)
    if sheet is None:
        raise InputError(f"{path.name} names none of {examples(labels, 3)}. {shape}")
    headed = [own for own in sheet.others if value in map(str.casefold, own[: sheet.start])]
    if len(columns := headed or sheet.others) != 1:
        raise InputError(
            f"{path.name} has {counted(len(sheet.others), 'column')} beside the {key}s. {shape} "
            f"If there are more, head the right one {value!r}."
        )
    pairs: dict[str, str] = {}
    for line, (label, written) in enumerate(zip(sheet.labels, columns[0], strict=True), 1):
        if line <= sheet.start or not (label or written):
            continue
        where, own = f"{path.name}, line {line}", spelt(normalize("NFC", written))
        if not (label and own):
            raise InputError(f"{where}: found only {label or own!r}. {shape}")
        if pairs.setdefault(label, own) != own:
            raise InputError(
                f"{where}: {label!r} is in two {value}s, {pairs[label]!r} and {own!r}."
            )
    if missing := sorted(set(labels) - pairs.keys()):
        hint = suggestion(missing, set(sheet.labels) - set(labels))
        raise InputError(
            f"{path.name} gives no {value} for {counted(len(missing), key)}: "
            f"{examples(missing)}. Add a line for each.{hint}"
        )
    _refuse_near_spellings(path, pairs.values(), value)
    return pairs


def _refuse_near_spellings(path: Path, names: Iterable[str], noun: str) -> None:
    spellings: dict[str, str] = {}
    for name in names:
        plain = normalize("NFKC", name).casefold().rstrip(".")
        if spellings.setdefault(plain, name) != name:
            raise InputError(
                f"{path.name}: {name!r} is nearly {spellings[plain]!r}. Spell them alike if they "
                f"are one {noun}, or more differently if not."
            )
