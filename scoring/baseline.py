"""The generic-response baseline: control cells, scaled gene by gene to the mean real response."""

import numpy as np

from scoring.arrays import Floats, Ints, ratio
from scoring.config import EvalConfig
from scoring.genes import Targets
from scoring.pooling import Cells
from scoring.progress import Progress
from scoring.rows import Block, Rows, offsets_of
from scoring.screen import Screen
from scoring.summarise import summarise
from scoring.summary import Summary
from scoring.truth import RealPanel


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


def baseline_summary(
    screen: Screen,
    panel: str,
    real: RealPanel,
    sizes: Ints,
    config: EvalConfig,
    seed: int,
    progress: Progress,
) -> Summary:
    """The baseline with `sizes` cells per perturbation, drawn as cell-eval2 draws them."""
    labels, controls = real.summary.perturbations, screen.groups[panel][config.control]
    response = _mean_response(
        real.summary.bulks.mean_counts(config.bulk_target_sum),
        screen.rules.genes.targets_of(labels),
    )
    factors = ratio(response, real.controls.bulk.mean_counts(config.bulk_target_sum)[0], 0)
    rng = np.random.default_rng(seed)
    drawn = np.concatenate([controls[rng.integers(0, len(controls), size)] for size in sizes])
    cells = Cells(_ScaledResample(screen.cells.rows, drawn, factors), screen.cells.columns)
    groups = np.split(np.arange(len(drawn)), offsets_of(sizes)[1:-1])
    return summarise(cells, dict(zip(labels, groups, strict=True)), real.controls, config, progress)


def _mean_response(means: Floats, targets: Targets) -> Floats:
    """Each gene's mean over the perturbations that do not target it."""
    others = targets.others(np.arange(means.shape[1]))
    return ratio(means.sum(axis=0, where=others), others.sum(axis=0), 0)
