"""How often the intervals cover a known truth. Exits with 1 on a missed target.

uv run python -m benchmarks.coverage

Each trial draws a panel of perturbations, with every metric's value for each, from one population.
The draws, scopes, views, contrasts and rank intervals are then those of a challenge.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
import typer
from scipy.special import expit

from benchmarks.verdicts import conclude
from scoring.arrays import Floats
from scoring.build import as_records, draw_resamples
from scoring.config import EvalConfig
from scoring.contrast import contrast
from scoring.genes import Genes
from scoring.intervals import Rivals
from scoring.metrics.catalog import select
from scoring.metrics.metric import Values
from scoring.ranking import Ranking
from scoring.reference import Anchors, Reference
from scoring.report import view_of
from scoring.rules import Rules, ValueRules
from scoring.scopes import ByPanel, Scope, scope_of

COVERED = (0.92, 0.98)
WORSE_AT_MOST = 0.07
TEAMS = 50
RANKING = Ranking("vcc2026", [metric.name for metric in select("vcc2026") if metric.better], [])
_PERTURBATIONS, _POPULATION = 300, 400_000
_BASELINE, _SECOND, _FIRST, _REPLICATE = 0.0, 0.5, 0.6, 1.0


@dataclass(frozen=True)
class Case:
    contexts: int
    #: How far a strong effect raises what any entry gets for it.
    by_strength: float = 0.0
    #: The sizes of subgroups that the design fixes.
    subgroups: tuple[int, ...] = ()


CASES = {
    "one context": Case(1),
    "contexts that share targets": Case(3),
    "scores follow effect strength": Case(3, by_strength=1.5),
    "fixed subgroups": Case(3, by_strength=1.5, subgroups=(9, 30, 261)),
}


class Perturbations:
    """Most of a perturbation's luck with an entry holds in every context, and for every metric."""

    def __init__(self, case: Case, n: int, rng: np.random.Generator) -> None:
        self._case, self._rng = case, rng
        self._strength, self._ease = rng.normal(0, 0.7, (2, n))

    def values(self, skill: float) -> list[Values]:
        """One for each context. A tenth of fidelity's values are undefined."""
        rng, n = self._rng, len(self._ease)
        level = 2 * skill - 1 + self._ease + rng.normal(0, 0.6, n)
        level += self._case.by_strength * self._strength * (0.5 + skill)
        size, contexts = np.exp(2 * self._strength), []
        for _ in range(self._case.contexts):
            good = expit(level + rng.normal(0, 0.5, (len(RANKING.ranked), n)))
            good[2, rng.random(n) < 0.1] = np.nan
            values: Values = {}
            for metric, own in zip(RANKING.metrics, good, strict=True):
                own = own if metric.sign > 0 else 1.5 * (1 - own)
                parts = (own * size, size) if metric.parts else (own,)
                values |= dict(zip(metric.inputs, parts, strict=True))
            contexts.append(values)
        return contexts


@cache
def true_values(case: Case, skill: float) -> dict[str, float]:
    """Those of the whole population, which are the same in every context."""
    values = Perturbations(case, _POPULATION, np.random.default_rng(0)).values(skill)[0]
    return {metric.name: float(metric.aggregate(values)) for metric in RANKING.metrics}


