"""Who is asking: the owner of a token, or a browser that is signed in."""

from typing import Any

from django.http import HttpRequest
from ninja.security import HttpBearer, SessionAuth

from leaderboard.accounts.models import ApiToken, User


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := ApiToken.owner(token):
            request.user = user
        return user


class BrowserAuth(SessionAuth):
    """Checks CSRF only where there is a session, so that a bad token is answered as one."""

    def __call__(self, request: HttpRequest) -> Any:
        return super().__call__(request) if request.user.is_authenticated else None


SIGNED_IN = [TokenAuth(), BrowserAuth()]


def identified(request: HttpRequest) -> HttpRequest:
    """For a public route, which shows an organiser more."""
    SIGNED_IN[0](request)
    return request
