"""Each cell's target gene, and each target's set."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from scoring.checks.labels import require_column
from scoring.datasets.columns import Column
from scoring.datasets.dataset import Dataset
from scoring.errors import InputError, counted, examples, suggestion
from scoring.genes import Genes
from scoring.holdout.labels import looks_unassigned
from scoring.holdout.plan import SETS, Plan
from scoring.spreadsheets import read_pairs
from scoring.targets import TargetReader, singles_in

_GUIDE = re.compile(r"(?:sg)?(.+?)[-_.:](?:s?g(?:uide|RNA)?|P)?[-_]?\d+", re.I)
_SET_NAMES = {name: name for name in SETS} | {
    "train": "training",
    "val": "validation",
    "valid": "validation",
    "test": "final",
}


def cell_targets(file: Dataset, genes: Genes, plan: Plan) -> Column:
    """An unassigned cell has no label."""
    require_column(file, plan.pert_col, "perturbation")
    labels = file.labels(plan.pert_col)
    named = dict.fromkeys(plan.unassigned, "") | dict.fromkeys(plan.controls, plan.controls[0])
    special = {label: "" for label in labels.names if looks_unassigned(label)} | named
    targeted = [label for label in labels.names if label not in special]
    guides = read_pairs(Path(plan.guides), targeted, "guide", "gene") if plan.guides else {}
    if absent := [label for label in named if label not in (*labels.names, *guides.values())]:
        hint = suggestion(absent, labels.names)
        raise InputError(f"No cell of obs[{plan.pert_col!r}] is {examples(absent)}.{hint}")
    if not plan.guides and sum(map(bool, plan.shares)) > 1:
        _refuse_guides(targeted, genes)

    def target(label: str) -> str:
        gene = label if label in special else guides.get(label, label)
        return special.get(gene, "" if looks_unassigned(gene) else gene)

    return labels.renamed(list(map(target, labels.names)))


def assign_sets(labels: list[str], genes: Genes, plan: Plan, notes: list[str]) -> dict[str, str]:
    """Give each label a set, so that no training label gives a held-out target away.

    Labels with one target, such as `A+ctrl` and `ctrl+A`, stay together. A combination that holds
    the gene of a held-out single is held out with it.
    """
    reader, units = TargetReader([genes], plan.controls), defaultdict(list)
    for label in sorted(labels):
        units[reader.target_of(label)].append(label)
    set_of = (
        _from_table(Path(plan.sets), list(units.values()))
        if plan.sets
        else _drawn(list(units.values()), plan)
    )
    set_of_target = {target: set_of[unit[0]] for target, unit in units.items()}
    moved = []
    for target, unit in units.items():
        holders = {set_of_target.get(single, "training") for single in singles_in(target)}
        if set_of_target[target] == "training" and holders - {"training"}:
            set_of |= dict.fromkeys(unit, max(holders, key=SETS.index))
            moved += unit
    if moved and plan.sets:
        raise InputError(
            f"{Path(plan.sets).name} trains on {examples(moved)}, and holds out one of their "
            "genes alone. Hold those combinations out too, or train on that gene."
        )
    if moved:
        notes.append(
            f"Held out {counted(len(moved), 'combination')} along with a gene that is held out "
            f"alone: {examples(moved)}."
        )
    return set_of


def _drawn(units: list[list[str]], plan: Plan) -> dict[str, str]:
    shares = np.array(plan.shares, float)
    if not (np.isfinite(shares).all() and (shares >= 0).all() and shares.any()):
        raise InputError("The shares of the three sets must not be negative, or all zero.")
    sizes = np.diff(np.rint(np.r_[0, shares.cumsum()] / shares.sum() * len(units)).astype(int))
    if empty := [name for name, n, own in zip(SETS, sizes, shares, strict=True) if own and not n]:
        raise InputError(f"{counted(len(units), 'target')} are too few to give {empty[0]} any.")
    drawn = np.random.default_rng(plan.seed).permutation(np.repeat(SETS, sizes)).tolist()
    return {p: name for own, name in zip(units, drawn, strict=True) for p in own}


def _from_table(path: Path, units: list[list[str]]) -> dict[str, str]:
    targets = [label for own in units for label in own]
    table = read_pairs(path, targets, "target", "set", _set_name)
    if unknown := sorted({table[label] for label in targets} - set(SETS)):
        raise InputError(f"{path.name} has the set {examples(unknown)}. Use {examples(SETS)}.")
    if parted := [own for own in units if len({table[label] for label in own}) > 1]:
        raise InputError(f"{path.name} parts {examples(parted[0])}, which have the same target.")
    return {label: table[label] for label in targets}


def _set_name(written: str) -> str:
    return _SET_NAMES.get(written.casefold(), written)


def _refuse_guides(labels: list[str], genes: Genes) -> None:
    """Otherwise one guide of a gene would be given away, and its twin held out."""
    by_gene = defaultdict(list)
    for label in labels:
        if label not in genes.position and (guide := _GUIDE.fullmatch(label)):
            by_gene[guide[1]].append(label)
    if twins := [own for gene, own in by_gene.items() if len(own) > 1 and gene in genes.position]:
        raise InputError(
            f"Labels such as {examples(twins[0], 2)} look like guides of one gene, which must stay "
            "together. Choose the column of target genes, or give a table of guide and gene."
        )
