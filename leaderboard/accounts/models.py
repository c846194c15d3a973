import hashlib
import secrets

from django.contrib.auth.models import AbstractUser
from django.db import models

from leaderboard.refusals import NAME_LENGTH, tidy_name
from scoring.errors import InputError

_MOST_TOKENS = 20


class User(AbstractUser):
    #: The team that an operator put them in. They join it in whichever challenge they enter.
    roster = models.CharField(max_length=NAME_LENGTH, blank=True)
    #: Whether they may create challenges. Staff may too, and are organisers of every one.
    is_organiser = models.BooleanField(default=False)

    @property
    def may_create(self) -> bool:
        return self.is_staff or self.is_organiser


class ApiToken(models.Model):
    """Only a hash is kept: the token itself is shown once."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=NAME_LENGTH)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def issue(cls, user: User, name: str = "Command line") -> str:
        if user.tokens.count() >= _MOST_TOKENS:
            raise InputError(f"You have {_MOST_TOKENS} tokens already. Revoke one first.")
        token = f"cb_{secrets.token_urlsafe(32)}"
        cls.objects.create(user=user, name=tidy_name(name), digest=_digest(token))
        return token

    @staticmethod
    def owner(token: str) -> User | None:
        return User.objects.filter(tokens__digest=_digest(token), is_active=True).first()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
