import uuid
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Challenge, Phase
from leaderboard.refusals import NAME_LENGTH
from leaderboard.teams.models import Team
from scoring import store

#: How long an upload may go without a byte: before its first, after it, and after the deadline.
IDLE_WHEN_EMPTY = timedelta(minutes=15)
IDLE = timedelta(hours=24)
IDLE_WHEN_LATE = timedelta(hours=1)


class File(models.Model):
    name = models.CharField(max_length=NAME_LENGTH)
    #: Names it on disk, so that no text of the uploader's ever does.
    key = models.UUIDField(default=uuid.uuid4, unique=True)
    size = models.BigIntegerField()
    #: As `leaderboard.checksum` defines it.
    checksum = models.CharField(max_length=64, blank=True)
    #: Its team says that its cells are not a distribution, and are not to be tested.
    mean_only = models.BooleanField(default=False)
    #: The time of an entry: when its checksum was given, or else when its last byte came.
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class Upload(File):
    """A file on its way: a team's entry or, with no phase, an organiser's screen."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="uploads")
    phase = models.ForeignKey(Phase, models.CASCADE, null=True, related_name="uploads")
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="uploads")
    user = models.ForeignKey(User, models.CASCADE, related_name="uploads")
    #: The bytes that are safely on the disk, and the digests of the whole blocks among them.
    received = models.BigIntegerField(default=0)
    digests = models.BinaryField(default=b"")
    touched = models.DateTimeField(default=timezone.now)
    finished = models.BooleanField(default=False)
    #: The header Upload-Metadata, which tus gives back as it came.
    metadata = models.TextField(blank=True)

    def get_absolute_url(self) -> str:
        return reverse("api:upload", args=[self.key])

    @property
    def path(self) -> Path:
        return Path(settings.DATA_DIR, "uploads" if self.phase_id else "screens", str(self.key))

    @property
    def expires(self) -> datetime:
        """Only a checksum given in advance shows that late bytes were decided in time."""
        ends = [self.touched + (IDLE if self.received else IDLE_WHEN_EMPTY)]
        if self.phase and (closes := self.phase.closes) and not self.finished:
            grace = timedelta(hours=self.phase.grace_hours if self.checksum else 0)
            ends += [closes + grace, max(self.touched, closes) + IDLE_WHEN_LATE]
        return min(ends)


class Charge(models.TextChoices):
    """What an entry costs its team. Once it is spent, no rescore changes that."""

    HELD = "held"
    SPENT = "spent"
    FREE = "free"


class Sanction(models.TextChoices):
    #: Only its team and the organisers see it.
    HIDDEN = "hidden"
    #: The board names it, with the reason, and does not rank it.
    DISQUALIFIED = "disqualified"


class Submission(File):
    """A team's file. Its content never changes."""

    phase = models.ForeignKey(Phase, models.PROTECT, related_name="submissions")
    team = models.ForeignKey(Team, models.PROTECT, related_name="submissions")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="submissions")
    charge = models.CharField(max_length=5, choices=Charge, default=Charge.HELD)
    chosen = models.BooleanField(default=False)
    sanction = models.CharField(max_length=12, choices=Sanction, blank=True)
    reason = models.CharField(max_length=500, blank=True)
    #: Whether its file and its Summaries have expired.
    purged = models.BooleanField(default=False)
    #: Whether an email about it is yet to be sent.
    to_tell = models.BooleanField(default=False, db_index=True)

    def get_absolute_url(self) -> str:
        return reverse("entry", args=[self.phase.challenge.slug, self.pk])

    @property
    def path(self) -> Path:
        return Path(settings.DATA_DIR, "uploads", str(self.key))

    @property
    def summaries_folder(self) -> Path:
        return Path(settings.DATA_DIR, "summaries", str(self.key))

    def delete_files(self) -> None:
        """Delete its upload and its Summaries. The caller has marked it as purged."""
        self.path.unlink(missing_ok=True)
        store.discard(self.summaries_folder)