class Study:
    """One challenge on a fresh panel."""

    def __init__(self, case: Case, rng: np.random.Generator) -> None:
        self._case, self._drawn = case, Perturbations(case, _PERTURBATIONS, rng)
        labels = [f"P{i:03d}" for i in range(_PERTURBATIONS)]
        self._panels = dict.fromkeys(map(str, range(case.contexts)), labels)
        config = EvalConfig.from_preset(RANKING.preset)
        values = ValueRules.of(config, predicted=True)
        rules = Rules(Genes(labels, []), self._panels, "target", "", "context", values, False)
        low, high = self.entry(_BASELINE), self.entry(_REPLICATE)
        anchors = {
            p: Anchors(as_records(low[p]), [as_records(high[p])], as_records(high[p]), {}, {})
            for p in self._panels
        }
        ends = np.cumsum(case.subgroups, dtype=int).tolist()
        groups = {
            f"{n}": labels[end - n : end] for n, end in zip(case.subgroups, ends, strict=True)
        }
        draws = draw_resamples(rules, groups, rng)
        self.reference = Reference(rules, config, "", anchors, groups, True, draws, draws)

    def entry(self, skill: float) -> dict[str, Values]:
        return dict(zip(self._panels, self._drawn.values(skill), strict=True))

    def true_score(self, scope: Scope, skill: float) -> float:
        """The population's values, on the scale that this challenge publishes."""

        def score(name: str, metric_value: float) -> Floats:
            (metric,), value = select([name]), np.array([metric_value])
            return scope.across(lambda part: part.score(metric, value, RANKING))

        return float(np.mean([score(*own) for own in true_values(self._case, skill).items()]))


def coverage(case: Case, trials: int, seed: int = 0) -> dict[int, list[float]]:
    """By a scope's size: of a score, of a difference of scores, and of a ratio of sums' margin."""
    rng, hits, ratio = np.random.default_rng(seed), defaultdict(list), RANKING.ranked[1]
    margin = true_values(case, _BASELINE)[ratio] - true_values(case, _FIRST)[ratio]
    for _ in range(trials):
        study = Study(case, rng)
        reference, first, second = study.reference, study.entry(_FIRST), study.entry(_SECOND)
        scopes = [scope_of(reference, "subgroup", name) for name in list(reference.subgroups)[:-1]]
        scopes.append(scope_of(reference))
        a, b = ([view_of(scope, own, RANKING)[0] for scope in scopes] for own in (first, second))
        differences = contrast(reference, RANKING, (first, second), (a, b))
        for scope, view, difference in zip(scopes, a, differences, strict=True):
            truth = study.true_score(scope, _FIRST)
            lead = truth - study.true_score(scope, _SECOND)
            found = (
                (view["score_interval"], truth),
                (difference.score.interval if difference.score else None, lead),
                (view["metrics"][ratio]["margin_interval"], margin),
            )
            hits[view["n"]].append([bool(ends and ends[0] <= x <= ends[1]) for ends, x in found])
    return {n: np.mean(own, axis=0).tolist() for n, own in hits.items()}


def wrongly_worse(case: Case, trials: int, seed: int = 0) -> float:
    """The share of equal teams whose rank interval leaves out first place."""
    rng, worse = np.random.default_rng(seed), []
    for _ in range(trials):
        study = Study(case, rng)
        whole = scope_of(study.reference)
        entries: list[ByPanel] = [study.entry(_FIRST) for _ in range(TEAMS)]
        scores = np.array([whole.score(own, RANKING) for own in entries])
        rivals = Rivals(scores[:, 0], scores[:, 1:])
        worse += [rivals.rank_interval(team)[0] > 1 for team in range(TEAMS)]
    return float(np.mean(worse))


def main(trials: int = 2000, seed: int = 1) -> None:
    print("| Case | Perturbations | Score | Difference | Margin in expression error |")
    print("|---|--:|--:|--:|--:|")
    verdicts = {}
    for name, case in CASES.items():
        for n, shares in (found := coverage(case, trials, seed)).items():
            print(f"| {name} | {n} | {' | '.join(f'{own:.1%}' for own in shares)} |", flush=True)
        low, high = min(found[_PERTURBATIONS][:2]), max(found[_PERTURBATIONS][:2])
        finding = f"{name}: scores and differences are covered {low:.1%} to {high:.1%} of the time"
        verdicts[finding] = COVERED[0] <= low and high <= COVERED[1]
        worse = wrongly_worse(case, trials // 10, seed)
        verdicts[f"{name}: {worse:.1%} of equal teams are declared worse"] = worse <= WORSE_AT_MOST
    conclude(verdicts)


if __name__ == "__main__":
    typer.run(main)
