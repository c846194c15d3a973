"""The one pass over cells: pool groups into profiles, and collect the values to be ranked."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numba
import numpy as np

from scoring.arrays import Array, Floats, Ints, Mask, ratio
from scoring.config import EvalConfig
from scoring.kernels import moments
from scoring.rows import Block, Rows, blocks, offsets_of
from scoring.summary import Bulks

THREADS: int = min(numba.config.NUMBA_NUM_THREADS, 16)


@contextmanager
def threads() -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(THREADS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Cells:
    rows: Rows
    #: For each gene of the screen, the column of `rows` that holds it.
    columns: Ints


@dataclass(frozen=True)
class Keys:
    """Normalised non-zero values by block and gene, laid out as `ranks.rank_sums` describes."""

    bits: Array
    bases: Ints
    bounds: Array
    first_blocks: Ints


class Pooling:
    """Pools the given groups, some at a time, into `bulks`."""

    def __init__(self, cells: Cells, groups: Sequence[Ints], ranked: Ints, config: EvalConfig):
        self._cells, self._groups, self._config = cells, groups, config
        n, n_genes = len(groups), len(cells.columns)
        self._ranked: Mask = np.zeros(n_genes, bool)
        self._ranked[cells.columns[ranked]] = True
        self._ranked_columns = cells.columns[ranked]
        self._buffer = np.empty(0, np.float32)
        sizes = np.array([len(rows) for rows in groups])
        self.bulks = Bulks(sizes, np.empty(n), np.empty((n, n_genes)), np.empty(n))
        #: Groups by ranked genes: the mean over cells, each scaled to `target_sum`.
        self.means = np.empty((n, len(ranked)))

    def run(self, batch: range, pool: ThreadPoolExecutor, advance: Callable[[int], None]) -> Keys:
        """Pool a batch, calling `advance` with counts of cells. Its Keys last until the next."""
        parts = [list(blocks(self._cells.rows, self._groups[group])) for group in batch]
        flat = [(group, rows) for group, own in zip(batch, parts, strict=True) for rows in own]
        room = offsets_of(np.array([self._cells.rows.stored[rows].sum() for _, rows in flat]))
        if len(self._buffer) < room[-1]:
            self._buffer = np.empty(int(room[-1] * 1.1), np.float32)
        bounds = np.empty((len(flat), len(self._ranked) + 1), np.uint32)

        def add_up(i: int) -> _Sums | None:
            group, rows = flat[i]
            block, out = self._cells.rows.take(rows), self._buffer[room[i] : room[i + 1]]
            whole = len(rows) == len(self._groups[group])
            sums = _Sums.zeros(len(self._ranked), block.totals)
            self._sweep(block, sums, block.totals.sum() if whole else None, (out, bounds[i]))
            if not whole:
                return sums
            self._finish(group, sums)
            return None

        unfinished: dict[int, _Sums] = {}
        for (group, rows), sums in zip(flat, pool.map(add_up, range(len(flat))), strict=True):
            if sums:
                unfinished[group] = unfinished[group].join(sums) if group in unfinished else sums
            advance(len(rows))
        for group, sums in unfinished.items():
            self._jackknife_in_parts(sums, parts[group - batch.start], pool)
            self._finish(group, sums)
        first_blocks = offsets_of(np.array([len(own) for own in parts]))
        return Keys(self._buffer.view(np.int32), room[:-1], bounds, first_blocks)

    def _jackknife_in_parts(
        self, sums: "_Sums", parts: list[Ints], pool: ThreadPoolExecutor
    ) -> None:
        """The jackknife needs a group's sums, so a group of several blocks is read twice."""

        def correct(rows: Ints) -> _Sums:
            part = _Sums(sums.counts, sums.scaled, np.zeros_like(sums.shifts), 0.0, sums.totals)
            self._sweep(self._cells.rows.take(rows), part, sums.totals.sum(), None)
            return part

        for part in pool.map(correct, parts):
            sums.shifts += part.shifts
            sums.squares += part.squares

    def _sweep(
        self, block: Block, sums: "_Sums", total: float | None, keys: tuple[Array, Array] | None
    ) -> None:
        """Add the block up if given room for `keys`; jackknife it if given the group's total."""
        out, bounds = keys or (np.empty(0, np.float32), np.empty(0, np.uint32))
        sums.squares += moments.sweep(
            block.values, block.genes, block.starts, block.ends, block.totals,
            self._ranked, out, bounds, sums.counts, sums.scaled,
            _leverage(block.totals, total or 0.0), self._profile_scale(total), sums.shifts,
            add_up=keys is not None, jackknife=total is not None,
        )  # fmt: skip

    def _finish(self, group: int, sums: "_Sums") -> None:
        n, total = len(sums.totals), sums.totals.sum()
        scale = self._profile_scale(total)
        leverage = _leverage(sums.totals, total)
        squares = sums.squares + moments.zero_terms(sums.counts, leverage, scale, sums.shifts)
        scatter = squares - np.square(sums.shifts).sum() / n
        self.bulks.totals[group] = total
        self.bulks.noise[group] = max((n - 1) / n * scatter, 0.0)
        moments.log_profile(sums.counts[self._cells.columns], scale, self.bulks.profiles[group])
        self.means[group] = sums.scaled[self._ranked_columns] * (self._config.target_sum / n)

    def _profile_scale(self, total: float | None) -> float:
        return self._config.bulk_target_sum / total if total else 0.0


@dataclass
class _Sums:
    """Running sums over some cells of one group, by column; see `moments.sweep`."""

    counts: Floats
    scaled: Floats
    shifts: Floats
    squares: float
    totals: Floats

    @classmethod
    def zeros(cls, n_genes: int, totals: Floats) -> "_Sums":
        return cls(np.zeros(n_genes), np.zeros(n_genes), np.zeros(n_genes), 0.0, totals)

    def join(self, other: "_Sums") -> "_Sums":
        self.counts += other.counts
        self.scaled += other.scaled
        self.totals = np.concatenate([self.totals, other.totals])
        return self


def _leverage(totals: Floats, total: float) -> Floats:
    """T / (S - T) for each cell; -1 for one that holds every count, and so leaves nothing."""
    rest = total - totals
    return ratio(totals, rest, otherwise=-1)
