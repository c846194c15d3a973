"""A team's own entries."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Schema

from leaderboard.api.auth import SIGNED_IN
from leaderboard.boards.schemas import Number
from leaderboard.challenges.access import locate
from leaderboard.evaluations import control
from leaderboard.submissions import counting
from leaderboard.submissions.progress import Status, own_status, statuses
from leaderboard.submissions.quota import Allowance
from leaderboard.teams.membership import team_of

router = Router(tags=["Your entries"], auth=SIGNED_IN)


class SubmissionOut(Schema):
    id: int
    name: str
    phase: str
    url: str
    created: datetime
    checksum: str
    state: str = Field(description="queued, scoring, scored, refused, failed or cancelled")
    progress: Number
    waiting_ahead: int | None
    problems: list[str]
    notes: list[str]
    charge: str = Field(description="Its place in the quota: held, spent or free")
    score: Number | None = Field(description="Null in a blind phase too")


class AllowanceOut(Schema):
    today: int
    total: int
    in_flight: int
    failures_today: int
    resets: datetime
    refusal: str | None = Field(description="Why no entry can be begun now, if none can")


@router.get("challenges/{slug:slug}/allowance", response=AllowanceOut)
def allowance(request: HttpRequest, slug: str, phase: str = "") -> Any:
    """What your team has used of the phase's quotas."""
    place = locate(request, slug, phase, entering=True)
    return Allowance.of(place.phase, team_of(request.user, place.challenge))


@router.get("challenges/{slug:slug}/submissions", response=list[SubmissionOut])
def submissions(request: HttpRequest, slug: str, phase: str = "") -> Any:
    """Your team's entries, the latest first."""
    place = locate(request, slug, phase, entering=True)
    own = statuses(place, team_of(request.user, place.challenge))
    return [_out(Status(place, evaluation)) for evaluation in own]


@router.get("submissions/{int:number}", response=SubmissionOut)
def submission(request: HttpRequest, number: int) -> Any:
    """Where one of them stands."""
    return _out(own_status(request, number, or_organiser=True))


@router.post("submissions/{int:number}/cancel", response=SubmissionOut)
def cancel(request: HttpRequest, number: int) -> Any:
    """Cancel it before it is scored. It then spends no quota."""
    control.withdraw(own_status(request, number).submission)
    return _out(own_status(request, number))


@router.post("submissions/{int:number}/choose", response=SubmissionOut)
def choose(request: HttpRequest, number: int) -> Any:
    """Make it the one that counts, in a phase where teams choose."""
    counting.choose(own_status(request, number).submission)
    return _out(own_status(request, number))


def _out(status: Status) -> dict[str, Any]:
    own = status.submission
    return {
        **{name: getattr(own, name) for name in ("id", "name", "created", "checksum", "charge")},
        **{name: getattr(status, name) for name in ("state", "waiting_ahead", "problems", "score")},
        "phase": status.place.phase.slug,
        "url": own.get_absolute_url(),
        "progress": status.evaluation.progress,
        "notes": status.evaluation.notes,
    }
