"""The one pass over cells: pool groups into profiles, and collect the values to be ranked."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from scoring.arrays import Array, Floats, Ints, Mask, ratio
from scoring.gpu.card import Card
from scoring.kernels import moments
from scoring.keys import InMemory, Keys, Spilled, shelf
from scoring.recipe import Recipe
from scoring.rows import Block, Rows, blocks, offsets_of
from scoring.summary import Bulks


@dataclass(frozen=True)
class Cells:
    rows: Rows
    #: For each gene of the screen, the column of `rows` that holds it.
    columns: Ints
    #: The GPU that is to summarise them, if any.
    card: Card | None = None

    def of(self, rows: Rows) -> "Cells":
        """Other cells with the same genes."""
        return replace(self, rows=rows)


class Pooling:
    """Pools the given groups, some at a time, into `bulks`."""

    def __init__(self, cells: Cells, groups: Sequence[Ints], ranked: Ints, recipe: Recipe):
        self.cells, self.groups, self.recipe = cells, groups, recipe
        n, n_genes = len(groups), len(cells.columns)
        self._ranked: Mask = np.zeros(n_genes, bool)
        self._ranked[cells.columns[ranked]] = True
        self.ranked_columns = cells.columns[ranked]
        self._shelf: InMemory | Spilled | None = None
        self.factor = 1.0 if recipe.logged else float(recipe.target_sum or 1)
        self.transform = _transform(recipe, ranks=bool(len(ranked)))
        sizes = np.array([len(rows) for rows in groups])
        self.bulks = Bulks(sizes, np.empty(n), np.empty((n, n_genes)), np.empty(n))
        #: Groups by ranked genes: the mean of the normalised counts, of the recipe's kind.
        self.means = np.empty((n, len(ranked)))
        #: Groups by ranked genes: whether the gene passes the recipe's filter.
        self.expressed = np.ones((n, len(ranked)), bool)

    def batches(self, most_values: int, most_groups: int) -> Iterator[range]:
        """Consecutive groups in even batches, none much above the limits unless it is one group."""
        stored = np.array([self.cells.rows.stored[rows].sum() for rows in self.groups])
        n_batches = -(-int(stored.sum()) // most_values) or 1
        share = (np.cumsum(stored) - stored) * n_batches // max(int(stored.sum()), 1)
        cuts = (np.flatnonzero(np.diff(share)) + 1).tolist()
        for start, stop in pairwise([0, *cuts, len(stored)]):
            for first in range(start, stop, most_groups):
                yield range(first, min(first + most_groups, stop))

    def run(self, batch: range, pool: ThreadPoolExecutor, advance: Callable[[int], None]) -> Keys:
        """Pool a batch, calling `advance` with counts of cells. Its Keys last until the next."""
        parts = [list(blocks(self.cells.rows, self.groups[group])) for group in batch]
        flat = [(group, rows) for group, own in zip(batch, parts, strict=True) for rows in own]
        room = offsets_of(np.array([self.cells.rows.stored[rows].sum() for _, rows in flat]))
        kept = self._shelf = shelf(room, self._shelf)
        bounds = np.empty((len(flat), len(self._ranked) + 1), np.uint32)

        def add_up(i: int) -> Sums | None:
            group, rows = flat[i]
            block, out = self.cells.rows.take(rows), kept.lend(i)
            whole = len(rows) == len(self.groups[group])
            sums = Sums.zeros(len(self._ranked), block.totals)
            self._sweep(block, sums, block.totals.sum() if whole else None, (out, bounds[i]))
            kept.keep(i, out[: bounds[i, -1]])
            if not whole:
                return sums
            self._close(group, sums)
            return None

        unfinished: dict[int, Sums] = {}
        for (group, rows), sums in zip(flat, pool.map(add_up, range(len(flat))), strict=True):
            if sums:
                unfinished[group] = unfinished[group].join(sums) if group in unfinished else sums
            advance(len(rows))
        for group, sums in unfinished.items():
            if self.recipe.bulk_target_sum:
                self._jackknife_in_parts(sums, parts[group - batch.start], pool)
            self._close(group, sums)
        return kept.keys(bounds, offsets_of(np.array([len(own) for own in parts])))

    def _jackknife_in_parts(
        self, sums: "Sums", parts: list[Ints], pool: ThreadPoolExecutor
    ) -> None:
        """The jackknife needs a group's sums, so a group of several blocks is read twice."""
        total, sums.squares = sums.totals.sum(), 0.0

        def correct(rows: Ints) -> Sums:
            part = replace(sums, shifts=np.zeros_like(sums.shifts), squares=0.0)
            self._sweep(self.cells.rows.take(rows), part, total, None)
            return part

        for part in pool.map(correct, parts):
            sums.shifts += part.shifts
            sums.squares += part.squares

    def _sweep(
        self, block: Block, sums: "Sums", total: float | None, keys: tuple[Array, Array] | None
    ) -> None:
        """Add the block up if given room for `keys`; jackknife it if given the group's total."""
        out, bounds = keys or (np.empty(0, np.float32), np.empty(0, np.uint32))
        divisors = np.ones_like(block.totals) if self.recipe.logged else block.totals
        sums.squares += moments.sweep(
            block.values, block.genes, block.starts, block.ends, divisors,
            self._ranked, out, bounds, sums.stored, sums.scaled,
            self.transform, self.factor, sums.transformed,
            leverage(block.totals, total or 0.0), self.profile_scale(total), sums.shifts,
            add_up=keys is not None,
            jackknife=total is not None and bool(self.recipe.bulk_target_sum),
        )  # fmt: skip

    def _close(self, group: int, sums: "Sums") -> None:
        """Add the jackknife's terms for zeros, which the sweep passes over, and finish."""
        if self.recipe.bulk_target_sum:
            total = sums.totals.sum()
            u, scale = leverage(sums.totals, total), self.profile_scale(total)
            sums.squares += moments.zero_terms(sums.stored, u, scale, sums.shifts)
        self.finish(group, sums)

    def finish(self, group: int, sums: "Sums") -> None:
        """Record a group, from the sums over all its cells."""
        recipe, n, ranked = self.recipe, len(sums.totals), self.ranked_columns
        logs = (sums.stored if recipe.logged else sums.transformed) / n
        self.bulks.totals[group] = sums.totals.sum()
        if recipe.bulk_target_sum:
            self.bulks.noise[group] = self._pool_counts(sums, self.bulks.profiles[group])
        else:
            self.bulks.profiles[group] = logs[self.cells.columns]
            scatter = sums.squares / n - np.square(logs).sum()
            self.bulks.noise[group] = scatter / (n - 1) if n > 1 else 0
        if recipe.geometric:
            self.means[group] = np.expm1(logs[ranked])
        else:
            linear = sums.transformed if recipe.logged else sums.scaled
            self.means[group] = linear[ranked] * (self.factor / n)
        if recipe.min_cpm is not None:
            self.expressed[group] = sums.scaled[ranked] * (1e6 / n) > recipe.min_cpm

    def _pool_counts(self, sums: "Sums", profile: Floats) -> float:
        """Fill in the profile of a group's summed counts, and return its jackknife variance."""
        n, scale = len(sums.totals), self.profile_scale(sums.totals.sum())
        moments.log_profile(sums.stored[self.cells.columns], scale, profile)
        return max((n - 1) / n * float(sums.squares - np.square(sums.shifts).sum() / n), 0.0)

    def profile_scale(self, total: float | None) -> float:
        return (self.recipe.bulk_target_sum or 0) / total if total else 0.0


