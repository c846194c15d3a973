"""From per-perturbation values to what a board shows: margins, scores and their intervals."""

import math
from typing import Literal, NotRequired, TypedDict

import numpy as np

from scoring.arrays import Floats
from scoring.designs.auspc import UNIT, AreaDetails, Curve
from scoring.intervals import percentile_interval
from scoring.metrics.metric import Metric
from scoring.presets import REAL_CELLS
from scoring.ranking import Ranking
from scoring.reference import Reference
from scoring.scopes import ByPanel, Kind, Scope, scope_names, scope_of

# Fewer perturbations than these give, in turn: an interval that is only approximate, no verdict,
# and in a subgroup no public figure at all.
FEWEST_FOR_EXACT = 30
FEWEST_FOR_VERDICT = 10
FEWEST_FOR_FIGURE = 5

Verdict = Literal["above", "below", "not distinguishable"]


class Points(TypedDict):
    """A metric's reference points. None stands for "not resolvable" or "absent"."""

    baseline: float | None
    replicate: float | None
    ceiling: float | None
    #: Under a design, its reference rows.
    references: dict[str, float | None]


class Figure(Points):
    """One metric of an entry, over one set of perturbations."""

    value: float | None
    interval: list[float] | None
    margin: float | None
    margin_interval: list[float] | None
    verdict: Verdict | None
    score: float | None
    #: The perturbations on which the metric is defined.
    n: int
    dropped_draws: int
    #: False where an entry of means alone could not be tested.
    applicable: bool
    #: Where the value is an area: each split's error, and more about the area.
    by_split: dict[str, float] | None
    area: AreaDetails | None


class View(TypedDict):
    kind: Kind
    name: str
    n: int
    score: float | None
    score_interval: list[float] | None
    dropped_draws: int
    #: Without those that rest on too few perturbations to be made public.
    metrics: dict[str, Figure]
    #: Of the whole entry: its fewest and most cells for a perturbation.
    cells: NotRequired[list[int]]


def build_report(
    reference: Reference, values: ByPanel, ranking: Ranking
) -> tuple[list[View], list[Floats]]:
    """An entry's view of each scope, the whole first, and its score there in each resample."""
    made = [view_of(scope_of(reference, *name), values, ranking) for name in scope_names(reference)]
    views, draws = [view for view, _ in made], [own for _, own in made]
    for metric in ranking.metrics:
        if metric.area_name:
            errors = split_errors(metric, values)
            area = Curve.of(errors, reference.rules.splits).details
            views[0]["metrics"][metric.name].update({"by_split": errors, "area": area})
        for kind in ("panel", "subgroup"):
            _withhold(metric.name, [view for view in views if view["kind"] == kind])
    for view, own in zip(views, draws, strict=True):
        if not view["metrics"].keys() >= set(ranking.ranked):  # a total would give the rest away
            view["score"] = view["score_interval"] = None
            own[:] = np.nan
    return views, draws


def view_of(scope: Scope, values: ByPanel, ranking: Ranking) -> tuple[View, Floats]:
    figures, scores = {}, []
    for metric in ranking.metrics:
        figures[metric.name], score = _figure(metric, scope, values, ranking)
        scores += [score] * (metric.name in ranking.ranked)
    total = np.mean(scores, axis=0)
    view = View(
        kind=scope.kind,
        name=scope.name,
        n=scope.size(),
        score=number_of(total[0]),
        score_interval=interval_of(total),
        dropped_draws=int(np.isnan(total[1:]).sum()),
        metrics=figures,
    )
    return view, total[1:]


def _withhold(metric: str, parts: list[View]) -> None:
    """Leave out the figures on too few perturbations, and more until subtraction cannot tell."""
    withheld = 0
    for view in sorted(parts, key=lambda view: view["metrics"][metric]["n"]):
        n = view["metrics"][metric]["n"]
        if view["n"] < FEWEST_FOR_FIGURE or any(0 < k < FEWEST_FOR_FIGURE for k in (n, withheld)):
            withheld += n
            del view["metrics"][metric]


def points_of(metric: Metric, scope: Scope) -> Points:
    def other(name: str) -> Floats:
        return scope.across(lambda s: metric.aggregate(s.anchors.others[name], s.weights[0]))

    return Points(
        baseline=number_of(scope.across(lambda s: s.baseline(metric)[0])),
        replicate=number_of(scope.across(lambda s: s.replicate(metric))),
        ceiling=number_of(scope.across(lambda s: s.ceiling(metric))),
        references={name: number_of(other(name)) for name in scope.slices[0].anchors.others},
    )


def top_of(points: Points) -> float | None:
    """The best that the data itself does: its replicate, or under a design its real cells."""
    return points["references"].get(REAL_CELLS, points["replicate"])


def split_errors(metric: Metric, values: ByPanel) -> dict[str, float]:
    return {split: float(metric.aggregate(own)) / UNIT for split, own in values.items()}


def unsupported(reference: Reference, metrics: list[Metric], to_replicate: bool) -> dict[str, str]:
    whole = scope_of(reference)
    return {m.name: why for m in metrics if (why := weakness(reference, whole, m, to_replicate))}


def weakness(reference: Reference, whole: Scope, metric: Metric, to_replicate: bool) -> str | None:
    """Why a metric leaves no room between a score of 0 and of 1 in some panel, if it does."""
    for part in whole.slices:
        where = f" in context {part.panel!r}" if reference.rules.context_col else ""
        baseline = float(part.baseline(metric)[0])
        top = part.replicate(metric) if to_replicate else None
        span = metric.scale.span(baseline, top) if metric.scale else 1
        if math.isnan(span):
            return f"the real effects{where} are too weak to measure it"
        if span <= 0 and top is None:
            return f"its baseline{where} ({baseline:.3g}) gives no scale"
        if span <= 0:
            return f"a replicate{where} ({top:.3g}) is no better than the baseline ({baseline:.3g})"
    return None


def _figure(
    metric: Metric, scope: Scope, values: ByPanel, ranking: Ranking
) -> tuple[Figure, Floats]:
    value, score = scope.value_and_score(metric, values, ranking)
    baseline = scope.across(lambda s: s.baseline(metric))
    margin = (value - baseline) * (metric.sign if metric.scale else np.nan)
    n, ends = scope.size(lambda s: metric.defined(values[s.panel])), interval_of(margin)
    figure = Figure(
        **points_of(metric, scope),
        value=number_of(value[0]),
        interval=interval_of(value),
        margin=number_of(margin[0]),
        margin_interval=ends,
        verdict=verdict_of(ends, n),
        score=number_of(score[0]),
        n=n,
        dropped_draws=int(np.isnan(value[1:]).sum()),
        applicable=bool(n or not metric.design),
        by_split=None,
        area=None,
    )
    return figure, score


def verdict_of(margin: list[float] | None, n: int) -> Verdict | None:
    if margin is None or n < FEWEST_FOR_VERDICT:
        return None
    return "above" if margin[0] > 0 else "below" if margin[1] < 0 else "not distinguishable"


def interval_of(point_and_draws: Floats) -> list[float] | None:
    return percentile_interval(point_and_draws[1:]) if np.isfinite(point_and_draws[0]) else None


def number_of(value: float | Floats) -> float | None:
    return float(value) if np.isfinite(value) else None
