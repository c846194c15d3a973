"""The rank test of `kernels.ranks`, by sorting and searching 64-bit keys.

From its highest bits down, a key is a tested gene, a group of the batch, and a float32 value as an
unsigned integer that sorts alike. Controls are group 0. All counting is in integers, so is exact.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from scoring.arrays import Array, Floats, Ints
from scoring.controls import ControlIndex
from scoring.gpu.card import Card, OnCard
from scoring.gpu.slabs import owners
from scoring.kernels.ranks import WINDOW
from scoring.keys import Spilled
from scoring.rows import offsets_of

MOST_GROUPS = 256
_ZERO, _GROUP = 1 << 31, 1 << 32
_GENE = MOST_GROUPS * _GROUP
_LEAST_NORMAL = 2.0**-126


def keys_of(xp: Any, genes: OnCard, groups: OnCard, ratios: OnCard) -> OnCard:
    size = xp.abs(ratios)
    # The card rounds a subnormal float32 to zero, so its bits are counted out instead.
    small = xp.rint(xp.minimum(size, _LEAST_NORMAL) * 2.0**149).astype(np.int32)
    bits = xp.where(size < _LEAST_NORMAL, small, size.astype(np.float32).view(np.int32))
    return genes * _GENE + groups * _GROUP + xp.where(ratios < 0, ~bits, bits) + _ZERO


class BatchKeys:
    """A batch's keys, sorted slab by slab: on the card if they fit, and else in a scratch file."""

    def __init__(self, card: Card, stored: list[int], n_genes: int) -> None:
        self._xp, self._room = card.xp, 2 * offsets_of(np.array(stored))
        self._file = Spilled(self._room) if 8 * sum(stored) > card.for_keys else None
        self._slabs: list[OnCard | Array] = []
        #: Slabs by genes: where each gene's keys begin.
        self.bounds = np.empty((len(stored), n_genes + 1), np.int64)

    def keep(self, slab: int, keys: OnCard) -> None:
        """Those of a gene past the last are dropped."""
        xp = self._xp
        keys = xp.sort(keys)
        heads = xp.arange(self.bounds.shape[1]) * _GENE
        self.bounds[slab] = xp.asnumpy(xp.searchsorted(keys, heads))
        if self._file:
            self._file.keep(slab, xp.asnumpy(keys))
        else:
            self._slabs.append(keys)

    def of_genes(self, first: int, stop: int) -> OnCard:
        """Sorted. No slab can be kept after this."""
        xp, spans = self._xp, self.bounds[:, [first, stop]].tolist()
        if self._file and not self._slabs:
            self._mapped = self._file.keys(self.bounds, self._room)
            self._slabs = [
                own.view(np.int64) for own in np.split(self._mapped.bits, self._room[1:-1])
            ]
        parts = [xp.asarray(own[a:b]) for own, (a, b) in zip(self._slabs, spans, strict=True)]
        if self._file:
            self._mapped.release()
        return xp.sort(xp.concatenate(parts))


class CardIndex:
    """The controls' keys stay on the card if they fit. Otherwise each batch copies them again."""

    def __init__(self, card: Card, index: ControlIndex, n_genes: int) -> None:
        self._card, self._index, self._starts = card, index, index.key_starts[: n_genes + 1]
        self._keys = keys = index.keys[: self._starts[-1]]
        if keys.nbytes <= card.for_index:
            self._keys = card.xp.asarray(keys)

    def rank_sums(self, values: BatchKeys, sizes: Ints) -> tuple[Floats, Floats]:
        """Mann-Whitney U and the pooled tie term, as groups by genes."""
        n_genes = len(self._starts) - 1
        work = values.bounds.sum(axis=0) + self._starts + len(sizes) * np.arange(n_genes + 1)
        firsts = np.unique(work[:-1] // (self._card.step // 2), return_index=True)[1].tolist()
        u, ties = np.empty((2, n_genes, len(sizes)))
        for first, stop in pairwise([*firsts, n_genes]):
            keys = values.of_genes(first, stop)
            u[first:stop], ties[first:stop] = self._test(keys, first, stop, sizes)
        return u.T, ties.T

    def _test(self, keys: OnCard, first: int, stop: int, sizes: Ints) -> tuple[Floats, Floats]:
        xp, offsets = self._card.xp, self._starts[first : stop + 1] - self._starts[first]
        bits = xp.asarray(self._keys[int(self._starts[first]) : int(self._starts[stop])])
        starts = xp.asarray(offsets)
        controls = (owners(xp, starts, len(bits)) + first) * _GENE + bits + _ZERO

        genes = xp.arange(first, stop)[:, None] * _GENE
        heads = genes + xp.arange(len(sizes)) * _GROUP
        low, middle, high = (xp.searchsorted(keys, heads + at) for at in (0, _ZERO, _GROUP))

        def by_group(terms: OnCard) -> OnCard:
            running = xp.cumsum(xp.concatenate([xp.zeros(1, np.int64), terms]))
            return running[high] - running[low]

        as_control = keys & ~(_GENE - _GROUP)
        below = xp.searchsorted(controls, as_control)
        equal = xp.searchsorted(controls, as_control, side="right") - below
        twice_u = by_group(2 * below + equal) - 2 * (high - low) * starts[:-1, None]
        equal = equal + xp.arange(len(keys)) - xp.searchsorted(keys, keys)
        joined = by_group(equal * (equal + 1))

        zeros = xp.asarray(sizes) - (high - low)
        control_zeros = xp.asarray(self._index.n_cells + WINDOW - np.diff(offsets))[:, None]
        control_negatives = xp.searchsorted(controls, genes + _ZERO) - starts[:-1, None]
        twice_u = twice_u + 2 * control_zeros * (high - middle)
        twice_u = twice_u + zeros * (2 * control_negatives + control_zeros)
        tied = (zeros + control_zeros).astype(np.float64)
        ties = xp.asarray(self._index.ties[first:stop])[:, None] + 3.0 * joined
        return xp.asnumpy(twice_u) / 2, xp.asnumpy(ties + tied * tied * tied - tied)
