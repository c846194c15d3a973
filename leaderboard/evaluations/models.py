from typing import Self

from django.db import models

from leaderboard.challenges.models import ScoringVersion
from leaderboard.submissions.models import Submission


class State(models.TextChoices):
    QUEUED = "queued"
    SCORING = "scoring"
    SCORED = "scored"
    #: The file is at fault.
    REFUSED = "refused"
    #: Scoring it did not finish.
    FAILED = "failed"


UNFINISHED = (State.QUEUED, State.SCORING)


class EvaluationQuerySet(models.QuerySet["Evaluation"]):
    def light(self) -> Self:
        return self.defer("overall", "parts", "draws", "per_perturbation")


class Evaluation(models.Model):
    """One scoring of one Submission under one ScoringVersion."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="evaluations")
    version = models.ForeignKey(ScoringVersion, models.CASCADE, related_name="evaluations")

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    priority = models.SmallIntegerField(default=0)
    attempts = models.PositiveSmallIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)
    progress = models.FloatField(default=0)
    created = models.DateTimeField(auto_now_add=True)
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)

    #: Why it was refused or failed.
    problems = models.JSONField(default=list)
    notes = models.JSONField(default=list)
    score = models.FloatField(null=True)
    # These hold the parts of a `scoring.entry.Result`.
    overall = models.JSONField(default=dict)
    parts = models.JSONField(default=list)
    draws = models.JSONField(default=list)
    per_perturbation = models.JSONField(default=dict)

    objects = EvaluationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["submission", "version"], name="scored_once"),
            models.CheckConstraint(
                name="only_scored_has_score",
                condition=models.Q(state=State.SCORED, score__isnull=False)
                | (~models.Q(state=State.SCORED) & models.Q(score__isnull=True)),
            ),
        ]
        indexes = [models.Index(fields=["state", "-priority", "id"], name="queue_order")]

    def __str__(self) -> str:
        return f"{self.submission}: {self.state}"

    @property
    def unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def waiting_ahead(self) -> int:
        sooner = models.Q(priority__gt=self.priority)
        sooner |= models.Q(priority=self.priority, pk__lt=self.pk)
        return Evaluation.objects.filter(sooner, state=State.QUEUED).count()
