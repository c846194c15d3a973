"""Challenges, their starter kits and their boards."""

from datetime import datetime
from typing import Any

from django.http import Http404, HttpRequest, HttpResponseBase
from ninja import Field, Router, Schema
from ninja.errors import AuthenticationError

from leaderboard.api.auth import identified
from leaderboard.api.downloads import send_file
from leaderboard.boards.entries import compared
from leaderboard.boards.schemas import ContrastOut, LeaderboardOut
from leaderboard.boards.selection import Selection
from leaderboard.boards.views.takeaways import exported
from leaderboard.challenges.access import locate
from leaderboard.challenges.kits import kit_files
from leaderboard.challenges.models import Challenge

router = Router(tags=["Challenges and boards"])


class PhaseOut(Schema):
    slug: str
    name: str
    opens: datetime | None
    closes: datetime | None
    takes_entries: bool
    blind: bool = Field(validation_alias="sealed", description="Whether its scores are hidden now")
    counting: str
    daily_quota: int | None
    total_quota: int | None


class ListedOut(Schema):
    slug: str
    title: str
    phases: list[PhaseOut]


class ChallengeOut(ListedOut):
    phase: str = Field(description="The one that the rest describes")
    preset: str
    pert_col: str
    control: str
    context_col: str | None
    cells: int | None = Field(description="The cells required per perturbation")
    perturbations: dict[str, list[str]] = Field(description="By context")
    genes: list[str]
    settings: dict[str, Any] = Field(description="Saved as a file, they do for `run --config`")


class FileOut(Schema):
    name: str
    about: str
    size: int
    etag: str = Field(description="Changes if the file does. In quotes, it is its ETag")


@router.get("challenges", response=list[ListedOut])
def challenges(request: HttpRequest) -> Any:
    """Every challenge that you can see."""
    return Challenge.visible_to(identified(request).user).prefetch_related("phases").order_by("pk")


@router.get("challenges/{slug:slug}", response=ChallengeOut)
def challenge(request: HttpRequest, slug: str, phase: str = "") -> Any:
    """What a prediction must contain. The default phase is the one that takes entries."""
    place = locate(identified(request), slug, phase, entering=True)
    version, rules = place.version, place.version.reference.rules
    metrics = {"metrics": list(map(version.label, version.metrics))}
    return {
        **vars(rules),
        "slug": slug,
        "title": place.challenge.title,
        "phases": place.schedule,
        "phase": place.phase.slug,
        "preset": version.preset_name,
        "perturbations": rules.panels,
        "genes": rules.genes.names,
        "settings": metrics | version.reference.config.deciding(),
    }


@router.get("challenges/{slug:slug}/files", response=list[FileOut])
def files(request: HttpRequest, slug: str, phase: str = "") -> Any:
    """The files of the starter kit."""
    return list(kit_files(locate(identified(request), slug, phase, entering=True).phase).values())


@router.get("challenges/{slug:slug}/files/{name}")
def download(request: HttpRequest, slug: str, name: str, phase: str = "") -> HttpResponseBase:
    """One of them. Those with cells take a token. A Range header resumes a download."""
    file = kit_files(locate(identified(request), slug, phase, entering=True).phase).get(name)
    if file is None:
        raise Http404
    if file.is_cells and not request.user.is_authenticated:
        raise AuthenticationError
    return send_file(request, file)


@router.get("challenges/{slug:slug}/leaderboard", response=LeaderboardOut)
def leaderboard(
    request: HttpRequest, slug: str, phase: str = "", scope: str = "", frozen: str = ""
) -> Any:
    """Each team's entry that counts, best first. A scope is `panel:NAME` or `subgroup:NAME`."""
    place = locate(identified(request), slug, phase)
    return exported(place, Selection(scope=scope, frozen=frozen), "json")


@router.get("challenges/{slug:slug}/compare", response=list[ContrastOut])
def compare(request: HttpRequest, slug: str, a: int, b: int) -> Any:
    """The paired differences of two entries of one phase: overall, by panel and by subgroup."""
    return compared(identified(request), slug, a, b)[2]
