"""Agreement between the predicted and the real differential expression."""

import numpy as np

from scoring.arrays import Floats, Mask, ratio
from scoring.metrics.comparison import Comparison, count, shared

REACH_PURITY = 0.9
NMAE_FEWEST_GENES = 10


def sig_jaccard(c: Comparison) -> Floats:
    both, either = c.pred_calls & c.real_calls, c.pred_calls | c.real_calls
    return ratio(count(both), count(either), otherwise=1)


def direction_fidelity_yield_raw(c: Comparison) -> Floats:
    judged = c.pred_calls & _has_direction(c)
    return ratio(count(judged & _same_direction(c)), np.maximum(count(judged), count(c.real_calls)))


def direction_reach_raw(c: Comparison) -> Floats:
    pools = c.real_calls & _has_direction(c) & ~np.isnan(c.pred_de.p)
    depths = np.zeros(len(pools))
    for row, pool in enumerate(map(np.flatnonzero, pools)):
        # FDR never falls as p rises, so this is also the order by significance and then by FDR.
        by = (c.name_order[pool], -np.abs(c.pred_de.lfc[row, pool]), c.pred_de.p[row, pool])
        right = _same_direction(c)[row, pool[np.lexsort(by)]]
        depth = np.arange(1, len(pool) + 1)
        depths[row] = depth[right.cumsum() / depth >= REACH_PURITY].max(initial=0)
    return ratio(depths, count(c.real_calls))


def lfc_nmae(c: Comparison) -> Floats:
    return _nmae(c.pred_de.lfc, c.real_de.lfc, c)


def lfc_nmae_between_halves(halves: Comparison, whole: Comparison) -> Floats:
    """Half the cells find fewer genes, so the genes and the scale come from all of them."""
    a, b = (side.de.over(whole.tested).lfc for side in (halves.pred, halves.real))
    return _nmae(a, b, whole)


def _nmae(a: Floats, b: Floats, c: Comparison) -> Floats:
    gate = c.real_calls & np.isfinite(c.real_de.lfc)
    rows = np.repeat(np.arange(len(gate)), count(gate))
    # An undefined prediction counts as "no change", so that it cannot leave the average.
    a, b = (np.nan_to_num(lfc[gate], posinf=0, neginf=0) for lfc in (a, b))
    error = np.bincount(rows, np.abs(a - b), len(gate))
    size = np.bincount(rows, np.abs(c.real_de.lfc[gate]), len(gate))
    return ratio(error, size * (count(gate) >= NMAE_FEWEST_GENES))


@shared
def _has_direction(c: Comparison) -> Mask:
    return (c.real_de.lfc > 0) | (c.real_de.lfc < 0)


@shared
def _same_direction(c: Comparison) -> Mask:
    pred, real = c.pred_de.lfc, c.real_de.lfc
    return ((pred > 0) & (real > 0)) | ((pred < 0) & (real < 0))
