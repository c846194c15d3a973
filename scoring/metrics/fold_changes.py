"""Agreement of the log fold changes of the genes that really respond."""

from dataclasses import replace
from functools import partial

import numpy as np

from scoring.arrays import Floats, Ints
from scoring.metrics.comparison import Comparison, Pair, shared
from scoring.metrics.gates import FEWEST
from scoring.metrics.metric import ABSENT, BOUNDED, ERROR, Gate, Metric
from scoring.metrics.statistics import midranks, pearson, share, varies


def nmae(t: Pair) -> float:
    return _nmae(t, t.pred.lfc, t.real.lfc)


def nmae_between_halves(halves: Comparison, whole: Comparison) -> Floats:
    """Half the cells find fewer genes, so the genes and the scale come from all of them."""
    a, b = (side.de.over(whole.tested).lfc for side in (halves.pred, halves.real))
    return np.array(list(map(_nmae, whole.pairs(), a, b)))


def _nmae(t: Pair, a: Floats, b: Floats) -> float:
    genes = np.flatnonzero(t.real.calls & t.off_target & np.isfinite(t.real.lfc))
    if len(genes) < FEWEST:
        return ABSENT
    # An undefined prediction counts as "no change", so that it cannot leave the average.
    a, b = (np.where(np.isfinite(lfc), lfc, 0) for lfc in (a[genes], b[genes]))
    return share(np.abs(a - b).sum(), np.abs(t.real.lfc[genes]).sum(), otherwise=ABSENT)


def spearman(sign: int, t: Pair) -> float:
    if not len(genes := _responding(t, sign)):
        return ABSENT
    pred = np.where(t.pred.tested[genes], t.pred.lfc[genes], 0)
    return pearson(midranks(pred), midranks(t.real.lfc[genes]))


def _can_be_ranked(sign: int, t: Pair) -> bool:
    genes = _responding(t, sign)
    return len(genes) >= FEWEST and varies(t.real.lfc[genes])


@shared
def _responding(t: Pair, sign: int) -> Ints:
    """The really significant genes: those that rise, those that fall, or with 0 all."""
    genes = np.flatnonzero(t.real.calls)
    return genes[sign * t.real.lfc[genes] > 0] if sign else genes


METRICS = [
    Metric(
        "de_wilcoxon_lfc_nmae",
        "Fold-change error",
        "The error of the predicted log fold changes on the responding genes, as a share of their "
        "real size. Predicting no change gives 1.",
        replace(ERROR, quadratic=False),
        nmae,
        replicate=nmae_between_halves,
    ),
    *(
        Metric(
            f"de_wilcoxon_lfc_spearman{suffix}",
            f"Fold-change ranking{title}",
            "The rank correlation of the predicted and the real fold changes, over the really "
            f"significant genes{which}.",
            BOUNDED,
            partial(spearman, sign),
            v1_name=f"de_spearman{suffix}_lfc_sig",
            gate=Gate(
                partial(_can_be_ranked, sign),
                f"{FEWEST} or more significant genes{which}, not all alike in fold change",
                otherwise=-1,
            ),
            has_ceiling=not sign,
        )
        for sign, suffix, title, which in (
            (0, "", "", ""),
            (1, "_pos", ", up", " that rise"),
            (-1, "_neg", ", down", " that fall"),
        )
    ),
]
