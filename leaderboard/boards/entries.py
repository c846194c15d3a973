"""Entries as someone who is not in their team may see them."""

from django.db.models import QuerySet
from django.http import Http404, HttpRequest

from leaderboard.challenges.access import Place
from leaderboard.evaluations.models import Evaluation, Result
from leaderboard.submissions.models import Sanction
from leaderboard.submissions.progress import Status, status_of
from scoring.contrast import Contrast, contrast
from scoring.measured import as_values
from scoring.report import View


def visible_status(request: HttpRequest, slug: str, number: int) -> tuple[Status, bool]:
    """And whether it is the sender's own team's. Others see only what is on a public board."""
    status, own = status_of(request, number)
    shown = status.score is not None and status.submission.sanction != Sanction.HIDDEN
    if status.place.challenge.slug != slug or not (shown or own or status.place.organiser):
        raise Http404
    return status, own


def visible_result(request: HttpRequest, slug: str, number: int) -> tuple[Status, Result]:
    status, _ = visible_status(request, slug, number)
    if status.score is None or status.evaluation.result is None:
        raise Http404
    return status, status.evaluation.result


def views_of(result: Result) -> list[View]:
    return list(result.parts.order_by("scope").values_list("view", flat=True))


def public_entries(place: Place) -> QuerySet[Evaluation]:
    """Every scored entry in good standing, in order of time."""
    place.require_scores()
    scored = place.version.evaluations.exclude(score=None).filter(submission__sanction="")
    return scored.order_by("submission__created", "submission")


def compared(
    request: HttpRequest, slug: str, a: int, b: int
) -> tuple[Status, Status, list[Contrast]]:
    (first, ours), (second, theirs) = (visible_result(request, slug, number) for number in (a, b))
    version = first.place.version
    if version != second.place.version:
        raise Http404
    values = as_values(ours.measured), as_values(theirs.measured)
    views = views_of(ours), views_of(theirs)
    return first, second, contrast(version.reference, version.ranking, values, views)
