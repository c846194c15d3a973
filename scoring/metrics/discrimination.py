"""Is each predicted effect nearer to its own real effect than to the others?"""

from collections.abc import Callable
from functools import partial

import numpy as np

from scoring.arrays import Floats, ratio
from scoring.metrics.comparison import Comparison, shared
from scoring.metrics.metric import BOUNDED, UNFLOORED, Metric


def discrimination(distances_of: Callable[[Comparison], Floats], c: Comparison) -> Floats:
    """`distances_of` gives a matrix of predicted by real effects."""
    distances, rules = distances_of(c), c.config.discrimination
    own = distances.diagonal()[:, None]
    ties = distances == own
    ahead = (
        (ties.sum(axis=1) - 1) / 2 if rules.tie_policy == "midrank" else np.tril(ties, -1).sum(1)
    )
    rank: Floats = (distances < own).sum(axis=1) + ahead
    return 1 - rank / max(len(rank) - (rules.rank_denominator == "n-1"), 1)


def _cosine(c: Comparison) -> Floats:
    products, pred_squares, real_squares = _products(c)
    return (1 - ratio(products, np.sqrt(pred_squares) * np.sqrt(real_squares), 0)).clip(0, 2)


def _l2(c: Comparison) -> Floats:
    """Squared, which ranks alike."""
    products, pred_squares, real_squares = _products(c)
    return np.asarray(np.maximum(pred_squares + real_squares - 2 * products, 0))


def _l1(c: Comparison) -> Floats:
    from scoring.cityblock import cityblock  # numba, which pages that list metrics do without

    pred, real = _effects(c)
    return _less_own_targets(c, cityblock(pred, real), np.abs)


@shared
def _products(c: Comparison) -> tuple[Floats, Floats, Floats]:
    """The inner products, and the two sides' squared norms in shapes that broadcast to them."""
    pred, real = _effects(c)
    pred_squares, real_squares = (np.einsum("pg,pg->p", side, side) for side in (pred, real))
    return pred @ real.T, pred_squares[:, None], _less_own_targets(c, real_squares, np.square)


@shared
def _effects(c: Comparison) -> tuple[Floats, Floats]:
    pred, real = (side.bulks.profiles - side.control.profiles for side in (c.pred, c.real))
    if _scope(c) == "panel":  # or spiking the targets of the others would win ranks
        pred[:, c.targets.genes] = real[:, c.targets.genes] = 0
    elif _scope(c) == "row":
        pred[c.targets.rows, c.targets.genes] = 0
    return pred, real


def _less_own_targets(c: Comparison, sums: Floats, term: Callable[[Floats], Floats]) -> Floats:
    """Take out of each row what the real effects on that row's targets put in."""
    if _scope(c) != "row":
        return sums
    real = _effects(c)[1]
    rest = np.broadcast_to(sums, (len(real), len(real))).copy()
    np.subtract.at(rest, c.targets.rows, term(real[:, c.targets.genes].T))
    return rest.clip(0)


def _scope(c: Comparison) -> str | None:
    rules = c.config.discrimination
    return rules.exclusion_scope if rules.exclude_target_gene else None


METRICS = [
    Metric(
        f"pds_{name}",
        title,
        "Whether each predicted effect is closer to its own real effect than to those of the "
        f"other perturbations, by {distance} distance. Guessing gives 0.5.",
        scale,
        panel=partial(discrimination, distances_of),
        v1_name=f"discrimination_score_{name}",
        has_ceiling=True,
    )
    for name, title, distance, distances_of, scale in (
        ("cosine", "Discrimination", "cosine", _cosine, UNFLOORED),
        ("l1", "Discrimination, L1", "L1", _l1, BOUNDED),
        ("l2", "Discrimination, L2", "Euclidean", _l2, BOUNDED),
    )
]
