"""From per-perturbation values to what a board shows: margins, scores and their intervals."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NotRequired, TypedDict

import numpy as np

from scoring.arrays import Array, Floats, Mask
from scoring.designs.auspc import UNIT, AreaDetails, Curve, split_weights
from scoring.intervals import percentile_interval
from scoring.metrics.metric import Metric, Values
from scoring.presets import REAL_CELLS
from scoring.ranking import Ranking
from scoring.reference import Anchors, Reference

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
    kind: Literal["overall", "panel", "subgroup"]
    name: str
    n: int
    score: float | None
    score_interval: list[float] | None
    dropped_draws: int
    #: Without those that rest on too few perturbations to be made public.
    metrics: dict[str, Figure]
    #: Of the whole entry: its fewest and most cells for a perturbation.
    cells: NotRequired[list[int]]


class Report(TypedDict):
    overall: View
    parts: list[View]


@dataclass(frozen=True)
class _Slice:
    """One panel's share of a view. Row 0 of `weights` is the data; the rest are resamples."""

    panel: str
    anchors: Anchors
    units: Array
    weights: Floats
    #: What it is multiplied by, for the slices of a view to add up to their mean or their area.
    share: float

    def baseline(self, metric: Metric) -> Floats:
        return metric.aggregate(self.anchors.baseline, self.weights)

    def replicate(self, metric: Metric) -> float:
        splits = self.anchors.replicates
        own = [float(metric.aggregate(split, self.weights[0])) for split in splits]
        return fmean(own) if own else math.nan

    def ceiling(self, metric: Metric) -> float:
        return metric.ceiling(self.anchors.ceiling_split, self.weights[0])

    def score(self, metric: Metric, value: Floats, ranking: Ranking) -> Floats:
        if metric.scale is None:
            return value * np.nan
        if ranking.as_it_stands:
            return value
        if np.isnan(value[0]):  # saying nothing at all must not pay
            value = np.full_like(value, metric.scale.worst)
        top = self.replicate(metric) if ranking.to_replicate else None
        return metric.scale.score(value, self.baseline(metric)[0], top).clip(ranking.floor)


def build_report(
    reference: Reference, values: dict[str, Values], ranking: Ranking
) -> tuple[Report, Floats]:
    """The report of an entry, and its overall score in each resample."""
    units, panels = reference.rules.perturbations, list(reference.rules.panels)
    every = np.ones(len(units), bool)

    def view(
        kind: Literal["overall", "panel", "subgroup"], name: str, slices: list[_Slice]
    ) -> tuple[View, Floats]:
        figures, scores = {}, []
        for metric in ranking.metrics:
            figure, score = _figure(metric, slices, values, ranking)
            if kind == "overall" or not 0 < figure["n"] < FEWEST_FOR_FIGURE:
                figures[metric.name] = figure
            if metric.name in ranking.ranked:
                # A total would give away a figure that is withheld.
                scores.append(score if metric.name in figures else score * np.nan)
        total = np.mean(scores, axis=0)
        n = len(np.unique(np.concatenate([s.units[s.weights[0] > 0] for s in slices])))
        return View(
            kind=kind,
            name=name,
            n=n,
            score=_number(total[0]),
            score_interval=_interval(total),
            dropped_draws=int(np.isnan(total[1:]).sum()),
            metrics=figures if kind == "overall" or n >= FEWEST_FOR_FIGURE else {},
        ), total[1:]

    overall, draws = view("overall", "All", _slices(reference, panels, every, reference.draws))
    for metric in (metric for metric in ranking.metrics if metric.area_name):
        errors = split_errors(metric, values)
        area = Curve.of(errors, reference.rules.splits).details
        overall["metrics"][metric.name].update({"by_split": errors, "area": area})
    parts = []
    for panel in panels if len(panels) > 1 and not reference.rules.splits else []:
        parts.append(view("panel", panel, _slices(reference, [panel], every, reference.draws))[0])
    for name, members in reference.subgroups.items():
        slices = _slices(reference, panels, np.isin(units, members), reference.subgroup_draws)
        parts.append(view("subgroup", name, slices)[0])
    return Report(overall=overall, parts=parts), draws


def reference_points(reference: Reference, metrics: list[Metric]) -> dict[str, Points]:
    slices = _whole_panels(reference)
    return {metric.name: _points(metric, slices) for metric in metrics}


def top_of(points: Points) -> float | None:
    """The best that the data itself does: its replicate, or under a design its real cells."""
    return points["references"].get(REAL_CELLS, points["replicate"])


