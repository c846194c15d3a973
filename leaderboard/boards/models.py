from django.db import models

from leaderboard.challenges.models import Counting, ScoringVersion


class Snapshot(models.Model):
    """A board as it stood. It is named by what it holds, so freezing it twice gives one link."""

    key = models.CharField(max_length=16, unique=True)
    version = models.ForeignKey(ScoringVersion, models.PROTECT, related_name="snapshots")
    counting = models.CharField(max_length=8, choices=Counting)
    #: Each a `standings.Line`.
    lines = models.JSONField()
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.key

    def get_absolute_url(self) -> str:
        return f"{self.version.phase.get_absolute_url()}&frozen={self.key}"
