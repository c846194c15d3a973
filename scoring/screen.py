"""A file of real cells, divided into panels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scoring.checks.counts import checked_counts
from scoring.checks.genes import repeated_genes
from scoring.checks.labels import Groups, group_cells, read_labels
from scoring.config import EvalConfig
from scoring.errors import InputError, examples
from scoring.genes import Genes
from scoring.h5ad.file import H5ad, open_h5ad
from scoring.h5ad.matrix import count_runs
from scoring.pooling import Cells
from scoring.rules import WHOLE_FILE, Rules

_SYMBOL_COLUMNS = (
    "gene_name",
    "gene_names",
    "gene_symbol",
    "gene_symbols",
    "symbol",
    "feature_name",
)


@dataclass(frozen=True)
class Screen:
    rules: Rules
    cells: Cells
    #: Controls included, in the order of the file's categories: split halves are drawn in it.
    groups: Groups


@contextmanager
def open_screen(path: Path, config: EvalConfig, resampled: bool = False) -> Iterator[Screen]:
    """`resampled` says that random subsets of the cells will be read, not only whole groups."""
    with open_h5ad(path) as file:
        rules, groups = _survey(file, config)
        seeks = file.n_cells if resampled else count_runs(groups)
        every = np.ones(file.n_cells, bool)
        with checked_counts(file, every, config.max_counts_per_cell, seeks) as rows:
            yield Screen(rules, Cells(rows, np.arange(file.n_genes)), groups)


def _survey(file: H5ad, config: EvalConfig) -> tuple[Rules, Groups]:
    labels = read_labels(file, config.pert_col, "perturbation")
    context_col = config.context_col or ("context" if "context" in file.obs.columns else None)
    contexts = {WHOLE_FILE: np.arange(file.n_cells)}
    if context_col:
        contexts = dict(sorted(read_labels(file, context_col, "context").groups().items()))
    groups = group_cells(labels, contexts)

    names = file.gene_names()
    problems = repeated_genes(names)
    for panel, own in groups.items():
        where = f"obs[{config.pert_col!r}]" + (f" in context {panel!r}" if context_col else "")
        if config.control not in own:
            commonest = sorted(own, key=lambda label: -len(own[label]))
            problems.append(
                f"{where} has no control cells labelled {config.control!r}. Its commonest labels "
                f"are {examples(commonest, 3)}; name the right one with --control."
            )
        elif len(own) == 1:
            problems.append(f"{where} has only control cells, so there is nothing to predict.")
    if problems:
        raise InputError(*problems)

    symbols = next((file.gene_names(c) for c in _SYMBOL_COLUMNS if c in file.var.columns), [])
    rules = Rules(
        genes=Genes(names, symbols if symbols != names else []),
        panels={panel: sorted(own.keys() - {config.control}) for panel, own in groups.items()},
        pert_col=config.pert_col,
        control=config.control,
        context_col=context_col if len(groups) > 1 else None,
        max_counts_per_cell=config.max_counts_per_cell,
    )
    return rules, groups
