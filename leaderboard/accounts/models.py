import hashlib
import secrets

from django.contrib.auth.models import AbstractUser
from django.db import models


class Team(models.Model):
    name = models.CharField(max_length=80, unique=True)
    #: Made up for the demo, and labelled so wherever it appears.
    simulated = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class User(AbstractUser):
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="members")


class ApiToken(models.Model):
    """Only a hash is kept: the token itself is shown once."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Token of {self.user}"

    @classmethod
    def issue(cls, user: User) -> str:
        token = f"cb_{secrets.token_urlsafe(32)}"
        cls.objects.create(user=user, digest=_digest(token))
        return token

    @staticmethod
    def owner(token: str) -> User | None:
        return User.objects.filter(tokens__digest=_digest(token), is_active=True).first()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
