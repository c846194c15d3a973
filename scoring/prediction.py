"""A file of predicted cells: validated, summarised and measured against the truth."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scoring.arrays import Ints
from scoring.checks.counts import checked_counts, refuse_empty
from scoring.checks.genes import gene_columns
from scoring.checks.labels import Groups, predicted_groups
from scoring.errors import InputError
from scoring.h5ad.file import H5ad, open_h5ad
from scoring.h5ad.matrix import count_runs
from scoring.metrics.catalog import measure
from scoring.metrics.comparison import Comparison
from scoring.metrics.metric import Values
from scoring.pooling import Cells
from scoring.progress import SILENT, Progress
from scoring.rules import Rules
from scoring.summarise import summarise
from scoring.summary import Summary
from scoring.truth import RealPanel, Truth


@dataclass(frozen=True)
class Prediction:
    cells: Cells
    groups: Groups
    #: What was put right or passed over in reading it.
    notes: list[str]

    def summarise(self, panel: str, real: RealPanel, truth: Truth, progress: Progress) -> Summary:
        summary = summarise(self.cells, self.groups[panel], real.controls, truth.config, progress)
        refuse_empty(summary)
        return summary

    def measure(self, truth: Truth, progress: Progress = SILENT) -> dict[str, Values]:
        """By panel, the per-perturbation values of every metric."""

        def one(panel: str, step: Progress) -> Values:
            real = truth.panel(panel)
            pred, summary = self.summarise(panel, real, truth, step), real.summary
            del real  # frees the control index before the metrics take their memory
            return measure(Comparison(pred, summary, truth.rules.genes, truth.config))

        steps = progress.split([len(own) for own in self.groups.values()])
        return {panel: one(panel, step) for panel, step in zip(self.groups, steps, strict=True)}


@contextmanager
def open_prediction(path: Path, rules: Rules) -> Iterator[Prediction]:
    """Names and labels are checked on entry, and values as the `with` block reads them."""
    with open_h5ad(path) as file:
        columns, groups = _check_layout(file, rules)
        scored = np.zeros(file.n_cells, bool)
        for own in groups.values():
            scored[np.concatenate(list(own.values()))] = True
        notes = []
        if (np.diff(columns) < 0).any():
            notes.append("The genes were in another order, and were aligned by name.")
        if not scored.all():
            notes.append("The file's control cells were ignored: scoring uses the real ones.")
        with checked_counts(file, scored, rules.max_counts_per_cell, count_runs(groups)) as rows:
            yield Prediction(Cells(rows, columns), groups, notes)


def _check_layout(file: H5ad, rules: Rules) -> tuple[Ints, Groups]:
    for size, limit, what, advice in (
        (file.n_cells, rules.max_cells, "cells", "Send only the cells that are asked for."),
        (file.n_stored, rules.max_stored, "stored values", "Store it as a sparse matrix."),
    ):
        if limit and size > limit:
            raise InputError(f"X has {size:,} {what}, and the limit is {limit:,}. {advice}")
    problems: list[str] = []
    try:
        columns = gene_columns(file, rules.genes)
    except InputError as error:
        problems += error.problems
    try:
        groups = predicted_groups(file, rules)
    except InputError as error:
        problems += error.problems
    if problems:
        raise InputError(*problems)
    return columns, groups
