import uuid
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.db import models
from django.urls import reverse

from leaderboard.accounts.models import Team, User
from leaderboard.challenges.models import Phase


class Submission(models.Model):
    """A team's file. It never changes."""

    phase = models.ForeignKey(Phase, models.PROTECT, related_name="submissions")
    team = models.ForeignKey(Team, models.PROTECT, related_name="submissions")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="submissions")
    name = models.CharField(max_length=80)
    #: Names its files on disk, so that no text of the uploader's ever does.
    key = models.UUIDField(default=uuid.uuid4, unique=True)
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64)
    #: Its team says that its cells are not a distribution, and are not to be tested.
    mean_only = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("entry", args=[self.phase.challenge.slug, self.pk])

    @property
    def path(self) -> Path:
        return Path(settings.DATA_DIR, "uploads", f"{self.key}.h5ad")

    @property
    def summaries_folder(self) -> Path:
        return Path(settings.DATA_DIR, "summaries", str(self.key))

    def is_open_to(self, user: User | AnonymousUser) -> bool:
        """Whether the user may see it before it is scored, or if it never is."""
        return isinstance(user, User) and (user.is_staff or user.team_id == self.team_id)