def _transform(recipe: Recipe, ranks: bool) -> int:
    """Which of the two scales, logs or counts, is needed and is not the one stored."""
    if recipe.logged:
        return moments.EXPM1 if ranks and not recipe.geometric else moments.NOTHING
    return moments.LOG1P if recipe.geometric or not recipe.bulk_target_sum else moments.NOTHING


@dataclass
class Sums:
    """Running sums over some cells of one group, by column; see `moments.sweep`."""

    stored: Floats
    scaled: Floats
    transformed: Floats
    shifts: Floats
    squares: float
    totals: Floats

    @classmethod
    def zeros(cls, n_genes: int, totals: Floats) -> "Sums":
        stored, scaled, transformed, shifts = np.zeros((4, n_genes))
        return cls(stored, scaled, transformed, shifts, 0.0, totals)

    def join(self, other: "Sums") -> "Sums":
        self.stored += other.stored
        self.scaled += other.scaled
        self.transformed += other.transformed
        self.squares += other.squares
        self.totals = np.concatenate([self.totals, other.totals])
        return self


def leverage(totals: Floats, total: float) -> Floats:
    """T / (S - T) for each cell; -1 for one that holds every count, and so leaves nothing."""
    rest = total - totals
    return ratio(totals, rest, otherwise=-1)
