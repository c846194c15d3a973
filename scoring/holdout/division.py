"""Write the sets. Each is written afresh, from X, gene names, label, context and batch alone."""

from pathlib import Path
from typing import TypedDict

import numpy as np

from scoring.arrays import Array, Ints
from scoring.checks.genes import repeated_genes
from scoring.checks.labels import group_cells, read_labels, require_column
from scoring.datasets.dataset import Dataset
from scoring.errors import InputError, counted, examples
from scoring.genes import Genes
from scoring.h5ad.file import open_h5ad
from scoring.h5ad.writing import BATCH, copy_cells
from scoring.holdout.plan import SETS, Plan
from scoring.holdout.targets import assign_sets, cell_targets
from scoring.progress import SILENT, Progress
from scoring.rows import count_runs
from scoring.rules import WHOLE_FILE
from scoring.screen import genes_of


class Division(TypedDict):
    #: What the sets call these things.
    pert_col: str
    control: str
    context_col: str
    #: By set and by context, its targets. A set with none is left out.
    sets: dict[str, dict[str, list[str]]]
    notes: list[str]


def divide(real: Path, plan: Plan, folder: Path, progress: Progress = SILENT) -> Division:
    """Write each set, with all the controls of its contexts, as `folder / SET.h5ad`."""
    with open_h5ad(real, f"layers/{plan.layer}" if plan.layer else "X") as file:
        genes, control = genes_of(file), plan.controls[0]
        if problems := repeated_genes(genes.names):
            raise InputError(*problems)
        labels = cell_targets(file, genes, plan)
        pert_col = "target_gene" if plan.guides else plan.pert_col
        columns = {pert_col: np.array(labels.values())}
        contexts = {WHOLE_FILE: np.arange(file.n_cells)}
        if context_col := _column(file, plan.context_col, "context"):
            found = read_labels(file, context_col, "context")
            contexts, columns[context_col] = found.groups(), np.array(found.values())
        if batch_col := _column(file, plan.batch_col, BATCH):
            columns.setdefault(BATCH, np.array(file.labels(batch_col).values()))
        groups = group_cells(labels, dict(sorted(contexts.items())))
        if lacking := [name for name, own in groups.items() if control not in own]:
            raise InputError(f"The context {examples(lacking)} has no control cells.")

        n = int(np.count_nonzero(labels.codes < 0))
        notes = [f"Dropped {counted(n, 'unassigned cell')}."] * bool(n)
        sets = _held(groups, genes, plan, notes)
        folder.mkdir(parents=True, exist_ok=True)
        source = file.rows(count_runs(groups))
        for (name, own), step in zip(sets.items(), progress.split([1] * len(sets)), strict=True):
            parts = [rows for c in own for rows in (groups[c][control], *own[c].values())]
            rows = np.concatenate(parts)
            obs: dict[str, Array] = {column: every[rows] for column, every in columns.items()}
            copy_cells(folder / f"{name}.h5ad", source, genes, parts, obs)
            n_targets = len({label for targets in own.values() for label in targets})
            notes.append(
                f"{name.capitalize()}: {counted(n_targets, 'target')}, and "
                f"{counted(len(rows), 'cell')} with the controls."
            )
            step.reached(1)
    return Division(
        pert_col=pert_col,
        control=control,
        context_col=context_col,
        sets={name: {c: list(targets) for c, targets in own.items()} for name, own in sets.items()},
        notes=notes,
    )


def _column(file: Dataset, chosen: str | None, usual: str) -> str:
    if chosen:
        require_column(file, chosen, usual)
    return (usual if usual in file.obs.columns else "") if chosen is None else chosen


def _held(
    groups: dict[str, dict[str, Ints]], genes: Genes, plan: Plan, notes: list[str]
) -> dict[str, dict[str, dict[str, Ints]]]:
    """By set, context and target, the rows that are kept."""
    fewest = max(plan.min_cells, plan.downsample or 0)
    every = [(c, p, own[p]) for c, own in groups.items() for p in sorted(own)]
    every = [(c, p, rows) for c, p, rows in every if p != plan.controls[0]]
    if small := [(p, len(rows)) for _, p, rows in every if len(rows) < fewest]:
        names = list(dict.fromkeys(label for label, _ in small))
        where = " from some context" if len(groups) > 1 else ""
        notes.append(
            f"Dropped {counted(len(names), 'undersized target')}{where}, with under {fewest} cells "
            f"each and {sum(n for _, n in small):,} in all: {examples(names)}."
        )
    if not (kept := [(c, p, rows) for c, p, rows in every if len(rows) >= fewest]):
        raise InputError(f"No target has {fewest} cells. Ask for fewer.")
    set_of = assign_sets(list({label for _, label, _ in kept}), genes, plan, notes)
    rng = np.random.default_rng([plan.seed, 1])
    sets: dict[str, dict[str, dict[str, Ints]]] = {name: {} for name in SETS}
    for context, label, rows in kept:
        if plan.downsample and set_of[label] != "training":
            rows = np.sort(rng.permutation(rows)[: plan.downsample])
        sets[set_of[label]].setdefault(context, {})[label] = rows
    return {name: own for name, own in sets.items() if own}
