"""Which genes are called significant: agreement of the two sets, and of their sizes."""

import math

import numpy as np

from scoring.arrays import Floats
from scoring.metrics.comparison import Comparison, Pair, count, shared
from scoring.metrics.gates import FEWEST, RESPONDS, TWO_CLASSES
from scoring.metrics.metric import ABSENT, BOUNDED, UNFLOORED, Metric, mean
from scoring.metrics.statistics import share, varies, weighted_spearman


@shared
def _both(t: Pair) -> int:
    return count(t.pred.calls & t.real.calls)


@shared
def n_tested(t: Pair) -> int:
    return count(t.pred.tested | t.real.tested)


def jaccard(t: Pair) -> float:
    both, either = t.pred.calls & t.real.calls, t.pred.calls | t.real.calls
    return share(count(both & t.off_target), count(either & t.off_target), otherwise=1)


def above_chance(both: int, a: int, b: int, n: int) -> float:
    """How much likelier a gene is to be in set B if it is in set A than if not, of n genes."""
    return both / a - (b - both) / (n - a) if 0 < a < n else -1


def matthews(both: int, a: int, b: int, n: int) -> float:
    return share(both * n - a * b, math.sqrt(a * b * (n - a) * (n - b)), otherwise=-1)


def count_correlation(c: Comparison) -> Floats:
    """One value for the panel, over the perturbations that have any real significant gene."""
    threshold = c.config.de.p_adj_threshold
    real, pred = (np.count_nonzero(de.fdr < threshold, axis=1) for de in (c.real_de, c.pred_de))
    value = float(_count_correlation(np.ones(len(real)), real, pred))
    if c.config.version == "v1":
        value = value if real.any() else 1
    elif np.count_nonzero(real) < FEWEST or not varies(real[real > 0]):
        value = math.nan
    elif math.isnan(value):
        value = -1
    return np.full(len(real), float(value))


def _count_correlation(weights: Floats, real: Floats, pred: Floats) -> Floats:
    return weighted_spearman(weights[..., real > 0], real[real > 0], pred[real > 0])


def _resampled_correlation(weights: Floats, own: Floats, real: Floats, pred: Floats) -> Floats:
    """Taken afresh from the counts: a mean of equal values would claim to be certain."""
    if np.isfinite(own).any() and np.isfinite(_count_correlation(np.ones(len(own)), real, pred)):
        return _count_correlation(weights, real, pred)
    return mean(weights, own)


METRICS = [
    Metric(
        "de_wilcoxon_sig_jaccard",
        "Gene set overlap",
        "The genes significant in both the prediction and the real cells, as a share of those "
        "significant in either.",
        UNFLOORED,
        jaccard,
    ),
    Metric(
        "de_wilcoxon_sig_recall",
        "Recall",
        "The share of the really significant genes that the prediction calls significant too.",
        BOUNDED,
        lambda t: share(_both(t), t.real.n_calls, otherwise=ABSENT),
        v1_name="de_sig_genes_recall",
        gate=RESPONDS,
        has_ceiling=True,
    ),
    Metric(
        "de_wilcoxon_sig_recall_adjusted",
        "Recall above chance",
        "Recall, less the share of the other genes that are called too. Guessing gives 0.",
        BOUNDED,
        lambda t: above_chance(_both(t), t.real.n_calls, t.pred.n_calls, n_tested(t)),
        gate=TWO_CLASSES,
    ),
    Metric(
        "de_wilcoxon_precision_adjusted",
        "Precision above chance",
        "How much likelier a called gene is to be really significant than one that is not called. "
        "Guessing gives 0.",
        BOUNDED,
        lambda t: above_chance(_both(t), t.pred.n_calls, t.real.n_calls, n_tested(t)),
    ),
    Metric(
        "de_wilcoxon_sig_mcc",
        "Gene set correlation",
        "The Matthews correlation of being called significant and really being so.",
        BOUNDED,
        lambda t: matthews(_both(t), t.real.n_calls, t.pred.n_calls, n_tested(t)),
        gate=TWO_CLASSES,
    ),
    Metric(
        "de_wilcoxon_nsig_spearman",
        "Effect size ranking",
        "The rank correlation, across perturbations, of the predicted and the real numbers of "
        "significant genes.",
        BOUNDED,
        panel=count_correlation,
        v1_name="de_spearman_sig",
        pool=_resampled_correlation,
        parts=(
            "de_wilcoxon_nsig_spearman",
            "de_wilcoxon_nsig_counts_real",
            "de_wilcoxon_nsig_counts_pred",
        ),
        has_ceiling=True,
    ),
    Metric(
        "de_wilcoxon_nsig_counts_real",
        "Real significant genes",
        "The number of significant genes in the real cells.",
        None,
        lambda t: t.real.n_calls,
        v1_name="de_nsig_counts_real",
    ),
    Metric(
        "de_wilcoxon_nsig_counts_pred",
        "Predicted significant genes",
        "The number of significant genes in the prediction.",
        None,
        lambda t: t.pred.n_calls,
        v1_name="de_nsig_counts_pred",
    ),
]
