"""Which challenge and phase a request is about, and whether its sender may know."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from leaderboard.challenges.models import Challenge, Phase, ScoringVersion


@dataclass(frozen=True)
class Place:
    request: HttpRequest
    challenge: Challenge
    organiser: bool
    #: All that it has. Their names and dates are public.
    schedule: list[Phase]
    #: Those whose rules and boards the sender may see, and the one that is asked for.
    phases: list[Phase]
    chosen: Phase | None

    @property
    def phase(self) -> Phase:
        if self.chosen is None:
            raise Http404
        return self.chosen

    @property
    def version(self) -> ScoringVersion:
        return self.phase.version

    @property
    def sees_scores(self) -> bool:
        return self.organiser or not self.phase.sealed

    @property
    def sees_details(self) -> bool:
        return self.organiser or (self.phase.details_open and not self.phase.sealed)

    @property
    def query(self) -> str:
        """Keeps a link within this phase."""
        return f"?phase={self.chosen.slug}" if self.chosen and len(self.schedule) > 1 else ""

    @property
    def exported(self) -> bool:
        """Whether the page is for a static export, where no form can work."""
        return hasattr(self.request, "exported")

    @property
    def cache_key(self) -> tuple[object, ...]:
        """All of it that a board's content depends on."""
        return self.challenge.revision, self.phase.pk, self.sees_scores

    def require_scores(self) -> None:
        if not self.sees_scores:
            raise Http404

    def render(self, template: str, /, **more: Any) -> HttpResponse:
        context = {"place": self, "challenge": self.challenge, "phase": self.chosen}
        context["version"] = self.chosen and self.chosen.current
        return render(self.request, template, context | more)


def locate(
    request: HttpRequest, slug: str, phase: str | None = None, entering: bool = False
) -> Place:
    """Unless a phase is named, it is the latest with scores to see, or that takes entries."""
    challenge = get_object_or_404(Challenge, slug=slug)
    organiser = challenge.is_run_by(request.user)
    if not (challenge.is_open or organiser):
        raise Http404
    schedule = list(challenge.phases.select_related("current"))
    phases = [own for own in schedule if own.has_begun or (organiser and own.current)]
    if name := phase or request.GET.get("phase"):
        fitting = [own for own in phases if own.slug == name]
        if not fitting:
            raise Http404
    else:
        begun = [own for own in phases if own.has_begun] or phases[:1]
        taking = [own for own in begun if own.takes_entries][:1] if entering else []
        fitting = taking or [own for own in begun if entering or not own.sealed] or begun
    return Place(request, challenge, organiser, schedule, phases, fitting[-1] if fitting else None)


def organised(request: HttpRequest, slug: str) -> Place:
    place = locate(request, slug)
    if not place.organiser:
        raise PermissionDenied
    return place
