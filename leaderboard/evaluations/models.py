from datetime import timedelta

from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from leaderboard.challenges.models import Challenge, ScoringVersion, Screen
from leaderboard.submissions.models import Submission


class State(models.TextChoices):
    QUEUED = "queued"
    SCORING = "scoring"
    SCORED = "scored"
    #: The file is at fault.
    REFUSED = "refused"
    #: The work did not finish.
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.SCORING)
#: A worker that has been silent for this long is taken to be gone.
SILENT = timedelta(seconds=30)


class Job(models.Model):
    """Work for a worker. `queue` says how it is claimed."""

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    priority = models.SmallIntegerField(default=0)
    attempts = models.PositiveSmallIntegerField(default=0)
    #: Drawn afresh for each attempt. Only its holder may write.
    claim = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    worker = models.CharField(max_length=200, blank=True)
    progress = models.FloatField(default=0)
    queued = models.DateTimeField(default=timezone.now)
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)
    #: Why it was refused or failed, and what was put right or passed over.
    problems = models.JSONField(default=list)
    notes = models.JSONField(default=list)

    class Meta:
        abstract = True

    @property
    def unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def kind_of_job(self) -> str:
        return type(self).__name__.lower()


class Evaluation(Job):
    """The scoring of one Submission under one ScoringVersion."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="evaluations")
    version = models.ForeignKey(ScoringVersion, models.CASCADE, related_name="evaluations")
    #: These stay while it is scored again, until a new result or a refusal replaces them.
    result = models.OneToOneField("Result", models.DO_NOTHING, null=True, related_name="+")
    score = models.FloatField(null=True)
    #: Whether to start from the upload, whatever is known of it.
    from_file = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["submission", "version"], name="scored_once"),
            models.CheckConstraint(
                name="only_a_result_has_a_score",
                condition=models.Q(result__isnull=False, score__isnull=False)
                | (models.Q(result=None, score=None) & ~models.Q(state=State.SCORED)),
            ),
        ]
        indexes = [models.Index(fields=["state", "-priority", "id"], name="queue_order")]

    def __str__(self) -> str:
        return f"{self.submission} of {self.submission.team}, {self.version}"

    @property
    def challenge(self) -> Challenge:
        return self.version.phase.challenge


class Result(models.Model):
    """It never changes, so a frozen board can point to it."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="results")
    created = models.DateTimeField(auto_now_add=True)
    device = models.CharField(max_length=120)
    findings = models.JSONField()
    #: A `scoring.measured.Measured`.
    measured = models.JSONField()

    def __str__(self) -> str:
        return f"Result {self.pk}"


class Part(models.Model):
    """A Result over one scope. They are numbered as `scoring.scopes.scope_names` lists them."""

    result = models.ForeignKey(Result, models.CASCADE, related_name="parts")
    scope = models.PositiveIntegerField()
    #: A `scoring.report.View`, and its score in each resample as little-endian float64.
    view = models.JSONField()
    draws = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["result", "scope"], name="part_of_result")]

    def __str__(self) -> str:
        return f"{self.result}, scope {self.scope}"


class Preparation(Job):
    """An organiser's job. It ends as `scored` when it is done."""

    class Kind(models.TextChoices):
        SURVEY = "survey", "Reading"
        DIVIDE = "divide", "Dividing"
        BUILD = "build", "Building the reference from"

    kind = models.CharField(max_length=6, choices=Kind)
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="preparations")
    screen = models.ForeignKey(Screen, models.CASCADE, related_name="preparations")
    version = models.ForeignKey(ScoringVersion, models.CASCADE, null=True, related_name="builds")
    order = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.screen}"


class Worker(models.Model):
    name = models.CharField(max_length=200, unique=True)
    device = models.CharField(max_length=120)
    seen = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

    @classmethod
    def present(cls) -> "models.QuerySet[Worker]":
        return cls.objects.filter(seen__gt=Now() - SILENT)
