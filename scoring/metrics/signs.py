"""Of the genes called significant, how many move the right way?"""

import math
from typing import NamedTuple

import numpy as np

from scoring.arrays import Mask
from scoring.metrics.comparison import Pair, count, shared
from scoring.metrics.gates import FEWEST, RESPONDS
from scoring.metrics.metric import ABSENT, BOUNDED, UNBOUNDED, UNFLOORED, Gate, Metric, Scale
from scoring.metrics.statistics import share


@shared
def has_direction(t: Pair) -> Mask:
    return (t.real.lfc > 0) | (t.real.lfc < 0)


@shared
def same_direction(t: Pair) -> Mask:
    pred, real = t.pred.lfc, t.real.lfc
    return ((pred > 0) & (real > 0)) | ((pred < 0) & (real < 0))


class Tally(NamedTuple):
    """Counts of genes, leaving out the perturbation's own targets."""

    #: Called significant by the prediction, of those with a real direction.
    called: int
    right: int
    responding: int
    #: The share of the responding genes that go their commoner way. Guessing it is that good.
    chance: float

    @property
    def headroom(self) -> float:
        return max(1 - self.chance, 0.05)


@shared
def tally(t: Pair) -> Tally:
    called, responding = t.pred.calls & t.off_target, t.real.lfc[t.real.calls & t.off_target]
    up, down = count(responding > 0), count(responding < 0)
    return Tally(
        count(called & has_direction(t)),
        count(called & same_direction(t)),
        len(responding),
        share(max(up, down), up + down),
    )


def fidelity(t: Pair) -> float:
    n = tally(t)
    if not n.responding:
        return float(not n.called)
    return (share(n.right, n.called) - n.chance) / n.headroom


def fidelity_yield(t: Pair) -> float:
    n = tally(t)
    if n.responding and not n.called:
        return math.nan if math.isnan(n.chance) else 0
    return min(share(n.called, n.responding, otherwise=1), 1) * fidelity(t)


def yield_above_chance(t: Pair) -> float:
    n = tally(t)
    return share(n.right - n.chance * n.called, n.responding * n.headroom)


def precision(t: Pair) -> float:
    right, judged = t.pred.calls & same_direction(t), t.pred.calls & has_direction(t)
    return share(count(right), count(judged), otherwise=ABSENT)


def _equal_signs(t: Pair, genes: Mask) -> float:
    """Here two zeros agree, and so do two NaNs."""
    pred, real = np.sign(t.pred.lfc[genes]), np.sign(t.real.lfc[genes])
    equal = (pred == real) | (np.isnan(pred) & np.isnan(real))
    return share(count(equal), len(equal), otherwise=ABSENT)


METRICS = [
    Metric(
        "de_wilcoxon_direction_fidelity_yield_raw",
        "Direction fidelity",
        "The share of the genes called significant that move the right way. Calling fewer genes "
        "than really respond lowers it.",
        UNFLOORED,
        lambda t: share(tally(t).right, max(tally(t).called, tally(t).responding)),
    ),
    Metric(
        "de_wilcoxon_direction_fidelity_yield",
        "Direction fidelity above chance",
        "Direction accuracy above chance, scaled down if fewer genes are called than really "
        "respond.",
        BOUNDED,
        fidelity_yield,
    ),
    Metric(
        "de_wilcoxon_direction_fidelity_raw",
        "Direction accuracy",
        "The share of the genes called significant, own targets aside, that move the right way.",
        BOUNDED,
        lambda t: share(tally(t).right, tally(t).called),
    ),
    Metric(
        "de_wilcoxon_direction_fidelity",
        "Direction accuracy above chance",
        "Direction accuracy on a scale where always guessing the commoner real direction gives 0.",
        BOUNDED,
        fidelity,
    ),
    Metric(
        "de_wilcoxon_direction_coverage",
        "Direction coverage",
        "The number of genes called significant, for each gene that really responds.",
        UNBOUNDED,
        lambda t: share(tally(t).called, tally(t).responding),
    ),
    Metric(
        "de_wilcoxon_direction_yield_raw",
        "Direction yield",
        "The number of called genes that move the right way, for each gene that really responds.",
        UNBOUNDED,
        lambda t: share(tally(t).right, tally(t).responding),
    ),
    Metric(
        "de_wilcoxon_direction_yield",
        "Direction yield above chance",
        "Direction yield, less what always guessing the commoner real direction would give.",
        Scale("higher", None, UNBOUNDED.low, UNBOUNDED.high, signed=True),
        yield_above_chance,
    ),
    Metric(
        "de_wilcoxon_direction_precision",
        "Direction precision",
        "The share of the genes called significant, own targets included, that move the right way.",
        BOUNDED,
        precision,
        gate=Gate(
            lambda t: count(has_direction(t)) >= FEWEST,
            f"{FEWEST} or more tested genes with a direction",
            otherwise=0,
        ),
    ),
    Metric(
        "de_wilcoxon_direction_match",
        "Sign match, real genes",
        "The share of the really significant genes whose predicted fold change has the real sign.",
        BOUNDED,
        lambda t: _equal_signs(t, t.real.calls & t.pred.tested),
        v1_name="de_direction_match",
        gate=RESPONDS,
        has_ceiling=True,
    ),
    Metric(
        "de_wilcoxon_model_direction_match",
        "Sign match, called genes",
        "The share of the genes called significant whose predicted fold change has the real sign.",
        BOUNDED,
        lambda t: _equal_signs(t, t.pred.calls & t.real.tested),
        v1_name="de_model_direction_match",
        gate=Gate(
            lambda t: count(t.real.tested) >= FEWEST, f"{FEWEST} or more tested genes", otherwise=0
        ),
    ),
]
