"""Saying no to a request, in words for the person who made it."""

import unicodedata
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from scoring.errors import InputError

NAME_LENGTH = 80


class RefusalError(InputError):
    """With the HTTP status that the API gives it."""

    def __init__(self, status: int, *problems: str) -> None:
        super().__init__(*problems)
        self.status = status


def tidy_name(name: str) -> str:
    """One line of printable text, as teams, entries and tokens are named."""
    tidied = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(tidied) <= NAME_LENGTH:
        raise InputError(f"A name takes from 1 to {NAME_LENGTH} characters.")
    if not tidied.replace("\N{ZERO WIDTH JOINER}", "").isprintable():
        raise InputError("A name cannot hold control characters.")
    return tidied


def action(view: Callable[..., str | HttpResponse]) -> Callable[..., HttpResponse]:
    """A button's view. What it returns, or its refusal, is said on the page it was pressed on."""

    @require_POST
    @wraps(view)
    def pressed(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            outcome = view(request, **arguments)
            if isinstance(outcome, HttpResponse):
                return outcome
            messages.success(request, outcome)
        except InputError as error:
            messages.error(request, " ".join(error.problems))
        back = request.headers.get("Referer", "/")
        return redirect(back if url_has_allowed_host_and_scheme(back, request.get_host()) else "/")

    return pressed
