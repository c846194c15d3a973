"""The area under the SPECTRA performance curve, from each split's error."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TypedDict

import numpy as np

from scoring.arrays import Floats
from scoring.designs.split import Split

#: Errors and areas are shown in this unit, as they were published.
UNIT = 0.01


class AreaDetails(TypedDict):
    #: None if some level has only one replicate.
    standard_error: float | None
    #: The published formula gives every point the weight of an end, so it is too small.
    as_published: float | None
    #: The area with the point of no sparsification too, if there is one.
    from_zero: float | None


@dataclass(frozen=True)
class Curve:
    """At each sparsification, the mean error over the replicates, and its standard error."""

    levels: list[float]
    means: list[float]
    #: NaN where there is only one replicate.
    errors: list[float]

    @classmethod
    def of(cls, by_split: Mapping[str, float], splits: Mapping[str, Split]) -> "Curve":
        levels = sorted({split.level for split in splits.values()})
        own = [[by_split[n] for n, s in splits.items() if s.level == level] for level in levels]
        errors = [stdev(v) / math.sqrt(len(v)) if len(v) > 1 else math.nan for v in own]
        return cls(levels, [fmean(values) for values in own], errors)

    @property
    def area(self) -> float:
        return float(_weights(self.levels) @ self.means)

    @property
    def details(self) -> AreaDetails:
        weights = _weights(self.levels)
        errors = np.array(self.errors)[weights > 0]
        known = not np.isnan(errors).any()
        return AreaDetails(
            standard_error=math.hypot(*weights[weights > 0] * errors) if known else None,
            as_published=float(weights[-1]) * math.hypot(*errors) if known else None,
            from_zero=None if self.levels[0] else float(_trapezoid(self.levels) @ self.means),
        )


def split_weights(splits: Mapping[str, Split]) -> dict[str, float]:
    """What each split's error is multiplied by, for them to add up to the area."""
    every = [split.level for split in splits.values()]
    levels = sorted(set(every))
    of_level = dict(zip(levels, _weights(levels).tolist(), strict=True))
    return {name: of_level[s.level] / every.count(s.level) for name, s in splits.items()}


def _weights(levels: Sequence[float]) -> Floats:
    """The area starts at the first level above zero."""
    return np.r_[0, _trapezoid(levels[1:])] if levels[0] == 0 else _trapezoid(levels)


def _trapezoid(levels: Sequence[float]) -> Floats:
    steps = np.diff(levels)
    return np.asarray((np.r_[0, steps] + np.r_[steps, 0]) / 2)
