"""Who stands where on a board."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
from django.core.cache import cache

from leaderboard.challenges.models import ScoringVersion
from leaderboard.evaluations.models import Evaluation, State
from leaderboard.submissions.models import Submission
from scoring.intervals import rank_intervals
from scoring.report import View


@dataclass(frozen=True)
class Standing:
    rank: int
    rank_interval: tuple[int, int]
    submission: Submission
    overall: View
    #: How many scored entries the team has. Each was a look at the answers.
    n_entries: int


def standings(version: ScoringVersion) -> list[Standing]:
    """Each team's best entry, best first. Equal scores share a rank."""
    sign = version.ranking.sign
    scored = version.evaluations.filter(state=State.SCORED)
    scored = scored.order_by("-score" if sign > 0 else "score", "submission_id")
    best: dict[int, int] = {}
    n_entries: Counter[int] = Counter()
    for pk, team in scored.values_list("pk", "submission__team"):
        best.setdefault(team, pk)
        n_entries[team] += 1
    counting = scored.filter(pk__in=best.values()).select_related("submission__team")
    evaluations = list(counting.defer("parts", "draws", "per_perturbation"))
    ranks: dict[float | None, int] = {}
    return [
        Standing(
            rank=ranks.setdefault(evaluation.score, place),
            rank_interval=interval,
            submission=evaluation.submission,
            overall=evaluation.overall,
            n_entries=n_entries[evaluation.submission.team_id],
        )
        for place, (evaluation, interval) in enumerate(
            zip(evaluations, _rank_intervals(evaluations, sign), strict=True), start=1
        )
    ]


def _rank_intervals(evaluations: list[Evaluation], sign: int) -> list[tuple[int, int]]:
    """A scored Evaluation never changes, so the same ones always give the same intervals."""
    if not evaluations:
        return []

    def compute() -> list[tuple[int, int]]:
        rows = Evaluation.objects.filter(pk__in=[e.pk for e in evaluations])
        draws = dict(rows.values_list("pk", "draws"))
        scores = np.array([e.score for e in evaluations])
        return rank_intervals(
            sign * scores, sign * np.array([draws[e.pk] for e in evaluations], float)
        )

    digest = hashlib.sha256(repr([(e.pk, e.score) for e in evaluations]).encode()).hexdigest()
    return cache.get_or_set(f"rank-intervals-{digest}", compute, timeout=None) or []
