"""From cells to a Summary. Real data, baselines, split halves and uploads all come this way."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from scoring.arrays import ROUNDING, Floats, Ints
from scoring.cityblock import cityblock
from scoring.config import EvalConfig
from scoring.controls import ControlIndex
from scoring.devices import find_card
from scoring.gpu.card import on_card_or_cpu
from scoring.gpu.groups import rank_sums_on_card
from scoring.kernels import ranks
from scoring.pooling import Cells, Pooling
from scoring.progress import SILENT, Progress
from scoring.recipe import Recipe
from scoring.rows import MemoryRows
from scoring.summary import Bulks, DETable, Summary, benjamini_hochberg
from scoring.threads import threads

# The index is read from memory once per batch, so larger batches are faster. Each value is 4 bytes.
BATCH_VALUES = 96 << 20
BATCH_GROUPS = 256


@dataclass(frozen=True)
class Controls:
    #: Settled. Whatever is compared with these controls is prepared as they were.
    recipe: Recipe
    bulk: Bulks
    #: The genes expressed well enough to test, and their mean normalised values.
    tested: Ints
    means: Floats
    index: ControlIndex

    def untested(self) -> "Controls":
        """For when only profiles are wanted."""
        recipe = replace(self.recipe, tests=False)
        return replace(self, recipe=recipe, tested=self.tested[:0], means=self.means[:0])


def measure_controls(
    cells: Cells, rows: Ints, recipe: Recipe, progress: Progress = SILENT
) -> Controls:
    """Pool and index the controls: always on the CPU, so that every device meets the same bits."""
    recipe = recipe.settled(cells.rows, rows)
    pooling = Pooling(cells, [rows], np.arange(len(cells.columns) if recipe.tests else 0), recipe)
    with threads() as pool:
        keys = pooling.run(range(1), pool, _counter(progress, len(rows)))
        tested = np.flatnonzero(pooling.expressed[0])
        index = ControlIndex.build(keys, cells.columns[tested], len(rows), pool)
    return Controls(recipe, pooling.bulks, tested, pooling.means[0, tested], index)


def summarise(
    cells: Cells, groups: Mapping[str, Ints], controls: Controls, progress: Progress = SILENT
) -> Summary:
    """Pool each group of rows, and test it against the controls."""
    return on_card_or_cpu(
        cells.card, lambda card: _summarise(replace(cells, card=card), groups, controls, progress)
    )


def _summarise(
    cells: Cells, groups: Mapping[str, Ints], controls: Controls, progress: Progress
) -> Summary:
    recipe = controls.recipe
    pooling = Pooling(cells, list(groups.values()), controls.tested, recipe)
    sizes, shape = pooling.bulks.cells, pooling.means.shape
    de = DETable(controls.tested, np.empty(shape), np.empty(shape), lfc=pooling.means)

    def conclude(group: int, u: Floats, ties: Floats) -> None:
        ranks.p_values(u, ties, sizes[group], controls.index.n_cells, de.p[group])
        if not recipe.global_fdr:
            de.fdr[group] = benjamini_hochberg(de.p[group])
        _drop_rounding(pooling.bulks.profiles[group], controls.bulk.profiles[0])
        _drop_rounding(pooling.means[group], controls.means)
        de.lfc[group] = recipe.log2_fold_changes(pooling.means[group], controls.means)

    advance = _counter(progress, int(sizes.sum()))
    with threads() as pool:
        for batch, u, ties in rank_sums(pooling, controls.index, pool, advance):
            list(pool.map(conclude, batch, u.copy(), ties.copy()))
    table = de.adjusted_as_one() if recipe.global_fdr else de
    return Summary(
        list(groups), pooling.bulks, table, controls.bulk, np.empty((len(groups), 0), np.int64)
    )


def mean_values(cells: Cells, groups: Mapping[str, Ints]) -> Floats:
    """Groups by genes: the mean of the values as they are stored."""
    as_stored = Recipe.of(EvalConfig(), logged=True, tests=False)
    nothing = measure_controls(cells, next(iter(groups.values()))[:1], as_stored)
    return summarise(cells, groups, nothing).bulks.profiles


def rank_sums(
    pooling: Pooling, index: ControlIndex, pool: ThreadPoolExecutor, advance: Callable[[int], None]
) -> Iterator[tuple[range, Floats, Floats]]:
    """Fill in `pooling`, and yield each batch with its U and tie terms."""
    if card := pooling.cells.card:
        yield from rank_sums_on_card(card, pooling, index, pool, advance)
        return
    for batch in pooling.batches(BATCH_VALUES, BATCH_GROUPS):
        keys, sizes = pooling.run(batch, pool, advance), pooling.bulks.cells[batch]
        yield batch, *index.rank_sums(keys, pooling.ranked_columns, sizes, pool)


def _drop_rounding(values: Floats, controls: Floats) -> None:
    """Where only the order of a sum tells them apart, no metric may see a direction."""
    np.copyto(values, controls, where=np.abs(values - controls) < ROUNDING * np.abs(controls))


def _counter(progress: Progress, total: int) -> Callable[[int], None]:
    done = 0

    def advance(cells: int) -> None:
        nonlocal done
        done += cells
        progress.reached(done / total)

    return advance


def warm_up(device: str = "cpu") -> None:
    """Load the kernels, or compile them if this is the first time, by scoring two cells."""
    rows = MemoryRows(np.ones(2), np.arange(2), np.arange(3), 2)
    cells = Cells(rows, np.arange(2), find_card(device))
    controls = measure_controls(cells, np.array([0]), Recipe.of(EvalConfig(), logged=False))
    summarise(cells, {"": np.array([1])}, controls)
    cityblock(np.ones((1, 1)), np.ones((1, 1)))
