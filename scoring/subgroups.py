"""Subgroups of perturbations: from an organiser's table, or by real effect strength."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from unicodedata import normalize

import numpy as np

from scoring.errors import InputError, counted, examples

_THIRDS = ("Weak effects", "Medium effects", "Strong effects")
_SHAPE = "It needs two columns: a perturbation, and its subgroup."

#: By subgroup, its perturbations.
Subgroups = dict[str, list[str]]


def thirds_by_strength(strength: dict[str, float]) -> Subgroups:
    ordered = sorted(strength, key=strength.__getitem__)
    thirds = np.array_split(np.array(ordered), 3)
    return {name: part.tolist() for name, part in zip(_THIRDS, thirds, strict=True) if len(part)}


def read_subgroups(path: Path, perturbations: list[str]) -> Subgroups:
    """Read a table as a spreadsheet saves it. A title and a header above the labels are skipped."""
    assigned: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line, label, written in _entries(path, perturbations):
        where, subgroup = f"{path.name}, line {line}", normalize("NFC", written)
        if not (label and subgroup):
            raise InputError(f"{where}: found only {label or subgroup!r}. {_SHAPE}")
        if assigned.setdefault(label, subgroup) != subgroup:
            raise InputError(f"{where}: {label!r} is in two subgroups.")
        plain = normalize("NFKC", subgroup).casefold().rstrip(".")
        if spellings.setdefault(plain, subgroup) != subgroup:
            raise InputError(
                f"{where}: {subgroup!r} is nearly {spellings[plain]!r}. Spell them alike if they "
                "are one subgroup, or more differently if not."
            )
    if missing := sorted(set(perturbations) - assigned.keys()):
        raise InputError(
            f"{path.name} gives no subgroup for {counted(len(missing), 'perturbation')}: "
            f"{examples(missing)}. Add a line for each."
        )
    subgroups = defaultdict(list)
    for label in perturbations:  # one table may serve several screens, so others are passed over
        subgroups[assigned[label]].append(label)
    return dict(sorted(subgroups.items()))


def _entries(path: Path, perturbations: list[str]) -> Iterator[tuple[int, str, str]]:
    """The line, the label and the subgroup of each row that is not empty."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        readings = [[*csv.reader(lines, delimiter=mark, skipinitialspace=True)] for mark in ",;\t"]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    known = set(perturbations)
    tables = [
        [[c.strip() for c in own] for own in zip_longest(*rows, fillvalue="")] for rows in readings
    ]
    columns, labels = max(
        ((table, column) for table in tables for column in table),
        key=lambda reading: len(known.intersection(reading[1])),
        default=([], []),
    )
    start = next((row for row, label in enumerate(labels) if label in known), None)
    if start is None:
        raise InputError(f"{path.name} names none of {examples(perturbations, 3)}. {_SHAPE}")
    others = [column for column in columns if column is not labels and any(column[start:])]
    headed = [own for own in others if "subgroup" in map(str.casefold, own[:start])]
    if len(headed or others) != 1:
        raise InputError(
            f"{path.name} has {counted(len(others), 'column')} beside the perturbations. {_SHAPE} "
            "If there are more, head the right one 'subgroup'."
        )
    for line, entry in enumerate(zip(labels, (headed or others)[0], strict=True), 1):
        if line > start and any(entry):
            yield line, *entry
