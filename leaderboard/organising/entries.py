"""Teams and their entries: hiding, disqualifying, scoring again, and taking someone out."""

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Count, F, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from leaderboard.accounts.signing_in import person
from leaderboard.challenges.access import organised
from leaderboard.evaluations import control
from leaderboard.evaluations.models import Evaluation
from leaderboard.organising.phase import queued_again
from leaderboard.refusals import action
from leaderboard.submissions.models import Sanction, Submission
from leaderboard.teams import membership
from scoring.errors import InputError


@login_required
def entries(request: HttpRequest, slug: str) -> HttpResponse:
    place, words = organised(request, slug), request.GET.get("q", "")
    shown = Evaluation.objects.filter(
        Q(submission__name__icontains=words) | Q(submission__team__name__icontains=words),
        version__phase__challenge=place.challenge,
        version__phase__current=F("version"),
    )
    shown = shown.select_related("submission__team", "submission__phase").order_by("-submission")
    page = Paginator(shown, 50).get_page(request.GET.get("page"))
    return place.render("organise/entries.html", page=page)


@login_required
def teams(request: HttpRequest, slug: str) -> HttpResponse:
    place = organised(request, slug)
    found = place.challenge.teams.filter(name__icontains=request.GET.get("q", ""))
    found = found.annotate(n_entries=Count("submissions")).prefetch_related("memberships__user")
    page = Paginator(found.order_by("name"), 50).get_page(request.GET.get("page"))
    return place.render("organise/teams.html", page=page)


@login_required
@action
def judge_entry(request: HttpRequest, slug: str, number: int) -> str:
    challenge, act = organised(request, slug).challenge, request.POST.get("act", "")
    own = Submission.objects.filter(phase__challenge=challenge, pk=number)
    entry = get_object_or_404(own)
    named = f"entry {number}, {entry.name!r} of {entry.team}"
    if act == "again":
        challenge.log(person(request), f"Had {named} scored again.")
        return queued_again(*control.score_again(entry.phase, own))
    if act not in ("restore", *Sanction.values):
        raise Http404
    reason = " ".join(request.POST.get("reason", "").replace("\0", "").split())[:500]
    if act != "restore" and not reason:
        raise InputError("Give a reason. The team sees it.")
    verb = {"restore": "Restored", "hidden": "Hid", "disqualified": "Disqualified"}[act]
    with challenge.changing():
        own.update(sanction="" if act == "restore" else act, reason=reason)
        challenge.log(person(request), f"{verb} {named}. {reason}".strip())
    return f"{verb} {named}."


@login_required
@action
def judge_team(request: HttpRequest, slug: str, number: int) -> str:
    place = organised(request, slug)
    team = get_object_or_404(place.challenge.teams, pk=number)
    match request.POST.get("act"):
        case "again":
            done = [control.score_again(phase, team.submissions.all()) for phase in place.phases]
            place.challenge.log(person(request), f"Had the entries of {team} scored again.")
            return queued_again(sum(n for n, _ in done), [why for _, whys in done for why in whys])
        case "remove":
            member = get_object_or_404(team.memberships, user__username=request.POST.get("user"))
            membership.remove(member)
            place.challenge.log(person(request), f"Took {member} out of {team}.")
            return f"{member} is no longer in {team}."
    raise Http404
