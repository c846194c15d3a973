"""Subgroups of perturbations: from an organiser's table, or by real effect strength."""

import csv
from collections import defaultdict
from pathlib import Path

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
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        readings = [
            list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in ",;\t"
        ]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    known = set(perturbations)
    tables = [[[c.strip() for c in row if c.strip()] for row in rows] for rows in readings]
    rows, side = max(
        ((rows, side) for rows in tables for side in (0, 1)),
        key=lambda reading: sum(len(r) > 1 and r[reading[1]] in known for r in reading[0]),
    )
    start = next((i for i, row in enumerate(rows) if len(row) > 1 and row[side] in known), None)
    if start is None:
        raise InputError(f"{path.name} names none of {examples(perturbations, 3)}. {_SHAPE}")

    assigned: dict[str, str] = {}
    for number, row in enumerate(rows[start:], start + 1):
        if row and len(row) != 2:
            raise InputError(f"{path.name}, line {number}: found {examples(row)}. {_SHAPE}")
        if row and assigned.setdefault(row[side], row[1 - side]) != row[1 - side]:
            raise InputError(f"{path.name}, line {number}: {row[side]!r} is in two subgroups.")
    if missing := sorted(known - assigned.keys()):
        raise InputError(
            f"{path.name} gives no subgroup for {counted(len(missing), 'perturbation')}: "
            f"{examples(missing)}. Add a line for each."
        )
    subgroups = defaultdict(list)
    for label in perturbations:  # one table may serve several screens, so others are passed over
        subgroups[assigned[label]].append(label)
    return dict(sorted(subgroups.items()))
