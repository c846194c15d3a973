"""Subgroups of perturbations: from an organiser's table, or by real effect strength."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

import numpy as np

from scoring.errors import InputError, counted, examples
from scoring.spreadsheets import read_sheet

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
    sheet = read_sheet(path, set(perturbations).__contains__)
    if sheet is None:
        raise InputError(f"{path.name} names none of {examples(perturbations, 3)}. {_SHAPE}")
    labels, others, start = sheet.labels, sheet.others, sheet.start
    headed = [own for own in others if "subgroup" in map(str.casefold, own[:start])]
    if len(headed or others) != 1:
        raise InputError(
            f"{path.name} has {counted(len(others), 'column')} beside the perturbations. {_SHAPE} "
            "If there are more, head the right one 'subgroup'."
        )
    for line, entry in enumerate(zip(labels, (headed or others)[0], strict=True), 1):
        if line > start and any(entry):
            yield line, *entry
