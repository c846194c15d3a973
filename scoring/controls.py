"""The control index: all that a rank test needs to know of the control cells."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from secrets import randbits

import numpy as np

from scoring.arrays import Array, Floats, Ints
from scoring.kernels import ranks
from scoring.keys import Keys
from scoring.rows import BLOCK_VALUES, offsets_of
from scoring.threads import THREADS


@dataclass(frozen=True)
class ControlIndex:
    """For each of some genes, the controls' sorted values; `kernels.ranks` has the layout."""

    n_cells: int
    keys: Array
    key_starts: Ints
    buckets: Array
    bucket_starts: Ints
    shifts: Ints
    ties: Floats

    @classmethod
    def build(
        cls, values: Keys, columns: Ints, n_cells: int, pool: ThreadPoolExecutor
    ) -> "ControlIndex":
        stored = np.diff(values.bounds).sum(axis=0, dtype=np.int64)[columns]
        key_starts = offsets_of(stored + ranks.WINDOW)
        bucket_starts = offsets_of(stored // ranks.KEYS_PER_BUCKET + 2)
        keys, buckets = np.empty(key_starts[-1], np.int32), np.empty(bucket_starts[-1], np.uint32)
        shifts, ties = np.empty(len(columns), np.int64), np.empty(len(columns))

        def fill(genes: slice) -> None:
            starts = _edges(key_starts, genes)
            ranks.gather_controls(
                values.bits, values.bases, values.bounds, columns[genes], keys, starts
            )
            values.release()
            for start, n in zip(starts.tolist(), stored[genes].tolist(), strict=False):
                keys[start : start + n].sort()
            ranks.index_controls(
                keys, starts, buckets, _edges(bucket_starts, genes), shifts[genes], ties[genes]
            )

        list(pool.map(fill, _shares(len(columns), values)))
        return cls(n_cells, keys, key_starts, buckets, bucket_starts, shifts, ties)

    def rank_sums(
        self, values: Keys, columns: Ints, sizes: Ints, pool: ThreadPoolExecutor
    ) -> tuple[Floats, Floats]:
        """Mann-Whitney U and the pooled tie term, as groups by genes."""
        u, ties = np.empty((2, len(columns), len(sizes)))
        multiplier = randbits(30) | 1 << 30 | 1  # unknown to an upload, which could aim collisions

        def test(genes: slice) -> None:
            ranks.rank_sums(
                self.keys, _edges(self.key_starts, genes),
                self.buckets, _edges(self.bucket_starts, genes),
                self.shifts[genes], self.ties[genes], self.n_cells,
                values.bits, values.bases, values.bounds, columns[genes], values.first_blocks,
                sizes, multiplier, u[genes], ties[genes],
            )  # fmt: skip
            values.release()

        list(pool.map(test, _shares(len(columns), values)))
        return u.T, ties.T


def _shares(n_genes: int, values: Keys) -> list[slice]:
    step = n_genes // max(16 * THREADS, len(values.bits) // BLOCK_VALUES) + 1
    return [slice(start, min(start + step, n_genes)) for start in range(0, n_genes, step)]


def _edges(starts: Ints, genes: slice) -> Ints:
    return starts[genes.start : genes.stop + 1]
