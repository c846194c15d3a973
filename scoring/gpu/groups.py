"""Pool and test groups on the card, while threads read the slabs that come next."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np

from scoring.arrays import Floats
from scoring.controls import ControlIndex
from scoring.gpu import moments
from scoring.gpu.card import Card, OnCard
from scoring.gpu.ranks import MOST_GROUPS, BatchKeys, CardIndex, keys_of
from scoring.gpu.slabs import Plan, Slab, load_slab, owners, plan_slabs
from scoring.pooling import Pooling, Sums
from scoring.threads import THREADS, ahead

_MOST_READERS = 8
_BYTES_READ = 12  # for each value


def rank_sums_on_card(
    card: Card,
    pooling: Pooling,
    index: ControlIndex,
    pool: ThreadPoolExecutor,
    advance: Callable[[int], None],
) -> Generator[tuple[range, Floats, Floats]]:
    """Fill in `pooling`, and yield each batch with its U and tie terms."""
    source, n_tested = pooling.cells.rows, len(pooling.ranked_columns)
    batches = list(pooling.batches(card.for_keys // 12, MOST_GROUPS))
    plans = [list(plan_slabs(card, source, pooling.groups, batch)) for batch in batches]
    reads = [plan for own in plans for plan in own + _read_twice(own, pooling)]
    largest = _BYTES_READ * max((plan.stored for plan in reads), default=0)
    readers = max(min(card.for_reading // (largest or 1) - 1, THREADS, _MOST_READERS), 1)

    controls, positions = CardIndex(card, index, n_tested), np.full(source.n_genes, n_tested)
    positions[pooling.ranked_columns] = np.arange(n_tested)
    sweep = _Sweep(card, pooling, card.xp.asarray(positions), advance)
    with closing(ahead(partial(load_slab, card, source), reads, readers)) as slabs:
        for batch, own in zip(batches, plans, strict=True):
            keys = BatchKeys(card, [plan.stored * bool(n_tested) for plan in own], n_tested)
            sums = sweep.over(batch, own, slabs, keys)
            finished = pool.map(pooling.finish, sums.keys(), sums.values())
            u, ties = controls.rank_sums(keys, pooling.bulks.cells[batch])
            list(finished)
            yield batch, u, ties


def _read_twice(plans: list[Plan], pooling: Pooling) -> list[Plan]:
    return [plan for plan in plans if pooling.recipe.bulk_target_sum and not plan.whole]


class _Sweep:
    def __init__(
        self, card: Card, pooling: Pooling, positions: OnCard, advance: Callable[[int], None]
    ) -> None:
        """`positions` gives each column's place among the tested genes, or the one after them."""
        self._xp, self._pooling, self._positions = card.xp, pooling, positions
        self._advance = advance

    def over(
        self, batch: range, plans: list[Plan], slabs: Iterator[Slab], keys: BatchKeys
    ) -> dict[int, Sums]:
        """Each group's sums, jackknife included."""
        sums: dict[int, Sums] = {}
        for number, plan in enumerate(plans):
            found = self._add_up(plan, next(slabs), batch.start, partial(keys.keep, number))
            for group, own in zip(plan.groups, found, strict=True):
                sums[group] = sums[group].join(own) if group in sums else own
            self._advance(sum(map(len, plan.parts)))
        for plan in _read_twice(plans, self._pooling):
            self._jackknife(next(slabs), sums[plan.groups[0]])
        return sums

    def _add_up(
        self, plan: Plan, slab: Slab, first: int, keep: Callable[[OnCard], None]
    ) -> list[Sums]:
        xp, pooling = self._xp, self._pooling
        cells = owners(xp, slab.offsets, len(slab.values))
        divisors = moments.divisors_of(xp, slab, pooling.recipe.logged)
        if len(pooling.ranked_columns):
            groups = cells // slab.height + (plan.groups[0] - first)
            ratios = slab.values / divisors.reshape(-1)[cells]
            keep(keys_of(xp, self._positions[slab.genes], groups, ratios))
            del groups, ratios
        y = moments.dense(xp, slab, cells, len(self._positions))
        sums = moments.add_up(xp, slab, y, divisors, pooling)
        if plan.whole and pooling.recipe.bulk_target_sum:
            moments.jackknife(xp, slab, y, sums, pooling)
        return sums

    def _jackknife(self, slab: Slab, group: Sums) -> None:
        xp = self._xp
        cells = owners(xp, slab.offsets, len(slab.values))
        y = moments.dense(xp, slab, cells, len(self._positions))
        moments.jackknife(xp, slab, y, [group], self._pooling)
