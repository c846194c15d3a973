"""What a benchmark can resolve, from its Reference alone."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist

import numpy as np

from scoring.arrays import Floats
from scoring.intervals import LEVEL
from scoring.metrics.metric import Metric
from scoring.presets import REAL_CELLS
from scoring.ranking import Ranking
from scoring.reference import Reference
from scoring.report import Points, View, number_of, points_of, view_of, weakness
from scoring.scopes import ByPanel, Scope, scope_of

POWER = 0.8
#: In standard errors: a true difference this large is found with that power.
_DETECTABLE = NormalDist().inv_cdf((1 + LEVEL) / 2) + NormalDist().inv_cdf(POWER)


@dataclass(frozen=True)
class Resolved:
    metric: Metric
    points: Points
    #: The share of perturbations on which the replicate, or a design's real cells, do better.
    beats_baseline: float | None
    detectable: float | None
    #: Why the data cannot support it, if it cannot.
    flag: str | None


@dataclass(frozen=True)
class Resolution:
    metrics: list[Resolved]
    detectable: float | None
    tricks: dict[str, View]


def resolve(reference: Reference, ranking: Ranking) -> Resolution:
    """Replicate splits stand in for entries of equal skill, or under a design its baselines do."""
    whole, anchors = scope_of(reference), reference.anchors
    first = next(iter(anchors.values()))
    tops: list[ByPanel] = [
        {panel: own.replicates[i] for panel, own in anchors.items()}
        for i in range(len(first.replicates))
    ]
    rows = {name: {p: own.others[name] for p, own in anchors.items()} for name in first.others}
    rivals = tops or [own for name, own in rows.items() if name != REAL_CELLS]

    def detectable(quantity: Callable[[ByPanel], Floats]) -> float | None:
        leads = [(a - b)[1:] for a, b in combinations(map(quantity, rivals), 2)]
        spreads = [own[np.isfinite(own)].var() for own in leads if np.isfinite(own).any()]
        return number_of(_DETECTABLE * np.sqrt(np.mean(spreads))) or None if spreads else None

    def resolved(metric: Metric) -> Resolved:
        return Resolved(
            metric,
            points_of(metric, whole),
            _wins(metric, whole, tops or [rows[REAL_CELLS]]),
            detectable(lambda own: whole.value_and_score(metric, own, ranking)[0]),
            None if ranking.as_it_stands else weakness(reference, whole, metric, to_replicate=True),
        )

    tricks = {name: {p: own.tricks[name] for p, own in anchors.items()} for name in first.tricks}
    return Resolution(
        [resolved(metric) for metric in ranking.metrics if metric.better],
        detectable(lambda own: whole.score(own, ranking)),
        {name: view_of(whole, values, ranking)[0] for name, values in tricks.items()},
    )


def _wins(metric: Metric, whole: Scope, tops: list[ByPanel]) -> float | None:
    leads = np.concatenate(
        [
            metric.sign * (metric.apart(top[part.panel]) - metric.apart(part.anchors.baseline))
            for top in tops
            for part in whole.slices
        ]
    )
    defined = leads[np.isfinite(leads)]
    return float(np.mean(defined > 0)) if len(defined) else None
