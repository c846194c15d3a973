"""The generic-response baseline: the mean real response, predicted for every perturbation."""

import numpy as np

from scoring.arrays import Floats, Ints, ratio
from scoring.genes import Targets
from scoring.progress import Progress
from scoring.rows import Block, MemoryRows, Rows, offsets_of
from scoring.screen import Screen
from scoring.summarise import Controls, mean_values, summarise
from scoring.summary import Summary


class _ScaledResample:
    """Row i is row `drawn[i]` of the source, with each gene multiplied by its factor."""

    def __init__(self, source: Rows, drawn: Ints, factors: Floats) -> None:
        self._source, self._drawn, self._factors = source, drawn, factors
        self.n_genes, self.stored = source.n_genes, source.stored[drawn]

    def take(self, rows: Ints) -> Block:
        distinct, repeats = np.unique(self._drawn[rows], return_inverse=True)
        values, genes, offsets = self._source.take(distinct).csr(repeats)
        scaled = (values * self._factors.take(genes)).astype(np.float32)
        return Block.from_csr(scaled, genes, offsets, self.n_genes)


def tiled(profile: Floats, cells: int) -> Rows:
    n = len(profile)
    ones = MemoryRows(np.ones(n), np.arange(n), np.array([0, n]), n)
    return _ScaledResample(ones, np.zeros(cells, np.int64), profile)


def baseline_summary(
    screen: Screen,
    panel: str,
    controls: Controls,
    progress: Progress,
    cells: int | None = None,
    seed: int = 0,
    tile: bool = False,
) -> Summary:
    """With `cells` per perturbation, or as many as are real, drawn as cell-eval2 draws them.

    Each is a control cell scaled gene by gene to the response. With `tile`, or if the values are
    logs, which cannot be scaled, each is the response itself.
    """
    labels, groups = screen.rules.panels[panel], screen.groups[panel]
    sizes = np.array([cells or len(groups[label]) for label in labels])
    means = mean_values(screen.cells, {p: groups[p] for p in [screen.rules.control, *labels]})
    response = _mean_response(means[1:], screen.rules.genes.targets_of(labels))
    if tile or screen.logged:
        rows = tiled(response, sizes.sum())
    else:
        rng, pool = np.random.default_rng(seed), groups[screen.rules.control]
        drawn = np.concatenate([pool[rng.integers(0, len(pool), size)] for size in sizes])
        rows = _ScaledResample(screen.cells.rows, drawn, ratio(response, means[0], 0))
    emitted = dict(
        zip(labels, np.split(np.arange(sizes.sum()), offsets_of(sizes)[1:-1]), strict=True)
    )
    return summarise(screen.cells.of(rows), emitted, controls, progress)


def _mean_response(means: Floats, targets: Targets) -> Floats:
    """Each gene's mean over the perturbations that do not target it."""
    others = np.ones(means.shape, bool)
    others[targets.rows, targets.genes] = False
    return ratio(means.sum(axis=0, where=others), others.sum(axis=0), 0)