def split_errors(metric: Metric, values: Mapping[str, Values | Array]) -> dict[str, float]:
    return {split: float(metric.aggregate(own)) / UNIT for split, own in values.items()}


def unsupported(reference: Reference, metrics: list[Metric], to_replicate: bool) -> dict[str, str]:
    """The metrics that leave no room between a score of 0 and of 1 in some panel, and why."""
    reasons = {}
    for part in _whole_panels(reference):
        where = f" in context {part.panel!r}" if reference.rules.context_col else ""
        for metric in metrics:
            baseline = float(part.baseline(metric)[0])
            top = part.replicate(metric) if to_replicate else None
            span = metric.scale.span(baseline, top) if metric.scale else 1
            if math.isnan(span):
                reasons[metric.name] = f"the real effects{where} are too weak to measure it"
            elif span <= 0 and top is None:
                reasons[metric.name] = f"its baseline{where} ({baseline:.3g}) gives no scale"
            elif span <= 0:
                reasons[metric.name] = (
                    f"a replicate{where} ({top:.3g}) is no better than the baseline "
                    f"({baseline:.3g})"
                )
    return reasons


def _whole_panels(reference: Reference) -> list[_Slice]:
    every = np.ones(len(reference.rules.perturbations), bool)
    return _slices(reference, list(reference.rules.panels), every, reference.draws[:0])


def _slices(reference: Reference, panels: list[str], chosen: Mask, draws: Array) -> list[_Slice]:
    weights = np.vstack([np.ones(len(chosen)), draws]) * chosen
    position = {label: at for at, label in enumerate(reference.rules.perturbations)}
    units = {p: np.array([position[label] for label in reference.rules.panels[p]]) for p in panels}
    filled = [panel for panel in panels if chosen[units[panel]].any()]
    shares = dict.fromkeys(filled, 1 / len(filled))
    if reference.config.design.kind == "spectra":
        shares = {p: own / UNIT for p, own in split_weights(reference.rules.splits).items() if own}
    return [
        _Slice(panel, reference.anchors[panel], units[panel], weights[:, units[panel]], share)
        for panel, share in shares.items()
    ]


def _across(slices: list[_Slice], quantity: Callable[[_Slice], Floats | float]) -> Floats:
    return np.asarray(sum(part.share * quantity(part) for part in slices))


def _figure(
    metric: Metric, slices: list[_Slice], values: dict[str, Values], ranking: Ranking
) -> tuple[Figure, Floats]:
    """Every quantity is taken within each panel and then combined across panels."""
    own = {s.panel: metric.aggregate(values[s.panel], s.weights) for s in slices}
    value = _across(slices, lambda s: own[s.panel])
    baseline = _across(slices, lambda s: s.baseline(metric))
    counted = [s.units[metric.defined(values[s.panel]) & (s.weights[0] > 0)] for s in slices]
    n = len(np.unique(np.concatenate(counted)))
    margin = (value - baseline) * (metric.sign if metric.scale else np.nan)
    score = _across(slices, lambda s: s.score(metric, own[s.panel], ranking))
    figure = Figure(
        **_points(metric, slices),
        value=_number(value[0]),
        interval=_interval(value),
        margin=_number(margin[0]),
        margin_interval=_interval(margin),
        verdict=_verdict(_interval(margin), n),
        score=_number(score[0]),
        n=n,
        dropped_draws=int(np.isnan(value[1:]).sum()),
        applicable=bool(n or not metric.design),
        by_split=None,
        area=None,
    )
    return figure, score


def _points(metric: Metric, slices: list[_Slice]) -> Points:
    def other(name: str) -> Floats:
        return _across(slices, lambda s: metric.aggregate(s.anchors.others[name], s.weights[0]))

    return Points(
        baseline=_number(_across(slices, lambda s: s.baseline(metric)[0])),
        replicate=_number(_across(slices, lambda s: s.replicate(metric))),
        ceiling=_number(_across(slices, lambda s: s.ceiling(metric))),
        references={name: _number(other(name)) for name in slices[0].anchors.others},
    )


def _verdict(margin: list[float] | None, n: int) -> Verdict | None:
    if margin is None or n < FEWEST_FOR_VERDICT:
        return None
    return "above" if margin[0] > 0 else "below" if margin[1] < 0 else "not distinguishable"


def _interval(point_and_draws: Floats) -> list[float] | None:
    return percentile_interval(point_and_draws[1:]) if np.isfinite(point_and_draws[0]) else None


def _number(value: float | Floats) -> float | None:
    return float(value) if np.isfinite(value) else None
