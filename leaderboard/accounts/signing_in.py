"""Where Cellboard departs from django-allauth's defaults."""

from typing import Any, cast

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.stages import EmailVerificationStage
from django.conf import settings
from django.http import HttpRequest

from leaderboard.accounts.models import User


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return settings.SIGNUP

    def get_login_stages(self) -> list[str]:
        usual, own = (f"{c.__module__}.{c.__name__}" for c in (EmailVerificationStage, VerifyIfAny))
        return [own if stage == usual else stage for stage in super().get_login_stages()]


class VerifyIfAny(EmailVerificationStage):  # type: ignore[misc]
    """An account made by an operator, or before mail was set up, has no address to verify."""

    def handle(self) -> Any:
        return super().handle() if self.login.user.email else (None, True)


def offered(_request: HttpRequest) -> dict[str, bool]:
    return {"mail_is_set_up": settings.MAIL, "signup_is_open": settings.SIGNUP}


def person(request: HttpRequest) -> User:
    """Of a request that is known to be signed in."""
    return cast(User, request.user)
