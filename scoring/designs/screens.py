"""A screen as a design sees it: its panels are the test sets of the splits."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
from scipy import sparse

from scoring.arrays import Ints, Mask, ratio
from scoring.config import EvalConfig
from scoring.datasets.sources import Source
from scoring.designs.gears import GearsSplit, gears_split
from scoring.designs.moments import Mapped, highly_variable, means_and_variances
from scoring.designs.spectra import refuse_missing_levels, similarities, spectra_splits
from scoring.designs.split import Split, genes_in
from scoring.errors import InputError
from scoring.genes import Genes
from scoring.h5ad import spool
from scoring.pooling import Cells
from scoring.rows import blocks
from scoring.screen import Screen, open_screen
from scoring.summarise import mean_values

_LEAST_GENE_TOTAL = 5


@contextmanager
def open_designed(
    source: Source, config: EvalConfig, resampled: bool = False, held_out: bool = False
) -> Iterator[Screen]:
    """Under GEARS' design any perturbation can be scored, unless the test set is `held_out`."""
    with open_screen(source, config, resampled or bool(config.design.kind)) as screen:
        if config.design.kind == "spectra":
            with ExitStack() as cleanup:
                yield _in_scoring_space(screen, spool.Scratch(cleanup))
        elif config.design.kind == "gears" and held_out:
            yield _with_splits(screen, {next(iter(screen.groups)): gears_of(screen).split})
        else:
            yield screen


def gears_of(screen: Screen) -> GearsSplit:
    design = screen.config.design
    return gears_split(screen.every, screen.rules.control, design.seed, design.drop_genes)


def spectra_of(screen: Screen) -> tuple[dict[str, Split], dict[str, int], Mask]:
    """The splits, each usable perturbation's target, and the genes with counts enough."""
    groups, control, genes = screen.every, screen.rules.control, screen.rules.genes
    means = dict(zip(groups, mean_values(screen.cells, groups), strict=True))
    totals = sum(means[label] * len(rows) for label, rows in groups.items())
    counted = np.rint(totals) > _LEAST_GENE_TOTAL
    targets = {}
    for label in sorted(groups.keys() - {control}, key=lambda label: groups[label][0]):
        named = [genes.position.get(gene) for gene in genes_in(genes.aim_of(label) or "", control)]
        if len(named) == 1 and named[0] is not None and counted[named[0]]:
            targets[label] = named[0]
    if not targets:
        raise InputError("No label names a single gene that the screen measures.")
    levels = np.log2(1 + np.array([means[label][counted] for label in [control, *targets]]))
    design, similarity = screen.config.design, similarities(levels[1:] - levels[0])
    return spectra_splits(list(targets), similarity, design.levels, design.seeds), targets, counted


def _in_scoring_space(screen: Screen, scratch: spool.Scratch) -> Screen:
    """The controls and single-gene perturbations, as log1p values of the genes that are scored."""
    splits, targets, counted = spectra_of(screen)
    refuse_missing_levels(splits, screen.config.design.levels)
    source, labels = screen.cells.rows, [screen.rules.control, *targets]
    rows = np.sort(np.concatenate([screen.every[label] for label in labels]))

    def matrices() -> Iterator[tuple[Ints, sparse.csr_array]]:
        return (
            (own, spool.as_scipy(source.take(own), source.n_genes)) for own in blocks(source, rows)
        )

    totals = np.zeros(len(source.stored))
    for own, matrix in matrices():
        totals[own] = matrix @ counted.astype(float)
    factors = np.median(totals[totals > 0]) * ratio(np.ones(1), totals, otherwise=0)
    scaled = Cells(Mapped(source, lambda values, row: values * factors[row]), screen.cells.columns)
    (means,), (variances,) = means_and_variances(scaled, {"": rows})
    scored = np.zeros(len(counted), bool)
    scored[counted] = highly_variable(
        means[counted], variances[counted], screen.config.design.genes
    )
    scored[list(targets.values())] = True

    columns = np.flatnonzero(scored)
    logs = (
        sparse.csr_array(matrix[:, columns].multiply(factors[own, None])).log1p().astype(np.float32)
        for own, matrix in matrices()
    )
    old = screen.rules.genes
    names, symbols = ([own[i] for i in columns] if own else [] for own in (old.names, old.symbols))
    rules = replace(
        screen.rules,
        genes=Genes(names, symbols, old.aims),
        context_col="split",
        values=replace(screen.rules.values, logged=True),
    )
    derived = replace(
        screen,
        rules=rules,
        cells=Cells(spool.Stacked(logs, scratch), np.arange(len(columns))),
        every={label: rows.searchsorted(screen.every[label]) for label in labels},
        logged=True,
    )
    return _with_splits(derived, splits)


def _with_splits(screen: Screen, splits: dict[str, Split]) -> Screen:
    panels, control = {name: split.test for name, split in splits.items()}, screen.rules.control
    return replace(
        screen,
        rules=replace(screen.rules, panels=panels, splits=splits, complete=True),
        groups={n: {p: screen.every[p] for p in [control, *own]} for n, own in panels.items()},
    )
