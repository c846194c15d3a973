"""From cells to a Summary. Real data, baselines, split halves and uploads all come this way."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scoring.arrays import Floats, Ints
from scoring.config import EvalConfig
from scoring.controls import ControlIndex
from scoring.kernels import ranks
from scoring.metrics.catalog import select
from scoring.pooling import Cells, Pooling, threads
from scoring.progress import SILENT, Progress
from scoring.rows import MemoryRows
from scoring.summary import Bulks, DETable, Summary

# The index is read from memory once per batch, so larger batches are faster. Each value is 4 bytes.
BATCH_VALUES = 96 << 20
BATCH_GROUPS = 256


@dataclass(frozen=True)
class Controls:
    bulk: Bulks
    #: The genes expressed well enough to test, and their mean normalised values.
    tested: Ints
    means: Floats
    index: ControlIndex


def measure_controls(
    cells: Cells, rows: Ints, config: EvalConfig, progress: Progress = SILENT
) -> Controls:
    """Pool and index the controls. No gene is tested if no metric reads the DE table."""
    candidates = len(cells.columns) if any(m.reads_de for m in select(config.metrics)) else 0
    pooling = Pooling(cells, [rows], np.arange(candidates), config)
    with threads() as pool:
        keys = pooling.run(range(1), pool, _counter(progress, len(rows)))
        per_million = pooling.means[0] * (1e6 / config.target_sum)
        tested = np.flatnonzero(per_million > config.filter.filter_gene_min_cpm_cell)
        index = ControlIndex.build(keys, cells.columns[tested], len(rows), pool)
    return Controls(pooling.bulks, tested, pooling.means[0, tested], index)


def summarise(
    cells: Cells,
    groups: Mapping[str, Ints],
    controls: Controls,
    config: EvalConfig,
    progress: Progress = SILENT,
) -> Summary:
    """Pool each group of rows, and test it against the controls."""
    pooling = Pooling(cells, list(groups.values()), controls.tested, config)
    sizes, columns = pooling.bulks.cells, cells.columns[controls.tested]
    shape, epsilon = pooling.means.shape, config.de.epsilon
    de = DETable(controls.tested, np.empty(shape), np.empty(shape), lfc=pooling.means)

    def conclude(group: int, u: Floats, ties: Floats) -> None:
        ranks.p_values(u, ties, sizes[group], controls.index.n_cells, de.p[group])
        de.fdr[group] = benjamini_hochberg(de.p[group])
        de.lfc[group] = np.log2((pooling.means[group] + epsilon) / (controls.means + epsilon))

    advance = _counter(progress, int(sizes.sum()))
    with threads() as pool:
        for batch in _batches(np.array([cells.rows.stored[g].sum() for g in groups.values()])):
            keys = pooling.run(batch, pool, advance)
            u, ties = controls.index.rank_sums(keys, columns, sizes[batch], pool)
            list(pool.map(conclude, batch, u.copy(), ties.copy()))
    return Summary(list(groups), pooling.bulks, de, controls.bulk)


def benjamini_hochberg(p: Floats) -> Floats:
    order, adjusted = np.argsort(p)[::-1], np.empty_like(p)
    adjusted[order] = np.minimum.accumulate(p[order] * (len(p) / np.arange(len(p), 0, -1)))
    return adjusted


def _batches(stored: Ints) -> Iterator[range]:
    """Consecutive groups in even batches, none much above the limits unless it is one group."""
    n_batches = -(-int(stored.sum()) // BATCH_VALUES) or 1
    share = (np.cumsum(stored) - stored) * n_batches // max(int(stored.sum()), 1)
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(share)) + 1).tolist(), len(stored)]):
        for first in range(start, stop, BATCH_GROUPS):
            yield range(first, min(first + BATCH_GROUPS, stop))


def _counter(progress: Progress, total: int) -> Callable[[int], None]:
    done = 0

    def advance(cells: int) -> None:
        nonlocal done
        done += cells
        progress.reached(done / total)

    return advance


def warm_up() -> None:
    """Load the kernels, or compile them if this is the first time, by scoring two cells."""
    cells = Cells(MemoryRows(np.ones(2), np.arange(2), np.arange(3), 2), np.arange(2))
    controls = measure_controls(cells, np.array([0]), EvalConfig())
    summarise(cells, {"": np.array([1])}, controls, EvalConfig())
