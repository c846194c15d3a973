from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from leaderboard.challenges.models import Phase
from leaderboard.evaluations import rescoring


@require_POST
def rescore(request: HttpRequest, slug: str) -> HttpResponse:
    phase = _for_staff(request, slug)
    version = rescoring.start(phase)
    messages.success(
        request,
        f"Rescoring as version {version.number}. The board changes when every entry is done.",
    )
    return redirect(phase.challenge)


@require_POST
def publish(request: HttpRequest, slug: str) -> HttpResponse:
    phase = _for_staff(request, slug)
    if not rescoring.publish(phase, accept_losses=True):
        messages.error(request, "There is no finished rescore to publish.")
    return redirect(phase.challenge)


def _for_staff(request: HttpRequest, slug: str) -> Phase:
    if not request.user.is_staff:
        raise PermissionDenied
    return Phase.of(slug)
