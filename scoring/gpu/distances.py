"""Inner products and L1 distances between all the rows of two matrices."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from scoring.arrays import Floats
from scoring.gpu.card import Card, OnCard


def products(card: Card, a: Floats, b: Floats) -> Floats:
    return _all_pairs(card, lambda x, y: x @ y.T, a, b)


def cityblock(card: Card, a: Floats, b: Floats) -> Floats:
    return _all_pairs(card, lambda x, y: _l1(card.xp)(x[:, None, :], y[None, :, :]), a, b)


@cache
def _l1(xp: Any) -> Any:
    """Fused into one kernel, so that the differences are never stored."""

    def l1(x: OnCard, y: OnCard) -> OnCard:
        return xp.sum(xp.abs(x - y), axis=2)

    return xp.fuse(l1)


def _all_pairs(
    card: Card, measure: Callable[[OnCard, OnCard], OnCard], a: Floats, b: Floats
) -> Floats:
    xp, out = card.xp, np.empty((len(a), len(b)))
    n = max(min(card.step // a.shape[1], int(card.step**0.5)), 1)
    for i in range(0, len(a), n):
        x = xp.asarray(a[i : i + n])
        for j in range(0, len(b), n):
            out[i : i + n, j : j + n] = xp.asnumpy(measure(x, xp.asarray(b[j : j + n])))
    return out
