"""Where a team's entries stand, as that team may see it."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from leaderboard.challenges.access import Place, locate
from leaderboard.evaluations import queue
from leaderboard.evaluations.models import Evaluation, State
from leaderboard.submissions.models import Charge, Submission
from leaderboard.teams.membership import team_of
from leaderboard.teams.models import Team


@dataclass(frozen=True)
class Status:
    place: Place
    evaluation: Evaluation

    @property
    def submission(self) -> Submission:
        return self.evaluation.submission

    @property
    def state(self) -> str:
        """An entry keeps its score while it is scored again."""
        return self.evaluation.state if self.evaluation.score is None else State.SCORED

    @property
    def score(self) -> float | None:
        return self.evaluation.score if self.place.sees_scores else None

    @property
    def problems(self) -> list[str]:
        return [] if self.state == State.SCORED else list(self.evaluation.problems)

    @property
    def waiting_ahead(self) -> int | None:
        return queue.ahead_of(self.evaluation) if self.state == State.QUEUED else None

    @property
    def in_flight(self) -> bool:
        return self.submission.charge == Charge.HELD


def statuses(place: Place, team: Team | None) -> QuerySet[Evaluation]:
    own = place.version.evaluations.filter(submission__team=team)
    return own.select_related("submission").order_by("-submission__created", "-submission")


def status_of(request: HttpRequest, number: int) -> tuple[Status, bool]:
    """Of an entry whose phase the sender may see; and whether it is their own team's."""
    submission = get_object_or_404(Submission.objects.select_related("phase__challenge"), pk=number)
    place = locate(request, submission.phase.challenge.slug, submission.phase.slug)
    evaluation = get_object_or_404(place.version.evaluations, submission=submission)
    evaluation.submission = submission
    return Status(place, evaluation), team_of(request.user, place.challenge) == submission.team


def own_status(request: HttpRequest, number: int, or_organiser: bool = False) -> Status:
    status, own = status_of(request, number)
    if not (own or (or_organiser and status.place.organiser)):
        raise Http404
    return status
