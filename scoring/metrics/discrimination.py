"""Is each predicted effect nearer to its own real effect than to the others?"""

from collections.abc import Callable

import numpy as np

from scoring.arrays import ROUNDING, Floats, ratio
from scoring.devices import find_card
from scoring.gpu import distances as gpu
from scoring.metrics.comparison import Comparison, shared
from scoring.metrics.metric import BOUNDED, UNFLOORED, Metric

ROWS_AT_ONCE = 512


class _Block:
    """Some predicted effects, and all the real ones."""

    def __init__(self, c: Comparison, first: int) -> None:
        self.c, self.real = c, _real_effects(c)
        self.pred = c.pred.bulks.profiles[first : first + ROWS_AT_ONCE] - c.pred.control.profiles
        self.card = find_card(c.config.device)
        _blank_panel_targets(c, self.pred)
        self.rows = np.arange(first, first + len(self.pred))
        own = np.isin(c.targets.rows, self.rows) & _excludes(c, "row")
        self._own_rows, self._own_genes = c.targets.rows[own] - first, c.targets.genes[own]
        self.pred[self._own_rows, self._own_genes] = 0

    def less_own_targets(self, sums: Floats, term: Callable[[Floats], Floats]) -> Floats:
        """Take out of each row what the real effects on that row's targets put in."""
        rest = np.broadcast_to(sums, (len(self.pred), len(self.real))).copy()
        np.subtract.at(rest, self._own_rows, term(self.real[:, self._own_genes].T))
        return rest.clip(0)

    def scores(self, distances: Floats) -> Floats:
        rules, n = self.c.config.discrimination, len(self.real)
        own = np.take_along_axis(distances, self.rows[:, None], axis=1)
        # Equal distances may be rounded differently, by where they fall in a product or by device.
        ties = np.abs(distances - own) <= ROUNDING * distances.max(axis=1, keepdims=True)
        ties |= distances == own
        if rules.tie_policy == "midrank":
            ahead = (ties.sum(axis=1) - 1) / 2
        else:
            ahead = (ties & (np.arange(n) < self.rows[:, None])).sum(axis=1)
        rank: Floats = ((distances < own) & ~ties).sum(axis=1) + ahead
        return 1 - rank / max(n - (rules.rank_denominator == "n-1"), 1)


def _cosine_and_l2(block: _Block) -> list[Floats]:
    """Both come from one matrix product. L2 is left squared, which ranks alike."""
    a, b = block.pred, block.real
    products, pred = gpu.inner_products(block.card, a, b), _squares(a)[:, None]
    real = block.less_own_targets(_real_squares(block.c), np.square)
    cosine = 1 - ratio(products, np.sqrt(pred) * np.sqrt(real), 0)
    return [cosine.clip(0, 2), (pred + real - 2 * products).clip(0)]


def _l1(block: _Block) -> list[Floats]:
    sums = gpu.l1_distances(block.card, block.pred, block.real)
    return [block.less_own_targets(sums, np.abs)]


@shared
def _scores(c: Comparison, distances: Callable[[_Block], list[Floats]]) -> Floats:
    """One row for each kind of distance."""
    blocks = (_Block(c, first) for first in range(0, len(c.real.perturbations), ROWS_AT_ONCE))
    return np.hstack([[block.scores(own) for own in distances(block)] for block in blocks])


@shared
def _real_effects(c: Comparison) -> Floats:
    effects = c.real.bulks.profiles - c.real.control.profiles
    _blank_panel_targets(c, effects)
    return effects


@shared
def _real_squares(c: Comparison) -> Floats:
    return _squares(_real_effects(c))


def _squares(effects: Floats) -> Floats:
    return np.asarray(np.einsum("pg,pg->p", effects, effects))


def _blank_panel_targets(c: Comparison, effects: Floats) -> None:
    """Otherwise, spiking the targets of the other perturbations would win ranks."""
    if _excludes(c, "panel"):
        effects[:, c.targets.genes] = 0


def _excludes(c: Comparison, scope: str) -> bool:
    rules = c.config.discrimination
    return rules.exclude_target_gene and rules.exclusion_scope == scope


METRICS = [
    Metric(
        f"pds_{name}",
        title,
        "Whether each predicted effect is closer to its own real effect than to those of the "
        f"other perturbations, by {distance} distance. Guessing gives 0.5.",
        scale,
        panel=formula,
        v1_name=f"discrimination_score_{name}",
        has_ceiling=True,
    )
    for name, title, distance, formula, scale in (
        ("cosine", "Discrimination", "cosine", lambda c: _scores(c, _cosine_and_l2)[0], UNFLOORED),
        ("l1", "Discrimination, L1", "L1", lambda c: _scores(c, _l1)[0], BOUNDED),
        ("l2", "Discrimination, L2", "Euclidean", lambda c: _scores(c, _cosine_and_l2)[1], BOUNDED),
    )
]
