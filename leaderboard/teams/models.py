import secrets
from datetime import datetime, timedelta

from django.db import models
from django.urls import reverse

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Challenge
from leaderboard.refusals import NAME_LENGTH

INVITATIONS_LAST = timedelta(days=14)


class Team(models.Model):
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="teams")
    name = models.CharField(max_length=NAME_LENGTH)
    #: Set where it stands for an operator's roster, whose people join it without an invitation.
    roster = models.CharField(max_length=NAME_LENGTH, blank=True)
    #: Made up for the demo, and labelled so wherever it appears.
    simulated = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["challenge", "name"], name="team_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def has_entered(self) -> bool:
        return self.submissions.exists() or self.uploads.exists()


class Membership(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    #: The team's, repeated so that the database can hold a person to one team in it.
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="memberships")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["user", "challenge"], name="one_team_each")]

    def __str__(self) -> str:
        return str(self.user)


def _code() -> str:
    return secrets.token_urlsafe(24)


class Invitation(models.Model):
    """A link that lets one person join."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="invitations")
    code = models.CharField(max_length=40, unique=True, default=_code)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"An invitation to {self.team}"

    def get_absolute_url(self) -> str:
        return reverse("invitation", args=[self.code])

    @property
    def expires(self) -> datetime:
        return self.created + INVITATIONS_LAST
