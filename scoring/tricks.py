"""Entries that take no knowledge of the answers. A benchmark's page says what they score."""

from collections.abc import Iterator

import numpy as np

from scoring.arrays import Floats, Ints
from scoring.baseline import tiled
from scoring.genes import Targets
from scoring.progress import SILENT, Progress
from scoring.reference import KNOCKDOWN, PASTED, REPEATED
from scoring.rows import Block, Rows
from scoring.screen import Screen
from scoring.summarise import Controls, mean_values, summarise
from scoring.summary import Summary


class _KnockedDown:
    """For perturbation i, rows `n * i` onwards: the same n cells, with its targets at zero."""

    def __init__(self, source: Rows, drawn: Ints, targets: Targets, perturbations: int) -> None:
        self._source, self._drawn, self._targets = source, drawn, targets
        self.n_genes, self.stored = source.n_genes, np.tile(source.stored[drawn], perturbations)

    def take(self, rows: Ints) -> Block:
        perturbations, cells = np.divmod(rows, len(self._drawn))
        distinct, repeats = np.unique(self._drawn[cells], return_inverse=True)
        values, genes, offsets = self._source.take(distinct).csr(repeats)
        for perturbation in np.unique(perturbations).tolist():
            own = slice(*offsets[perturbations.searchsorted([perturbation, perturbation + 1])])
            for target in self._targets.of(perturbation):
                values[own][genes[own] == target] = 0
        return Block.from_csr(values, genes, offsets, self.n_genes)


def trick_summaries(
    screen: Screen, panel: str, controls: Controls, cells: int, progress: Progress
) -> Iterator[tuple[str, Summary]]:
    labels, pool = screen.rules.panels[panel], screen.groups[panel][screen.rules.control]
    drawn = np.sort(np.random.default_rng(0).choice(pool, cells, replace=cells > len(pool)))
    groups = dict(zip(labels, np.arange(cells * len(labels)).reshape(-1, cells), strict=True))

    def for_every_label(rows: Rows) -> Summary:
        one = summarise(screen.cells.of(rows), {"": np.arange(cells)}, controls, SILENT)
        return one.taken(np.zeros(len(labels), np.int64), labels)

    untouched = _KnockedDown(screen.cells.rows, drawn, screen.rules.genes.targets_of([]), 1)
    yield PASTED, for_every_label(untouched)
    (mean,) = mean_values(screen.cells, {"": pool})
    yield REPEATED, for_every_label(tiled(mean if screen.logged else _whole(mean), cells))
    targets = screen.rules.genes.targets_of(labels)
    knocked = _KnockedDown(screen.cells.rows, drawn, targets, len(labels))
    yield KNOCKDOWN, summarise(screen.cells.of(knocked), groups, controls, progress)


def _whole(mean: Floats) -> Floats:
    """Deep enough that rounding it loses little, as an entrant would make it."""
    return np.asarray(np.rint(mean * (500_000 / mean.sum())))
