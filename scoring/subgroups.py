"""Subgroups of perturbations: from an organiser's table, or by real effect strength."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from scoring.spreadsheets import read_pairs

_THIRDS = ("Weak effects", "Medium effects", "Strong effects")

#: By subgroup, its perturbations.
Subgroups = dict[str, list[str]]


def thirds_by_strength(strength: dict[str, float]) -> Subgroups:
    ordered = sorted(strength, key=strength.__getitem__)
    thirds = np.array_split(np.array(ordered), 3)
    return {name: part.tolist() for name, part in zip(_THIRDS, thirds, strict=True) if len(part)}


def read_subgroups(path: Path, perturbations: list[str]) -> Subgroups:
    """Read a table as a spreadsheet saves it. A title and a header above the labels are skipped."""
    assigned = read_pairs(path, perturbations, "perturbation", "subgroup")
    subgroups = defaultdict(list)
    for label in perturbations:  # one table may serve several screens, so others are passed over
        subgroups[assigned[label]].append(label)
    return dict(sorted(subgroups.items()))
