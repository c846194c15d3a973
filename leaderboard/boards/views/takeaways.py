"""What people take from a board: files, badges and frozen links."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from leaderboard.boards.exports import FORMATS, caption
from leaderboard.boards.memo import Memo
from leaderboard.boards.selection import Selection
from leaderboard.boards.standings import board_of, freeze
from leaderboard.boards.templatetags.figures import number
from leaderboard.challenges.access import Place, locate
from leaderboard.refusals import action
from leaderboard.teams.membership import team_of

_files: Memo[bytes] = Memo(12)


def exported(place: Place, asked: Selection, ending: str) -> HttpResponse:
    _, media_type, write = FORMATS[ending]

    def make() -> bytes:
        board = board_of(place, asked.scope, asked.frozen)
        return write(board, asked.rows(board))

    key = (place.cache_key, asked, ending)
    return HttpResponse(_files.get(key, make), media_type)


def download(request: HttpRequest, slug: str, ending: str) -> HttpResponse:
    place = locate(request, slug)
    place.require_scores()
    if ending not in FORMATS:
        raise Http404
    response = exported(place, Selection.of(request), ending)
    name = f"{slug}-{place.phase.slug}.{ending}"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


def share(request: HttpRequest, slug: str) -> HttpResponse:
    place, asked = locate(request, slug), Selection.of(request)
    place.require_scores()
    board, team = board_of(place, asked.scope, asked.frozen), team_of(request.user, place.challenge)
    badge = f"{reverse('badge', args=[slug])}?phase={place.phase.slug}"
    badges = {"The best score": badge}
    if number := request.GET.get("team", str(team.pk) if team else ""):
        names = {str(own.line.team): own.line.team_name for own in board_of(place).standings}
        badges |= {names[number]: f"{badge}&team={number}"} if number in names else {}
    return place.render(
        "boards/share.html",
        board=board,
        caption=caption(board),
        asked=asked,
        formats={ending: own[0] for ending, own in FORMATS.items()},
        badges=badges,
        site=request.build_absolute_uri("/").rstrip("/"),
    )


@action
def freeze_board(request: HttpRequest, slug: str) -> HttpResponse:
    phase = locate(request, slug).phase
    return redirect(f"{reverse('share', args=[slug])}?phase={phase.slug}&frozen={freeze(phase)}")


def badge(request: HttpRequest, slug: str) -> HttpResponse:
    """A README shows it to anyone, so even an organiser gets nothing of a blind phase."""
    place, team = locate(request, slug), request.GET.get("team")
    standings = [] if place.phase.sealed else board_of(place).standings
    own = next((row for row in standings if team in (None, str(row.line.team))), None)
    words = "blind" if place.phase.sealed else "no entry"
    if own and team:
        words = f"{own.line.team_name}: rank {own.rank_with_range} of {len(standings)}"
    elif own:
        words = f"best score {number(own.view['score'], 2)}"
    words += ", answers public: scores can be copied" * place.phase.answers_public
    title = place.challenge.title + f", {place.phase}" * (len(place.schedule) > 1)
    left, right = (round(6.2 * len(text)) + 14 for text in (title, words))
    context = {"title": title, "words": words, "left": left, "right": right}
    return render(request, "boards/badge.svg", context, "image/svg+xml")
