"""Which of each team's entries counts."""

from collections import Counter
from typing import NamedTuple

from leaderboard.challenges.models import Counting, Phase, ScoringVersion
from leaderboard.submissions.models import Submission
from leaderboard.teams.models import Team
from scoring.errors import InputError
from scoring.intervals import SAME_SCORE


class Counted(NamedTuple):
    submission: int
    result: int
    score: float
    team: int
    #: How many scored entries the team has. Each was a look at the answers.
    n_entries: int


def counting_entries(
    phase: Phase, version: ScoringVersion, only: Team | None = None
) -> list[Counted]:
    """Only scored entries take part, so one that is refused displaces nothing."""
    scored = version.evaluations.exclude(score=None).order_by("submission__created", "submission")
    scored = scored.filter(submission__team=only) if only else scored
    columns = ("submission__team", "submission__chosen", "submission__sanction")
    sign, n_entries = version.ranking.sign, Counter[int]()
    leading: dict[int, tuple[int, int, float, bool]] = {}
    for submission, result, score, team, chosen, sanction in scored.values_list(
        "submission", "result", "score", *columns
    ):
        n_entries[team] += 1
        if sanction or score is None:
            continue
        if team in leading:
            _, _, to_beat, settled = leading[team]
            if phase.counting == Counting.BEST and sign * (score - to_beat) <= SAME_SCORE:
                continue
            if phase.counting == Counting.CHOSEN and settled:
                continue
        leading[team] = submission, result, score, chosen
    return [Counted(*own[:3], team, n_entries[team]) for team, own in leading.items()]


def ranked(scores: list[float], sign: int) -> list[tuple[int, int]]:
    """Best first, each score's position in the list and its rank. Equal scores share a rank."""
    ranks: list[tuple[int, int]] = []
    for place, at in enumerate(sorted(range(len(scores)), key=lambda at: -sign * scores[at]), 1):
        tied = ranks and abs(scores[at] - scores[ranks[-1][0]]) <= SAME_SCORE
        ranks.append((at, ranks[-1][1] if tied else place))
    return sorted(ranks, key=lambda own: own[::-1])


def may_choose(phase: Phase) -> bool:
    """A blind choice gives nothing away, so it stays open until the reveal."""
    return phase.counting == Counting.CHOSEN and (phase.sealed or not phase.has_closed)


def choose(submission: Submission) -> None:
    with submission.phase.challenge.changing():
        phase = submission.phase.afresh()
        if not may_choose(phase):
            raise InputError("Teams cannot choose their entry in this phase now.")
        scored = phase.version.evaluations.filter(submission=submission).exclude(score=None)
        if submission.sanction or not scored.exists():
            raise InputError("Only a scored entry that is on the board can be chosen.")
        phase.submissions.filter(team=submission.team).update(chosen=False)
        phase.submissions.filter(pk=submission.pk).update(chosen=True)
