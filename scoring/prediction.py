"""Predicted cells: validated, summarised and stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scoring import store
from scoring.arrays import Ints
from scoring.checks.genes import gene_columns
from scoring.checks.labels import Groups, predicted_groups
from scoring.checks.values import checked_values, refuse_empty
from scoring.config import EvalConfig
from scoring.datasets.dataset import Dataset
from scoring.devices import find_card
from scoring.errors import InputError, Mendable
from scoring.gpu.card import label_of
from scoring.pooling import Cells
from scoring.progress import Progress
from scoring.recipe import Recipe
from scoring.rows import count_runs
from scoring.rules import Rules
from scoring.summarise import Controls, measure_controls, summarise
from scoring.summary import Summary
from scoring.truth import Truth


@dataclass(frozen=True)
class Reading:
    """What is stored beside a prediction's Summaries."""

    notes: list[str]
    device: str


@dataclass(frozen=True)
class Prediction:
    cells: Cells
    groups: Groups
    logged: bool
    mean_only: bool
    #: With only the perturbations that it holds.
    rules: Rules
    config: EvalConfig
    #: What was put right or passed over in reading it.
    notes: list[str]

    def summarise(
        self, panel: str, real: Controls, tests: bool, progress: Progress, labels: list[str]
    ) -> Summary:
        tests = tests and not self.mean_only
        own, controls = self.groups[panel], real if tests else real.untested()
        if self.rules.own_controls:
            # Counts are scaled as the real ones were. If those came as logs, to their own median.
            recipe = Recipe.of(self.config, self.logged, tests)
            recipe = replace(recipe, target_sum=real.recipe.target_sum)
            recipe = recipe.settled(self.cells.rows, np.sort(np.concatenate(list(own.values()))))
            controls = measure_controls(self.cells, own[self.rules.control], recipe)
        groups = {label: own[label] for label in labels}
        summary = summarise(self.cells, groups, controls, progress)
        refuse_empty(summary)
        return summary

    def save(self, folder: Path, truth: Truth, progress: Progress) -> None:
        """Genes are always tested, so that what is saved serves any metric."""
        steps = progress.split([len(own) for own in self.groups.values()])
        for number, (panel, step) in enumerate(zip(self.groups, steps, strict=True)):
            summary = self.summarise(
                panel, truth.panel(panel).controls, True, step, self.rules.panels[panel]
            )
            store.save(folder / f"panel-{number}", summary)
            del summary
        store.save(folder, Reading(self.notes, label_of(self.cells.card)))


def load_prediction(folder: Path, rules: Rules) -> tuple[Reading, dict[str, Summary]]:
    """What `Prediction.save` wrote. The Summaries are by panel."""
    folders = {panel: folder / f"panel-{number}" for number, panel in enumerate(rules.panels)}
    summaries = {panel: store.load(own, Summary) for panel, own in folders.items()}
    return store.load(folder, Reading), summaries


@contextmanager
def open_prediction(file: Dataset, rules: Rules, config: EvalConfig) -> Iterator[Prediction]:
    """Names and labels are checked on entry, and values as the `with` block reads them."""
    columns, groups = check_layout(file, rules)
    card = find_card(config.device)
    scored = np.zeros(file.n_cells, bool)
    for own in groups.values():
        scored[np.concatenate(list(own.values()))] = True
    notes = []
    if (np.diff(columns) < 0).any():
        notes.append("The genes were in another order, and were aligned by name.")
    if not scored.all():
        notes.append("The file's control cells were ignored: scoring uses the real ones.")
    single = all(len(rows) == 1 for own in groups.values() for rows in own.values())
    if mean_only := config.design.kind == "gears" and (config.mean_only or single):
        notes.append("It is scored on its means alone, so the Wilcoxon metrics do not apply.")
    held = {name: [p for p in own if p in groups[name]] for name, own in rules.panels.items()}
    with checked_values(file, scored, rules.values, count_runs(groups)) as rows:
        if rules.values.logged is None:
            notes.append(f"The values were read as {'log1p' if rows.logged else 'raw counts'}.")
        cells, rules = Cells(rows, columns, card), replace(rules, panels=held)
        yield Prediction(cells, groups, rows.logged, mean_only, rules, config, notes)


def check_layout(file: Dataset, rules: Rules) -> tuple[Ints, Groups]:
    for size, limit, what in (
        (file.n_cells, rules.max_cells, "cells"),
        (file.n_stored, rules.max_stored, "stored values"),
    ):
        if limit and size > limit:
            problem = (
                f"X has {size:,} {what}, and the limit is {limit:,}. Send only the cells and "
                "genes that are asked for."
            )
            raise InputError(Mendable(problem, "--trim"))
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
