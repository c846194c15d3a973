"""The board's page. Many read it at once, so it is made once for each change of its challenge."""

import gzip
import time
from functools import partial
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.cache import patch_vary_headers
from django.utils.safestring import SafeString

from leaderboard.boards.anchors import baseline_views, scope_key, scope_label
from leaderboard.boards.curves import curves
from leaderboard.boards.exports import caption
from leaderboard.boards.memo import Memo
from leaderboard.boards.selection import MODES, Selection
from leaderboard.boards.standings import board_of
from leaderboard.boards.table import lay_out, reference_rows
from leaderboard.challenges.access import Place, locate
from leaderboard.challenges.models import Challenge
from leaderboard.submissions.models import Charge, Sanction
from scoring.report import FEWEST_FOR_EXACT, FEWEST_FOR_FIGURE, FEWEST_FOR_VERDICT

PAGE_SIZE = 50
_pages: Memo[bytes | None] = Memo(256)
_bodies: Memo[SafeString] = Memo(64)


def board(request: HttpRequest, slug: str) -> HttpResponse:
    visitor = not {"sessionid", "messages"} & request.COOKIES.keys()
    if visitor and "gzip" in request.headers.get("Accept-Encoding", ""):
        revision = Challenge.objects.filter(slug=slug).values_list("revision", flat=True).first()
        minute = time.time() // 60  # phases open and close by the clock
        key = (revision, minute, request.get_full_path())
        if packed := revision and _pages.get(key, partial(_packed, request, slug)):
            response = HttpResponse(packed, headers={"Content-Encoding": "gzip"})
            patch_vary_headers(response, ["Accept-Encoding", "Cookie"])
            return response
    return _page(request, slug)


def _packed(request: HttpRequest, slug: str) -> bytes | None:
    response = _page(request, slug)
    return gzip.compress(response.content, 6) if response.status_code == 200 else None


def _page(request: HttpRequest, slug: str) -> HttpResponse:
    place, asked = locate(request, slug), Selection.of(request)
    if place.chosen is None:
        return redirect("overview", slug)
    key = (place.cache_key, place.exported, asked)
    body = _bodies.get(key, partial(_body, place, asked))
    plotted = place.sees_scores and place.version.metrics[0].area_name
    return place.render("boards/board.html", body=body, plotted=plotted)


def _body(place: Place, asked: Selection) -> SafeString:
    """All of the page that is the same for whoever sees it."""
    board = board_of(place, asked.scope, asked.frozen)
    context: dict[str, Any] = {
        "challenge": place.challenge,
        "phase": place.phase,
        "version": board.version,
    }
    context |= {"board": board, "caption": caption(board), "query": place.query}
    if not place.sees_scores:
        return render_to_string("boards/blind.html", context | {"teams": _entrants(place)})
    rows, version = asked.rows(board), board.version
    page = Paginator(rows, len(rows) + 1 if place.exported else PAGE_SIZE).get_page(asked.page)
    table = lay_out(version, [own.view for own in page])
    # An export has a file for each view, so there one choice does not combine with another.
    base = Selection(asked.phase) if place.exported else asked

    def link(**changes: str) -> str:
        return place.challenge.get_absolute_url() + base.link(**changes)

    scopes = [own for own in baseline_views(version) if own["n"] >= FEWEST_FOR_FIGURE]
    more: dict[str, Any] = {
        "asked": asked,
        "exported": place.exported,
        "page": page,
        "table": table,
        "ranking": list(zip(page, table.rows, strict=True)),
        "references": reference_rows(version, table, board.anchors),
        "headers": [(own, link(sort=own.metric.name)) for own in table.columns],
        "unsorted": link(sort=""),
        "modes": [(label, link(show=mode), mode == asked.show) for mode, label in MODES.items()],
        "scopes": [
            (scope_label(own["kind"], own["name"]), link(scope=key), key == asked.scope)
            for own in scopes
            for key in [scope_key(own)]
        ],
        "previous": page.has_previous() and link(page=str(page.number - 1)),
        "next": page.has_next() and link(page=str(page.number + 1)),
        "approximate": board.anchors["n"] < FEWEST_FOR_EXACT,
        "no_verdicts": board.anchors["n"] < FEWEST_FOR_VERDICT,
        "curves": curves(version, [(own.line.team_name, own.view) for own in page]),
        "disqualified": place.phase.submissions.filter(sanction=Sanction.DISQUALIFIED)
        .select_related("team")
        .order_by("pk"),
    }
    return render_to_string("boards/standings.html", context | more)


def _entrants(place: Place) -> Any:
    """In alphabetical order, which says nothing."""
    entries = place.phase.submissions.filter(charge=Charge.SPENT).exclude(sanction=Sanction.HIDDEN)
    return entries.values("team__name").annotate(n=Count("pk")).order_by(Lower("team__name"))
