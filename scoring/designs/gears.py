"""The simulation split of GEARS, which holds out whole genes, and some pairs of the others."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scoring.designs.split import Split, genes_in
from scoring.errors import InputError, examples
from scoring.spreadsheets import read_sheet

SUBGROUPS = ("combo_seen0", "combo_seen1", "combo_seen2", "unseen_single")
_LABEL = re.compile(r"ctrl|[\w.@/-]+(\+[\w.@/-]+)+")
_SPELLING = "They are spelt ctrl, A+ctrl, ctrl+A or A+B."


@dataclass(frozen=True)
class GearsSplit:
    split: Split
    test_subgroups: dict[str, list[str]]
    val_subgroups: dict[str, list[str]]
    dropped: list[str]

    def published(self, control: str) -> dict[str, Any]:
        """As GEARS has it, with the controls among the training labels."""
        return {
            "train": sorted([*self.split.train, control]),
            "val": self.split.val,
            "test": self.split.test,
            "test_subgroup": self.test_subgroups,
            "val_subgroup": self.val_subgroups,
            "dropped_not_in_GO": self.dropped,
        }


def gears_split(
    labels: Iterable[str], control: str, seed: int, drop: Collection[str]
) -> GearsSplit:
    genes = {label: genes_in(label, control) for label in sorted({*labels} - {control})}
    if odd := [label for label, own in genes.items() if len(own) not in (1, 2)]:
        raise InputError(f"GEARS' split is of one or two genes a label, unlike {examples(odd)}.")
    dropped = [label for label, own in genes.items() if any(gene in drop for gene in own)]
    rest, test = _hold_out({p: own for p, own in genes.items() if p not in dropped}, 0.75, seed)
    train, val = _hold_out({label: genes[label] for label in rest}, 0.9, seed)
    if not train:
        raise InputError(f"{len(genes)} perturbations are too few: none is left for training.")
    test_labels, val_labels = (sorted(p for own in s.values() for p in own) for s in (test, val))
    return GearsSplit(Split(train, test_labels, seed, val_labels), test, val, dropped)


def read_labels(path: Path) -> list[str]:
    """From a table with a column of them, in GEARS' spelling."""
    sheet = read_sheet(path, lambda cell: bool(_LABEL.fullmatch(cell)))
    if sheet is None:
        raise InputError(f"{path.name} has no labels. {_SPELLING}")
    # Above the first label, a row with a number in it is data, and no header.
    counts = (row for own in sheet.others for row in range(sheet.start) if own[row].isdigit())
    first = min(counts, default=sheet.start)
    for line, label in enumerate(sheet.labels[first:], first + 1):
        if label and not _LABEL.fullmatch(label):
            raise InputError(f"{path.name}, line {line}: {label[:60]!r} is no label. {_SPELLING}")
    return [label for label in sheet.labels[sheet.start :] if label]


def _hold_out(
    genes: dict[str, list[str]], share: float, seed: int
) -> tuple[list[str], dict[str, list[str]]]:
    """The labels that train, and by subgroup those that do not."""

    def chosen(names: Iterable[str]) -> set[str]:
        ordered = sorted(set(names))
        places = np.random.RandomState(seed).permutation(len(ordered))
        return {ordered[place] for place in places[: int(share * len(ordered))]}

    seen = chosen(gene for own in genes.values() for gene in own)
    n_seen = {label: sum(gene in seen for gene in own) for label, own in genes.items()}
    training_pairs = chosen(label for label, n in n_seen.items() if n == 2)
    train: list[str] = []
    held: dict[str, list[str]] = {name: [] for name in SUBGROUPS}
    for label, own in genes.items():
        if len(own) == 1:
            (train if n_seen[label] else held["unseen_single"]).append(label)
        else:
            (train if label in training_pairs else held[f"combo_seen{n_seen[label]}"]).append(label)
    return train, held
