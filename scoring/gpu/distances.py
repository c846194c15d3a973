"""Inner products and L1 distances between all the rows of two matrices."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from scoring.arrays import Floats
from scoring.gpu.card import Card, OnCard, on_card_or_cpu


def inner_products(card: Card | None, a: Floats, b: Floats) -> Floats:
    """Multiply each row of `a` with each of `b`, on the card if there is one that works."""
    return on_card_or_cpu(card, lambda card: products(card, a, b) if card else a @ b.T)


def l1_distances(card: Card | None, a: Floats, b: Floats) -> Floats:
    """Measure from each row of `a` to each of `b`, on the card if there is one that works."""
    from scoring.cityblock import cityblock as on_cpu  # numba, which pages do without

    return on_card_or_cpu(card, lambda card: cityblock(card, a, b) if card else on_cpu(a, b))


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
