from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from leaderboard.accounts.signing_in import person
from leaderboard.challenges.access import locate
from leaderboard.challenges.kits import kit_files
from leaderboard.evaluations import control
from leaderboard.refusals import action
from leaderboard.submissions import counting, intake
from leaderboard.submissions.models import Upload
from leaderboard.submissions.progress import Status, own_status, statuses
from leaderboard.submissions.quota import Allowance
from leaderboard.teams.membership import team_of


@login_required
def submit(request: HttpRequest, slug: str) -> HttpResponse:
    place = locate(request, slug, entering=True)
    if place.chosen is None:
        return redirect("overview", slug)
    team = team_of(request.user, place.challenge)
    return place.render(
        "enter/submit.html",
        team=team,
        allowance=Allowance.of(place.phase, team),
        uploads=place.phase.uploads.filter(user=request.user.pk, finished=False).defer("digests"),
        kit=kit_files(place.phase).values(),
        site=request.build_absolute_uri("/").rstrip("/"),
    )


@login_required
def mine(request: HttpRequest, slug: str) -> HttpResponse:
    place = locate(request, slug, entering=True)
    if place.chosen is None:
        return redirect("overview", slug)
    phase, team = place.phase, team_of(request.user, place.challenge)
    page = Paginator(statuses(place, team), 50).get_page(request.GET.get("page"))
    rows = [Status(place, evaluation) for evaluation in page]
    uploads = phase.uploads.filter(team=team, finished=False).defer("digests")
    # Under a blind phase, which entry is the best is itself a secret.
    known = team and (place.sees_scores or phase.counting != "best")
    counted = counting.counting_entries(phase, place.version, team) if known else []
    return place.render(
        "enter/mine.html",
        page=page,
        rows=rows,
        uploads=uploads,
        busy=bool(uploads) or any(row.in_flight for row in rows),
        allowance=Allowance.of(phase, team),
        counting=counted[0].submission if counted else None,
        may_choose=counting.may_choose(phase),
    )


@login_required
@action
def change_entry(request: HttpRequest, number: int) -> str:
    status = own_status(request, number)
    match request.POST.get("act"):
        case "cancel":
            control.withdraw(status.submission)
            return "The entry is cancelled, and has spent no quota."
        case "choose":
            counting.choose(status.submission)
            return f"{status.submission} is your team's entry."
    raise Http404


@login_required
@action
def cancel_upload(request: HttpRequest, key: UUID) -> str:
    upload = get_object_or_404(Upload, key=key, finished=False)
    if not (upload.team and upload.team == team_of(request.user, upload.challenge)):
        if not upload.challenge.is_run_by(request.user):
            raise Http404
        upload.challenge.log(person(request), f"Cancelled the upload {upload} of {upload.user}.")
    intake.abandon(upload)
    return "The upload is cancelled."
