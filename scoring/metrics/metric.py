"""What the catalog says of a metric, and how its values become one number and then a score."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scoring.arrays import Array, Floats, ratio
from scoring.metrics.comparison import Comparison

#: By metric, one value per perturbation of a panel; NaN where it is undefined.
Values = dict[str, Floats]


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    #: One sentence for a reader who has never heard of it.
    about: str
    #: None for a diagnostic, which is reported but cannot rank.
    better: Literal["higher", "lower"] | None
    compute: Callable[[Comparison], Floats] | None = None
    #: In place of `compute`: the two metrics whose sums this one is the ratio of.
    ratio_of: tuple[str, str] | None = None
    reads_de: bool = False
    #: Whether an undefined value is left out of result tables, rather than listed as NaN.
    omits_undefined: bool = False
    #: The limits of its score.
    clamp: tuple[float, float] = (-math.inf, math.inf)
    #: What an entry is taken to have reached if the metric is undefined on all its perturbations.
    worst: float = 0.0
    #: Whether it is a reliability, so that Spearman-Brown gives it a ceiling.
    has_ceiling: bool = False
    #: Its own replicate estimator, from a comparison of halves and one of the whole with itself.
    replicate: Callable[[Comparison, Comparison], Floats] | None = None

    @property
    def sign(self) -> int:
        return -1 if self.better == "lower" else 1

    def defined(self, values: Values) -> Array:
        """Which perturbations count towards it."""
        return np.asarray(
            np.isfinite([values[n] for n in self.ratio_of or [self.name]]).all(axis=0)
        )

    def aggregate(self, values: Values, weights: Floats | None = None) -> Floats:
        """The mean, or the ratio of sums, under each row of weights. NaN if it has no basis."""
        defined = self.defined(values)
        top, bottom = (
            (values[n] for n in self.ratio_of) if self.ratio_of else (values[self.name], 1)
        )
        weights = np.ones(len(defined)) if weights is None else weights
        return ratio(weights @ np.where(defined, top, 0), weights @ np.where(defined, bottom, 0))

    def score(self, value: Floats, baseline: float, replicate: float) -> Floats:
        """0 at the baseline and 1 at the replicate. NaN if the replicate is not the better one."""
        span = np.asarray(self.sign * (replicate - baseline))
        return ratio(self.sign * (value - baseline), span).clip(*self.clamp)
