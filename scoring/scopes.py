"""The sets of perturbations that a board reports on, and a metric over one, in every resample."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

import numpy as np

from scoring.arrays import Array, Floats, Mask
from scoring.designs.auspc import UNIT, split_weights
from scoring.metrics.metric import Metric, Values
from scoring.ranking import Ranking
from scoring.reference import Anchors, Reference

Kind = Literal["overall", "panel", "subgroup"]
#: By panel, each metric's value for each perturbation.
ByPanel = Mapping[str, Values | Array]


@dataclass(frozen=True)
class Slice:
    """One panel's share of a scope. Row 0 of `weights` is the data; the rest are resamples."""

    panel: str
    anchors: Anchors
    units: Array
    weights: Floats
    #: What it is multiplied by, for the slices of a scope to add up to their mean or their area.
    share: float
    _known: dict[tuple[str, str], Floats] = field(default_factory=dict)

    def baseline(self, metric: Metric) -> Floats:
        if (key := ("baseline", metric.name)) not in self._known:
            self._known[key] = metric.aggregate(self.anchors.baseline, self.weights)
        return self._known[key]

    def replicate(self, metric: Metric) -> float:
        if (key := ("replicate", metric.name)) not in self._known:
            splits = self.anchors.replicates
            own = [float(metric.aggregate(split, self.weights[0])) for split in splits]
            self._known[key] = np.array(fmean(own) if own else math.nan)
        return float(self._known[key])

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


@dataclass(frozen=True)
class Scope:
    """Every quantity is taken within each panel, and then combined across panels."""

    kind: Kind
    name: str
    slices: list[Slice]

    def across(self, quantity: Callable[[Slice], Floats | float]) -> Floats:
        return np.asarray(sum(part.share * quantity(part) for part in self.slices))

    def value_and_score(
        self, metric: Metric, values: ByPanel, ranking: Ranking
    ) -> tuple[Floats, Floats]:
        own = {s.panel: metric.aggregate(values[s.panel], s.weights) for s in self.slices}
        score = self.across(lambda s: s.score(metric, own[s.panel], ranking))
        return self.across(lambda s: own[s.panel]), score

    def score(self, values: ByPanel, ranking: Ranking) -> Floats:
        ranked = (metric for metric in ranking.metrics if metric.name in ranking.ranked)
        return np.asarray(np.mean([self.value_and_score(m, values, ranking)[1] for m in ranked], 0))

    def size(self, counts: Callable[[Slice], Mask | bool] = lambda _: True) -> int:
        """The perturbations that count in any of its panels."""
        own = [s.units[(s.weights[0] > 0) & counts(s)] for s in self.slices]
        return len(np.unique(np.concatenate(own)))


def scope_names(reference: Reference) -> list[tuple[Kind, str]]:
    rules = reference.rules
    names: list[tuple[Kind, str]] = [("overall", "All")]
    names += [("panel", name) for name in rules.panels if rules.context_col and not rules.splits]
    names += [("subgroup", name) for name in reference.subgroups]
    return names


def scope_of(reference: Reference, kind: Kind = "overall", name: str = "All") -> Scope:
    rules, every = reference.rules, reference.rules.perturbations
    chosen = np.isin(every, reference.subgroups[name] if kind == "subgroup" else every)
    draws = reference.subgroup_draws if kind == "subgroup" else reference.draws
    weights = np.vstack([np.ones(len(chosen)), draws]) * chosen
    position = {label: at for at, label in enumerate(every)}
    panels = [name] if kind == "panel" else rules.panels
    units = {p: np.array([position[label] for label in rules.panels[p]]) for p in panels}
    filled = [panel for panel in panels if chosen[units[panel]].any()]
    shares = dict.fromkeys(filled, 1 / len(filled))
    if reference.config.design.kind == "spectra":
        shares = {p: own / UNIT for p, own in split_weights(rules.splits).items() if own}
    slices = [
        Slice(panel, reference.anchors[panel], units[panel], weights[:, units[panel]], share)
        for panel, share in shares.items()
    ]
    return Scope(kind, name, slices)
