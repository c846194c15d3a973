"""A file of real cells, divided into panels."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from scoring.arrays import Ints
from scoring.checks.genes import repeated_genes
from scoring.checks.labels import Groups, group_cells, read_labels
from scoring.checks.values import checked_values
from scoring.config import EvalConfig
from scoring.datasets.dataset import Dataset
from scoring.datasets.sources import Source, open_source
from scoring.devices import find_card
from scoring.errors import InputError, examples
from scoring.genes import Genes
from scoring.pooling import Cells
from scoring.recipe import Recipe
from scoring.rows import count_runs
from scoring.rules import WHOLE_FILE, Rules, ValueRules

_HEADING = "In the real cells:"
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
    config: EvalConfig
    logged: bool
    file: Dataset
    #: Under a design: the rows of every label, whether or not a panel tests it.
    every: dict[str, Ints]

    def recipe(self, tests: bool) -> Recipe:
        return Recipe.of(self.config, self.logged, tests)


@contextmanager
def open_screen(source: Source, config: EvalConfig, resampled: bool = False) -> Iterator[Screen]:
    """`resampled` says that random subsets of the cells will be read, not only whole groups."""
    card = find_card(config.device)
    with ExitStack() as cleanup:
        try:
            file = cleanup.enter_context(open_source(source))
            rules, groups = _survey(file, config)
            seeks = file.n_cells if resampled else count_runs(groups)
            every, expected = np.ones(file.n_cells, bool), ValueRules.of(config, predicted=False)
            rows = cleanup.enter_context(checked_values(file, every, expected, seeks, _HEADING))
        except InputError as error:
            raise InputError(_HEADING, *error.problems) from None
        if not rules.own_controls:  # counts cannot be ranked against logs
            rules = replace(rules, values=replace(rules.values, logged=rows.logged))
        cells, first = Cells(rows, np.arange(file.n_genes), card), next(iter(groups.values()))
        yield Screen(rules, cells, groups, config, rows.logged, file, first)


def genes_of(file: Dataset) -> Genes:
    names = file.gene_names()
    symbols = next((file.gene_names(c) for c in _SYMBOL_COLUMNS if c in file.var.columns), [])
    return Genes(names, symbols if symbols != names else [])


def _survey(file: Dataset, config: EvalConfig) -> tuple[Rules, Groups]:
    pert_col = config.pert_col
    if pert_col == "target" and {"target", "target_gene"} & {*file.obs.columns} == {"target_gene"}:
        pert_col = "target_gene"  # the default gives way to the Virtual Cell Challenge's name
    control = config.control or "ctrl"  # an empty label stands for the cells that have none
    labels = read_labels(file, pert_col, "perturbation", blank="" if config.control else control)
    context_col = config.context_col
    if context_col is None and "context" in file.obs.columns:
        context_col = "context"
    contexts = {WHOLE_FILE: np.arange(file.n_cells)}
    if context_col:
        contexts = dict(sorted(read_labels(file, context_col, "context").groups().items()))
    groups = group_cells(labels, contexts)

    genes = genes_of(file)
    problems = repeated_genes(genes.names)
    for panel, own in groups.items():
        where = f"obs[{pert_col!r}]" + (f" in context {panel!r}" if context_col else "")
        if control not in own:
            commonest = sorted(own, key=lambda label: -len(own[label]))
            problems.append(
                f"{where} has no control cells labelled {control!r}. Its commonest labels "
                f"are {examples(commonest, 3)}; name the right one with --control."
            )
        elif len(own) == 1:
            problems.append(f"{where} has only control cells, so there is nothing to predict.")
    if config.design.kind and len(groups) > 1:
        problems.append(
            f"obs[{context_col!r}] has {len(groups)} contexts, and this protocol is for one. Keep "
            "the cells of one, or pool them with --context-col ''."
        )
    if problems:
        raise InputError(*problems)

    rules = Rules(
        genes=replace(genes, aims=config.target_gene_map or {}),
        panels={panel: sorted(own.keys() - {control}) for panel, own in groups.items()},
        pert_col=pert_col,
        control=control,
        context_col=context_col if len(groups) > 1 else None,
        values=ValueRules.of(config, predicted=True),
        own_controls=config.control_source == "pred",
        complete=config.design.kind != "gears",
    )
    return rules, groups
