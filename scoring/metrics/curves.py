"""How well the predicted FDRs pick out the really significant genes, at every threshold."""

import math
from collections.abc import Callable

import numpy as np

from scoring.arrays import Floats
from scoring.metrics.comparison import Comparison, Pair, shared
from scoring.metrics.gates import TWO_CLASSES
from scoring.metrics.metric import BOUNDED, Metric


@shared
def _areas(c: Comparison) -> Floats:
    floored = _floor(c)
    return np.array([_areas_of(t, floored) for t in c.pairs()]).T


def _areas_of(t: Pair, floored: Callable[[Floats], Floats]) -> tuple[float, float]:
    """Average precision, and the area under the ROC curve."""
    doubt = np.log10(floored(np.fmin(t.pred.fdr, 1)))  # fmin gives an untested gene 1
    hits, misses = np.sort(doubt[t.real.calls]), np.sort(doubt[t.real.tested & ~t.real.calls])
    if not (len(hits) and len(misses)):
        return math.nan, math.nan
    hits_so_far = hits.searchsorted(hits, "right")
    misses_before, misses_so_far = (misses.searchsorted(hits, side) for side in ("left", "right"))
    precision = hits_so_far / (hits_so_far + misses_so_far)
    return precision.mean(), 1 - (misses_before + misses_so_far).mean() / (2 * len(misses))


def _floor(c: Comparison) -> Callable[[Floats], Floats]:
    """What becomes of an FDR that is zero, or nearly."""
    rule, least = c.config.de.auc_pval_floor, c.config.de.auc_pval_floor_value
    if rule == "replace_zero":
        return lambda fdr: np.where(
            (narrow := fdr.astype(np.float32)) == 0, np.float64(least), narrow
        )
    if rule == "preserve":
        least = math.ulp(0)
    elif rule == "min_nonzero":
        fdr = c.pred_de.fdr
        least = fdr.min(where=(fdr > 0) & ~np.isnan(c.real_de.fdr), initial=1)
    return lambda fdr: np.maximum(fdr, least)


METRICS = [
    Metric(
        "de_wilcoxon_pr_auc",
        "Average precision",
        "The area under the precision-recall curve of the predicted FDRs, as a test for the really "
        "significant genes.",
        BOUNDED,
        panel=lambda c: _areas(c)[0],
        v1_name="pr_auc",
        gate=TWO_CLASSES,
    ),
    Metric(
        "de_wilcoxon_roc_auc",
        "ROC area",
        "The chance that a really significant gene has a lower predicted FDR than another gene. "
        "Guessing gives 0.5.",
        BOUNDED,
        panel=lambda c: _areas(c)[1],
        v1_name="roc_auc",
        gate=TWO_CLASSES,
    ),
]
