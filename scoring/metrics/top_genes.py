"""Agreement at the top of the two sides' rankings of their significant genes."""

import math
from functools import partial

import numpy as np

from scoring.arrays import Ints
from scoring.metrics.comparison import Pair, Side, count, shared
from scoring.metrics.gates import TWO_CLASSES
from scoring.metrics.gene_sets import matthews, n_tested
from scoring.metrics.metric import BOUNDED, Metric
from scoring.metrics.statistics import ordering, share


def overlap(most: float, t: Pair) -> float:
    return _agreement(t, min(most, t.real.n_calls))


def precision(most: float, t: Pair) -> float:
    return _agreement(t, min(most, t.pred.n_calls))


def overlap_adjusted(t: Pair) -> float:
    k = t.real.n_calls
    return matthews(count(_depths(t) < k), k, min(k, t.pred.n_calls), n_tested(t))


def _agreement(t: Pair, k: float) -> float:
    """The share of the first k places whose genes are in the first k of both rankings."""
    return share(count(_depths(t) < k), k, otherwise=0)


@shared
def _depths(t: Pair) -> Ints:
    """For each gene that both sides call, the later of its two places."""
    both, sort_by = t.pred.calls & t.real.calls, t.config.de.sort_by
    pred, real = (_places(side, sort_by)[both[side.calls]] for side in (t.pred, t.real))
    return np.asarray(np.maximum(pred, real))


def _places(side: Side, sort_by: str) -> Ints:
    """Each significant gene's place. Ties go to the earlier gene."""
    key = {"p_value": side.p, "p_adj": side.fdr}.get(sort_by, side.lfc)[side.calls]
    if sort_by.endswith("fold_change"):
        key = -np.abs(key) if sort_by.startswith("abs") else -key
        key[np.isnan(key)] = -np.inf
    places, counting = np.empty(len(key), np.int64), np.arange(len(key))
    places[ordering(key, counting)] = counting
    return places


METRICS = [
    *(
        Metric(
            f"de_wilcoxon_{formula.__name__}" + (f"_top{most}" if most else ""),
            title + (f", first {most}" if most else ""),
            "The share of the first k significant genes, by fold change, that both sides have, "
            f"where k is the number of {side} ones" + (f", at most {most}." if most else "."),
            BOUNDED,
            partial(formula, most or math.inf),
            v1_name=f"{formula.__name__}_at_{most or 'N'}",
            has_ceiling=True,
        )
        for formula, title, side in (
            (overlap, "Top gene overlap", "real"),
            (precision, "Top gene precision", "predicted"),
        )
        for most in (None, 50, 100, 200, 500)
    ),
    Metric(
        "de_wilcoxon_overlap_adjusted",
        "Top gene overlap above chance",
        "The Matthews correlation of the really significant genes with as many of the predicted "
        "ones, taken by fold change.",
        BOUNDED,
        overlap_adjusted,
        gate=TWO_CLASSES,
    ),
]
