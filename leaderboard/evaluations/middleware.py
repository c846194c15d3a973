"""Answer a request that needs a lost Reference, and have that rebuilt."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from leaderboard.challenges.models import LostReferenceError
from leaderboard.evaluations.upkeep import rebuild_reference

_MESSAGE = (
    "A file that this phase is scored with is missing or damaged, and the server is building it "
    "again. No entry or score is lost. Try again in a few minutes."
)


class LostReferenceMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, LostReferenceError):
            return None
        rebuild_reference(error.version)
        response: HttpResponse
        if request.path.startswith("/api/"):
            response = JsonResponse({"detail": _MESSAGE, "problems": [_MESSAGE]}, status=503)
        else:
            challenge = error.version.phase.challenge
            organiser = challenge.is_run_by(request.user)
            context = {"message": _MESSAGE, "challenge": challenge, "organiser": organiser}
            response = render(request, "rebuilding.html", context, status=503)
        response["Retry-After"] = 30
        return response
