"""Scores over time: the field's, and one team's."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from leaderboard.boards.entries import public_entries
from leaderboard.boards.forest import public
from leaderboard.boards.memo import Memo
from leaderboard.boards.table import digits
from leaderboard.challenges.access import Place, locate
from leaderboard.evaluations.models import Part
from scoring.intervals import SAME_SCORE

_MOST_DOTS = 1500
Dot = dict[str, Any]
_fields: Memo[tuple[list[Dot], list[Dot]]] = Memo(4)


def progress(request: HttpRequest, slug: str) -> HttpResponse:
    place = locate(request, slug)
    if not place.sees_scores:
        return place.render("boards/progress.html")
    every, records = _field(place)
    dots = every[:: len(every) // _MOST_DOTS + 1]
    plot = {"kind": "timeline", "title": "Progress", "dots": dots, "records": records}
    return place.render("boards/progress.html", plot=plot, rows=records, n=len(every), digits=3)


def team_progress(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    place = locate(request, slug)
    scored = public_entries(place).filter(submission__team=number)
    team = get_object_or_404(place.challenge.teams, pk__in=scored.values("submission__team"))
    parts = Part.objects.filter(result__in=scored.values("result"), scope=0)
    ends = dict(parts.values_list("result__evaluation__submission", "view__score_interval"))
    every, records = _field(place)
    dots = [own | {"interval": public(ends[own["id"]])} for own in every if own["id"] in ends]
    plot = {"kind": "timeline", "title": "Progress", "dots": dots, "records": records, "own": True}
    decimals = digits(own["interval"] for own in dots)
    return place.render("boards/progress.html", team=team, plot=plot, rows=dots, digits=decimals)


def _field(place: Place) -> tuple[list[Dot], list[Dot]]:
    """Every entry, and those that led when they came."""
    scored, sign = public_entries(place), place.version.ranking.sign

    def make() -> tuple[list[Dot], list[Dot]]:
        columns = (
            "submission",
            "submission__team__name",
            "submission__name",
            "submission__created",
        )
        every, records, best = [], [], None
        for pk, team, name, created, score in scored.values_list(*columns, "score"):
            every.append({"id": pk, "team": team, "name": name, "when": created})
            every[-1]["score"] = public(score)
            if best is None or sign * (score - best) > SAME_SCORE:
                best = score
                records.append(every[-1])
        return every, records

    return _fields.get(place.cache_key, make)
