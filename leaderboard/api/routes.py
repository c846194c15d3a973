"""The API's routers, and the shape of its refusals."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, ValidationError

from leaderboard.api import challenges, entries, people, tus
from leaderboard.api.manual import operations, schemas
from leaderboard.refusals import RefusalError
from leaderboard.submissions.transfers import turn_of
from scoring.errors import InputError

api = NinjaAPI(title="Cellboard", version="1", docs_url=None, urls_namespace="api")


def _in_turn(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    def taking_turns(request: HttpRequest, **arguments: Any) -> HttpResponse:
        with ExitStack() as held:
            try:
                held.enter_context(turn_of(request))
            except RefusalError as error:
                return _refusal(error.status, *error.problems)
            return view(request, **arguments)

    return taking_turns


tus.router.add_decorator(_in_turn, mode="view")
for module in (challenges, tus, entries, people):
    api.add_router("", module.router)


def manual(request: HttpRequest) -> HttpResponse:
    schema = api.get_openapi_schema()
    return render(request, "api.html", {"groups": operations(schema), "schemas": schemas(schema)})


def _refusal(status: int, *problems: str) -> HttpResponse:
    headers = {"Tus-Resumable": tus.VERSION} | ({"Retry-After": "2"} if status == 503 else {})
    headers |= {"Tus-Version": tus.VERSION} if status == 412 else {}
    body = {"detail": " ".join(problems), "problems": problems}
    return JsonResponse(body, status=status, headers=headers)


def _invalid(error: ValidationError) -> HttpResponse:
    return _refusal(400, *(f"{own['loc'][-1]}: {own['msg']}." for own in error.errors))


_REFUSALS = {
    InputError: lambda error: _refusal(getattr(error, "status", 400), *error.problems),
    ValidationError: _invalid,
    AuthenticationError: lambda _: _refusal(401, "Sign in, or give a valid API token."),
    PermissionDenied: lambda _: _refusal(403, "Only organisers can do that."),
    Http404: lambda _: _refusal(404, "There is no such thing, or it is not open to you."),
}
for kind, answer in _REFUSALS.items():
    api.add_exception_handler(kind, lambda _request, error, answer=answer: answer(error))  # type: ignore[misc]
