"""How far down its own ranking of the genes a prediction keeps their directions right."""

import math
from functools import partial

import numpy as np

from scoring.arrays import Floats, Ints
from scoring.metrics.comparison import Pair, shared
from scoring.metrics.gates import RESPONDS
from scoring.metrics.metric import BOUNDED, UNBOUNDED, UNFLOORED, Metric
from scoring.metrics.signs import has_direction, same_direction, tally
from scoring.metrics.statistics import ordering, share

PURITY = 0.9


def reach_raw(every_gene: bool, t: Pair) -> float:
    return share(_depth(_purity(t, every_gene, False), PURITY), tally(t).responding)


def reach(every_gene: bool, t: Pair) -> float:
    if math.isnan(chance := tally(t).chance):
        return math.nan
    needed = chance + (1 - t.config.de.p_adj_threshold) * (1 - chance)
    return _depth(_purity(t, every_gene, False), needed) / tally(t).responding


def sensitivity(every_gene: bool, t: Pair) -> float:
    needed = 1 - t.config.de.p_adj_threshold / 2
    return share(_depth(_purity(t, every_gene, True), needed), t.real.n_calls)


def _depth(purity: Floats, needed: float) -> int:
    deep_enough = np.flatnonzero(purity >= needed)
    return int(deep_enough[-1]) + 1 if len(deep_enough) else 0


@shared
def _purity(t: Pair, every_gene: bool, with_targets: bool) -> Floats:
    """At each depth of the ranking, the share of directions that are right so far."""
    genes = _ranking(t, every_gene)
    right = same_direction(t)[genes if with_targets else genes[t.off_target[genes]]]
    return np.asarray(right.cumsum() / np.arange(1, len(right) + 1))


@shared
def _ranking(t: Pair, every_gene: bool) -> Ints:
    """The genes with a real direction: by predicted FDR, then p, size of change and name."""
    genes = np.flatnonzero(has_direction(t) & t.pred.tested & (every_gene or t.real.calls))
    names = t.whole.name_order[genes]
    genes = genes[ordering(t.pred.p[genes], -np.abs(t.pred.lfc[genes]), names)]
    return genes[np.argsort(t.pred.fdr[genes], kind="stable")]  # as a rule, already in order


METRICS = [
    Metric(
        "de_wilcoxon_direction_reach_raw",
        "Direction reach",
        "How far down its own ranking of the responding genes a prediction keeps nine in ten "
        "directions right.",
        UNFLOORED,
        partial(reach_raw, False),
    ),
    Metric(
        "de_wilcoxon_direction_reach",
        "Direction reach above chance",
        "Direction reach, where the share of directions to keep right is 95% of the way from "
        "chance to all.",
        BOUNDED,
        partial(reach, False),
    ),
    Metric(
        "de_wilcoxon_direction_reach_unbounded_raw",
        "Direction reach, all genes",
        "Direction reach down the ranking of every tested gene, for each gene that really "
        "responds. It can pass 1.",
        UNBOUNDED,
        partial(reach_raw, True),
    ),
    Metric(
        "de_wilcoxon_direction_reach_unbounded",
        "Direction reach above chance, all genes",
        "Direction reach above chance, down the ranking of every tested gene. It can pass 1.",
        UNBOUNDED,
        partial(reach, True),
    ),
    Metric(
        "de_wilcoxon_direction_sensitivity",
        "Direction sensitivity",
        "How far down its own ranking of the responding genes, own targets included, a prediction "
        "keeps 97.5% of directions right.",
        BOUNDED,
        partial(sensitivity, False),
        gate=RESPONDS,
    ),
    Metric(
        "de_wilcoxon_direction_sensitivity_universe",
        "Direction sensitivity, all genes",
        "Direction sensitivity down the ranking of every tested gene. It can pass 1, and can "
        "favour a generic response.",
        UNBOUNDED,
        partial(sensitivity, True),
        gate=RESPONDS,
    ),
]
