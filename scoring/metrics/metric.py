"""What the catalog says of a metric, and how its values become one number and then a score."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scoring.arrays import Array, Floats, Mask, ratio
from scoring.metrics.comparison import Comparison, Pair

#: By metric, one value per perturbation of a panel; NaN or ABSENT where it is undefined.
Values = dict[str, Floats]
#: An undefined value that gets no row in result tables, where NaN gets one.
ABSENT = -math.inf


def spread(values: Values, labels: list[str], every: list[str]) -> Values:
    """From the values of some of a panel's perturbations to those of them all."""
    present = np.isin(every, labels)
    filled = {name: np.full(len(every), ABSENT) for name in values}
    for name, own in values.items():
        filled[name][present] = own
    return filled


@dataclass(frozen=True)
class Scale:
    """From a value to a score: 0 at the baseline, and 1 at a perfect value or at a replicate."""

    better: Literal["higher", "lower"]
    #: None if there is no limit. A score is then the gain as a share of the baseline.
    perfect: float | None
    low: float = 0.0
    high: float = math.inf
    #: Whether a score below 0 falls with the square of the error.
    quadratic: bool = False
    #: Without a perfect value: whether the baseline may be negative.
    signed: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.better == "lower" else 1

    @property
    def worst(self) -> float:
        """What an entry is taken to have reached if it leaves the metric undefined."""
        return -self.sign * math.inf if math.isfinite(self.low) else 0.0

    def span(self, baseline: float, replicate: float | None = None) -> float:
        """The gain that scores 1. No score is possible unless it is positive."""
        top = self.perfect if replicate is None else replicate
        if top is None:
            return abs(baseline) if self.signed else baseline
        return self.sign * (top - baseline)

    def score(self, value: Floats, baseline: float, replicate: float | None = None) -> Floats:
        score = ratio(self.sign * (value - baseline), np.asarray(self.span(baseline, replicate)))
        if self.quadratic:
            score = np.where(score < 0, (1 - (1 - score) ** 2) / 2, score)
        return score.clip(self.low, self.high)


BOUNDED = Scale("higher", 1.0)
UNFLOORED = Scale("higher", 1.0, low=-math.inf)
UNBOUNDED = Scale("higher", None, low=-2.0, high=2.0)
ERROR = Scale("lower", 0.0, low=-6.0, quadratic=True)


@dataclass(frozen=True)
class Gate:
    """Under version 2, the real cells alone decide which perturbations count."""

    admits: Callable[[Pair], bool]
    #: Completes "A perturbation counts if the real cells have ...".
    about: str
    #: The value of an admitted perturbation that the prediction leaves undefined.
    otherwise: float = math.nan


def mean(weights: Floats, values: Floats) -> Floats:
    return ratio_of_sums(weights, values, np.ones(len(values)))


def ratio_of_sums(weights: Floats, top: Floats, bottom: Floats) -> Floats:
    defined = np.isfinite(top) & np.isfinite(bottom)
    return ratio(weights @ np.where(defined, top, 0), weights @ np.where(defined, bottom, 0))


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    #: One sentence for a reader who has never heard of it.
    about: str
    #: None for a diagnostic, which is reported but cannot rank.
    scale: Scale | None
    #: Its formula is `each` if a perturbation's value depends on no other, and else `panel`. With
    #: neither, it exists only as an aggregate of its `parts`.
    each: Callable[[Pair], float] | None = None
    panel: Callable[[Comparison], Floats] | None = None
    #: Its name under version 1. Without one, it does not exist there.
    v1_name: str | None = None
    gate: Gate | None = None
    #: One number from a row of weights and the values of its `parts`, by default its own.
    pool: Callable[..., Floats] = mean
    parts: tuple[str, ...] = ()
    #: Whether it is a reliability, so that Spearman-Brown gives it a ceiling.
    has_ceiling: bool = False
    #: Its own replicate estimator, from a comparison of halves and one of the whole with itself.
    replicate: Callable[[Comparison, Comparison], Floats] | None = None
    #: The design that it belongs to. Without one, it is one of cell-eval2's.
    design: str | None = None
    #: Its name under that design, where that is taken elsewhere.
    shown_as: str | None = None
    #: The name of its area under the curve of SPECTRA's splits.
    area_name: str | None = None

    @property
    def better(self) -> str | None:
        return self.scale.better if self.scale else None

    @property
    def sign(self) -> int:
        return self.scale.sign if self.scale else 1

    @property
    def reads_de(self) -> bool:
        return "wilcoxon" in self.name

    @property
    def has_rows(self) -> bool:
        return bool(self.each or self.panel)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.parts or (self.name,)

    def exists_in(self, dialect: str) -> bool:
        return dialect in ([self.design] if self.design else ["v2", self.v1_name and "v1"])

    def label(self, dialect: str) -> str:
        return (self.v1_name if dialect == "v1" else self.shown_as) or self.name

    def defined(self, values: Values | Array) -> Mask:
        """Which perturbations count towards it."""
        return np.asarray(np.isfinite([values[name] for name in self.inputs]).all(axis=0))

    def aggregate(self, values: Values | Array, weights: Floats | None = None) -> Floats:
        """Under each row of weights, by default one of ones. NaN if it has no basis."""
        own = [values[name] for name in self.inputs]
        return self.pool(np.ones(len(own[0])) if weights is None else weights, *own)

    def apart(self, values: Values | Array) -> Floats:
        """Each perturbation's own value; NaN if the metric is one of a whole panel."""
        own = [np.where(self.defined(values), values[name], np.nan) for name in self.inputs]
        if self.pool is ratio_of_sums:
            return ratio(own[0], own[1])
        return own[0] if self.pool is mean else own[0] * np.nan

    def ceiling(self, split: Values | Array, weights: Floats | None = None) -> float:
        """Spearman-Brown, from the values of one half of the real cells against the other."""
        r = float(self.aggregate(split, weights)) if self.has_ceiling else math.nan
        return 2 * r / (1 + r) if r > 0 else math.nan
