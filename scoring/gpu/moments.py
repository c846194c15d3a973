"""Sums and the jackknife of a slab, as `kernels.moments` defines them.

They are taken over a dense copy, as parts by genes by cells. CuPy's sparse sums either add in an
order that changes from run to run, or subtract running totals and lose the small genes.
"""

from typing import Any

import numpy as np

from scoring.arrays import Floats
from scoring.gpu.card import OnCard
from scoring.gpu.slabs import Slab
from scoring.kernels.moments import EXPM1, LARGEST_LOG, LOG1P
from scoring.pooling import Pooling, Sums, leverage


def dense(xp: Any, slab: Slab, cells: OnCard, n_genes: int) -> OnCard:
    """`cells` says which cell holds each value."""
    y, height = xp.zeros(len(slab.totals) * n_genes * slab.height), slab.height
    y[(cells // height * n_genes + slab.genes) * height + cells % height] = slab.values
    return y.reshape(len(slab.totals), n_genes, height)


def divisors_of(xp: Any, slab: Slab, logged: bool) -> OnCard:
    totals = slab.padded(slab.totals)
    return xp.asarray(np.where(logged | (totals == 0), 1.0, totals))


def add_up(xp: Any, slab: Slab, y: OnCard, divisors: OnCard, pooling: Pooling) -> list[Sums]:
    """For each part. The jackknife is still to come."""

    def over_cells(values: OnCard) -> Floats:
        return np.asarray(xp.asnumpy(xp.sum(values, axis=2)))

    stored = over_cells(y)
    ratios = y if pooling.recipe.logged else y / divisors[:, None, :]
    scaled = stored.copy() if pooling.recipe.logged else over_cells(ratios)
    logs, (transformed, shifts, squares) = y, np.zeros((3, *stored.shape))
    if pooling.transform == LOG1P:
        logs = xp.log1p(ratios * pooling.factor)
        transformed = over_cells(logs)
    elif pooling.transform == EXPM1:
        transformed = over_cells(xp.expm1(xp.minimum(ratios, LARGEST_LOG)))
    if not pooling.recipe.bulk_target_sum:
        squares = over_cells(logs * logs)
    columns = (stored, scaled, transformed, shifts, squares.sum(axis=1), slab.totals)
    return [Sums(*own) for own in zip(*columns, strict=True)]


def jackknife(xp: Any, slab: Slab, y: OnCard, groups: list[Sums], pooling: Pooling) -> None:
    """Add each part's d and d² to the sums of its group, which must cover all of that group."""
    totals = [float(group.totals.sum()) for group in groups]
    u = xp.asarray(slab.padded([*map(leverage, slab.totals, totals)]))[:, None, :]
    scales = xp.asarray(np.array([*map(pooling.profile_scale, totals)]))[:, None, None]
    stored = xp.asarray(np.array([group.stored for group in groups]))[:, :, None]
    d = xp.log1p(scales / (1 + scales * stored) * (stored * u - y * (1 + u)))
    shifts, squares = (xp.asnumpy(xp.sum(own, axis=2)) for own in (d, d * d))
    for group, shift, square in zip(groups, shifts, squares, strict=True):
        group.shifts += shift
        group.squares += float(square.sum())
