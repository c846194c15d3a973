"""GEARS' measures of mean profiles, and the overlap with each perturbation's twenty DE genes."""

import math
from dataclasses import replace

import numpy as np

from scoring.arrays import Floats, Ints
from scoring.metrics.comparison import Pair, shared
from scoring.metrics.metric import ABSENT, BOUNDED, ERROR, Metric
from scoring.metrics.statistics import pearson, share

TOP = 20


def overlap(t: Pair) -> float:
    return _agreement(t, len(t.markers))


def precision(t: Pair) -> float:
    return _agreement(t, len(_predicted(t)))


def _agreement(t: Pair, k: int) -> float:
    if not len(t.whole.pred.de.genes):  # means alone were predicted, so nothing was tested
        return ABSENT
    return share(len(np.intersect1d(t.markers[:k], _predicted(t)[:k])), k, otherwise=0)


@shared
def _predicted(t: Pair) -> Ints:
    """The first significant genes by size of change, in float32, ties to the earlier gene."""
    calls = np.flatnonzero(t.pred.fdr.astype(np.float32) < t.config.de.p_adj_threshold)
    sizes = np.abs(t.pred.lfc[calls]).astype(np.float32)
    return t.whole.tested[calls[np.argsort(-sizes, kind="stable")[:TOP]]]


def _correlation(a: Floats, b: Floats) -> float:
    return 0 if math.isnan(value := pearson(a, b)) else value


_METRICS = [
    Metric(
        "pearson_delta_de20",
        "Pearson delta, DE20",
        "The correlation of the predicted and the real change from control, over the "
        "perturbation's twenty DE genes. Undefined counts as 0.",
        BOUNDED,
        lambda t: _correlation(t.pred.effect[t.markers], t.real.effect[t.markers]),
    ),
    Metric(
        "pearson_delta_all_genes",
        "Pearson delta",
        "The correlation of the predicted and the real change from control, over all genes. "
        "Undefined counts as 0.",
        BOUNDED,
        lambda t: _correlation(t.pred.effect, t.real.effect),
        shown_as="pearson_delta",
    ),
    Metric(
        "mse_de20",
        "MSE, DE20",
        "The mean squared error of the predicted mean, over the perturbation's twenty DE genes.",
        ERROR,
        lambda t: float(np.mean((t.pred.profile - t.real.profile)[t.markers] ** 2)),
    ),
    Metric(
        "overlap_de20_wilcoxon_supervised",
        "DE20 overlap",
        "The share of the twenty DE genes that are among the first twenty significant genes of the "
        "predicted cells, by fold change.",
        BOUNDED,
        overlap,
    ),
    Metric(
        "precision_de20_wilcoxon_supervised",
        "DE20 precision",
        "DE20 overlap, with both lists cut to the number of significant genes if that is below "
        "twenty.",
        BOUNDED,
        precision,
    ),
]
METRICS = [replace(metric, design="gears") for metric in _METRICS]
