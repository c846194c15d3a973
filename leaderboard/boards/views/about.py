"""The pages that explain: home, and a challenge's overview, rules, glossary and resolution."""

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from leaderboard.boards.anchors import resolution_of
from leaderboard.challenges.access import locate
from leaderboard.challenges.models import Challenge
from leaderboard.submissions.models import Charge, Submission
from scoring.reference import TRICKS
from scoring.resolution import POWER


def home(request: HttpRequest) -> HttpResponse:
    shown = Challenge.visible_to(request.user).prefetch_related("phases").order_by("-created")
    entered = Q(charge=Charge.SPENT, sanction="")
    counts = Submission.objects.filter(entered).values("phase__challenge")
    counts = counts.annotate(teams=Count("team", distinct=True), entries=Count("pk"))
    by_challenge = {own["phase__challenge"]: own for own in counts}
    challenges = [(challenge, by_challenge.get(challenge.pk)) for challenge in shown]
    return render(request, "home.html", {"challenges": challenges})


def overview(request: HttpRequest, slug: str) -> HttpResponse:
    return locate(request, slug).render("boards/overview.html")


def explained(request: HttpRequest, slug: str, template: str) -> HttpResponse:
    place = locate(request, slug)
    return place.render(template) if place.chosen else redirect("overview", slug)


def resolution(request: HttpRequest, slug: str) -> HttpResponse:
    place = locate(request, slug)
    found = resolution_of(place.version)
    tricks = [(name, TRICKS[name], view) for name, view in found.tricks.items()]
    return place.render("boards/resolution.html", resolution=found, tricks=tricks, power=POWER)
