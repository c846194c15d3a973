"""Two entries side by side: paired differences, from the resamples that they share."""

from dataclasses import dataclass

from scoring.arrays import Floats
from scoring.ranking import Ranking
from scoring.reference import Reference
from scoring.report import Verdict, View, interval_of, number_of, verdict_of
from scoring.scopes import ByPanel, Kind, scope_of


@dataclass(frozen=True)
class Difference:
    """The first entry's advantage over the second. Positive is better, whatever the metric."""

    first: float | None
    second: float | None
    advantage: float | None
    interval: list[float] | None
    verdict: Verdict | None
    n: int

    @classmethod
    def of(cls, first: Floats, second: Floats, sign: int, n: int) -> "Difference":
        lead = sign * (first - second)
        ends = interval_of(lead)
        values = map(number_of, (first[0], second[0], lead[0]))
        return cls(next(values), next(values), next(values), ends, verdict_of(ends, n), n)


@dataclass(frozen=True)
class Contrast:
    kind: Kind
    name: str
    #: These are None, or absent, wherever either entry's own figure is withheld.
    score: Difference | None
    metrics: dict[str, Difference]


def contrast(
    reference: Reference,
    ranking: Ranking,
    values: tuple[ByPanel, ByPanel],
    views: tuple[list[View], list[View]],
) -> list[Contrast]:
    contrasts = []
    for a, b in zip(*views, strict=True):
        scope, metrics, score = scope_of(reference, a["kind"], a["name"]), {}, None
        for metric in ranking.metrics:
            if metric.better and metric.name in a["metrics"] and metric.name in b["metrics"]:
                first, second = (scope.value_and_score(metric, own, ranking)[0] for own in values)
                n = min(view["metrics"][metric.name]["n"] for view in (a, b))
                metrics[metric.name] = Difference.of(first, second, metric.sign, n)
        if a["score"] is not None and b["score"] is not None:
            first, second = (scope.score(own, ranking) for own in values)
            score = Difference.of(first, second, ranking.sign, a["n"])
        contrasts.append(Contrast(a["kind"], a["name"], score, metrics))
    return contrasts
