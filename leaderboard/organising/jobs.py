"""The queue's page."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.db.models import Min, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone

from leaderboard.accounts.signing_in import person
from leaderboard.challenges.access import organised
from leaderboard.challenges.models import Challenge, ScoringVersion
from leaderboard.evaluations import control, queue
from leaderboard.evaluations.models import Evaluation, State, Worker
from leaderboard.evaluations.reveal import reveal_due
from leaderboard.refusals import action

_MOST_LISTED = 50
_LISTS = {
    "Running": ([State.SCORING], ["started"]),
    "Waiting": ([State.QUEUED], ["-priority", "pk"]),
    "Failed or cancelled": ([State.FAILED, State.CANCELLED], ["-finished"]),
}


@login_required
def jobs(request: HttpRequest, slug: str) -> HttpResponse:
    place = organised(request, slug)
    kinds, lists = _jobs(place.challenge).values(), []
    for title, (states, order) in _LISTS.items():
        found = [own.filter(state__in=states).order_by(*order) for own in kinds]
        listed = [job for own in found for job in own[:_MOST_LISTED]]
        lists.append((title, sum(own.count() for own in found), listed))
    firsts = (own.filter(state=State.QUEUED).aggregate(at=Min("queued"))["at"] for own in kinds)
    oldest = min(filter(None, firsts), default=None)
    phases = place.challenge.phases.select_related("current", "pending")
    return place.render(
        "organise/queue.html",
        lists=lists,
        age=oldest and (timezone.now() - oldest).total_seconds(),
        workers=Worker.present().order_by("name"),
        versions=[
            (phase, own) for phase in phases for own in (phase.current, phase.pending) if own
        ],
    )


@login_required
@action
def change_job(request: HttpRequest, slug: str, kind: str, number: int) -> str:
    challenge, act = organised(request, slug).challenge, request.POST.get("act", "")
    if kind == "version":
        return _pause(request, challenge, number, act == "pause")
    if kind not in _jobs(challenge):
        raise Http404
    job = get_object_or_404(_jobs(challenge)[kind], pk=number)
    match act:
        case "retry":
            control.retry(job)
        case "cancel":
            control.cancel(job)
        case "first" | "last":
            control.prioritise(job, queue.URGENT if act == "first" else queue.LAST)
        case _:
            raise Http404
    done = {"retry": "Retried", "cancel": "Cancelled"}.get(act, f"Put {act} in the queue")
    challenge.log(person(request), f"{done}: {job}.")
    reveal_due()
    return f"{done}: {job}."


def _pause(request: HttpRequest, challenge: Challenge, number: int, paused: bool) -> str:
    version = get_object_or_404(ScoringVersion, phase__challenge=challenge, pk=number)
    ScoringVersion.objects.filter(pk=number).update(paused=paused)
    queue.wake()
    said = f"{'Paused' if paused else 'Resumed'} the scoring of {version.phase}, {version}."
    challenge.log(person(request), said)
    return said


def _jobs(challenge: Challenge) -> dict[str, QuerySet[Any]]:
    """Not those of versions that are past."""
    ids = [pk for pair in challenge.phases.values_list("current", "pending") for pk in pair if pk]
    evaluations = Evaluation.objects.filter(version__in=ids)
    return {
        "preparation": challenge.preparations.select_related("screen"),
        "evaluation": evaluations.select_related("submission__team", "version"),
    }
