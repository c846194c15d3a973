"""The values of an entry's cells, from a model's values and the starter kit's controls."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from scoring.arrays import Array, Floats, Ints, Mask, ratio
from scoring.h5ad.spool import as_scipy
from scoring.kernels.rows import LOG_LIMIT
from scoring.rows import Rows, blocks

Rng = np.random.Generator


def read(source: Rows, rows: Ints) -> Any:
    parts = [as_scipy(source.take(part), source.n_genes) for part in blocks(source, rows)]
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")


class Controls:
    """One context's. `modelled` marks the genes that the model predicts."""

    def __init__(self, source: Rows, rows: Ints, modelled: Mask) -> None:
        self._source, self._rows, self.modelled = source, rows, modelled

    def sample(self, n: int, rng: Rng) -> Any:
        chosen = rng.choice(self._rows, n, replace=n > len(self._rows))
        distinct, repeats = np.unique(chosen, return_inverse=True)
        return read(self._source, distinct)[repeats]

    @cached_property
    def mean(self) -> Floats:
        parts = blocks(self._source, self._rows)
        total = sum(read(self._source, part).sum(axis=0, dtype=float) for part in parts)
        return np.asarray(total / len(self._rows))

    @property
    def depth(self) -> float:
        """The mean count of a cell, over the modelled genes."""
        return float(self.mean[self.modelled].sum())


def at_depth(cells: Any, depth: float) -> Any:
    return _scale_rows(cells, ratio(np.array(depth), cells.sum(axis=1, dtype=float), otherwise=1))


def rounded(cells: Any, rng: Rng) -> Any:
    """Up with the probability of the fraction, so that means are kept."""
    low = np.floor(cells.data)
    cells.data = low + (rng.random(cells.nnz, np.float32) < cells.data - low)
    cells.eliminate_zeros()
    return cells


def filled(cells: Any, controls: Controls, logged: bool, rng: Rng) -> Any:
    """Each cell takes its unmodelled genes from a control cell, brought to its own depth."""
    donors = controls.sample(cells.shape[0], rng)
    factors = ratio(cells.sum(axis=1, dtype=float), donors @ controls.modelled.astype(float), 1)
    donors.data *= ~controls.modelled[donors.indices]
    donors.eliminate_zeros()
    return cells + (donors if logged else rounded(_scale_rows(donors, factors), rng))


def looks_logged(mean: Floats, controls: Controls) -> bool:
    """Whether undoing log1p would bring a mean far nearer to the controls' counts."""
    own, usual = mean[controls.modelled], controls.mean[controls.modelled]

    def distance(profile: Floats) -> float:
        return float(np.abs(ratio(profile, profile.sum()) - ratio(usual, usual.sum())).sum())

    return bool(own.max() < LOG_LIMIT and distance(np.expm1(own)) < 0.7 * distance(own))


def drawn(mean: Floats, n: int, controls: Controls, logged: bool, rng: Rng) -> Any:
    """Control cells moved to a mean, which keeps their scatter.

    Counts that must fall are thinned, and those that must rise get more, in step with each cell's
    depth. Logs that must fall are scaled, and those that must rise do so in some of the cells.
    """
    cells = controls.sample(n, rng)
    if not logged:
        mean = mean * ratio(np.array(controls.depth), mean.sum(), otherwise=0)
    mean = np.where(controls.modelled, mean, controls.mean)
    folds = ratio(mean, controls.mean, otherwise=1)[cells.indices]
    rises = (mean - controls.mean).clip(0)
    if logged:
        steps = rises.clip(np.median(cells.data))
        cells.data = cells.data * folds.clip(max=1)
        return cells + sparse.csr_array(steps * (rng.random(cells.shape) < rises / steps))
    depths = cells.sum(axis=1, dtype=float) + 1e-9
    falling = np.flatnonzero(folds < 1)
    cells.data[falling] = rng.binomial(cells.data[falling].astype(np.int64), folds[falling])
    cells.eliminate_zeros()
    gains = rng.poisson(rises * depths.sum() / controls.mean.sum())
    genes = np.repeat(np.arange(len(mean)), gains)
    rows = rng.choice(n, len(genes), p=depths / depths.sum())
    return cells + sparse.csr_array((np.ones(len(genes), np.float32), (rows, genes)), cells.shape)


def _scale_rows(cells: Any, factors: Array) -> Any:
    cells.data = cells.data * np.repeat(factors, np.diff(cells.indptr))
    return cells
