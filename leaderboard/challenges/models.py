import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from leaderboard.accounts.models import User
from scoring.config import ENGINE_VERSION, EvalConfig
from scoring.metrics.metric import Metric
from scoring.presets import PRESETS, Preset
from scoring.ranking import Ranking
from scoring.reference import Reference, load_reference
from scoring.store import StoreError

_SOME = [MinValueValidator(1), MaxValueValidator(30_000)]


class Challenge(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    title = models.CharField(max_length=120)
    #: These are Markdown. The credit says who made its data.
    description = models.TextField(blank=True)
    rules = models.TextField(blank=True)
    credit = models.TextField(blank=True)
    organisers = models.ManyToManyField(User, related_name="organised")
    team_size = models.PositiveSmallIntegerField(default=10, validators=_SOME)
    #: How long the files of entries that do not count are kept. None is for good.
    keep_days = models.PositiveSmallIntegerField(null=True, blank=True, validators=_SOME)
    #: Until it is opened, only its organisers see it.
    is_open = models.BooleanField(default=False)
    #: Its screen is made up, and its pages say so.
    simulated = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)
    #: Drawn afresh at any change that a page can show, so that it can name what is cached.
    revision = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("board", args=[self.slug])

    @classmethod
    def visible_to(cls, user: User | AnonymousUser) -> "models.QuerySet[Challenge]":
        own = models.Q(is_open=True) | models.Q(pk__in=cls.objects.filter(organisers=user.pk or 0))
        return cls.objects.all() if user.is_staff else cls.objects.filter(own)

    def is_run_by(self, user: User | AnonymousUser) -> bool:
        return isinstance(user, User) and (user.is_staff or self.organisers.contains(user))

    @contextmanager
    def held(self) -> Iterator[None]:
        """A transaction under the challenge's lock. Teams, quotas and boards change only in one."""
        with transaction.atomic():
            Challenge.objects.select_for_update(no_key=True).values("pk").get(pk=self.pk)
            yield

    @contextmanager
    def changing(self) -> Iterator[None]:
        """The same, for a change that public pages show."""
        with self.held():
            yield
            self.revision = uuid.uuid4()
            Challenge.objects.filter(pk=self.pk).update(revision=self.revision)

    def log(self, by: User | None, text: str) -> None:
        self.acts.create(by=by.username if by else "", text=text)


class Act(models.Model):
    """A line of a challenge's audit log."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="acts")
    when = models.DateTimeField(auto_now_add=True)
    #: Empty for the server itself, and for the command line.
    by = models.CharField(max_length=150, blank=True)
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class Screen(models.Model):
    """A file of real cells. Only a training set, which was written afresh, is ever served."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="screens")
    name = models.CharField(max_length=120)
    key = models.UUIDField(default=uuid.uuid4, unique=True)
    size = models.BigIntegerField(default=0)
    checksum = models.CharField(max_length=64)
    #: A `scoring.holdout.labels.Survey`, once a worker has looked.
    survey = models.JSONField(null=True)
    #: Of a training set alone: by context, its targets.
    trains = models.JSONField(null=True)
    #: Of a training set: the column that its contexts came from.
    context_col = models.TextField(null=True)  # noqa: DJ001 (null is "unknown", and "" is "none")
    #: Of a set that was divided from a screen: the labels that were pooled as its controls.
    controls = models.JSONField(default=list)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> Path:
        return Path(settings.DATA_DIR, "screens", str(self.key))


class Counting(models.TextChoices):
    BEST = "best", "Each team's best entry"
    LATEST = "latest", "Each team's latest scored entry"
    CHOSEN = "chosen", "The entry that each team chooses, or else its latest"


class Phase(models.Model):
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="phases")
    name = models.CharField(max_length=80)
    slug = models.SlugField(max_length=80)
    opens = models.DateTimeField(null=True, blank=True)
    closes = models.DateTimeField(null=True, blank=True)
    #: How long after the deadline an upload that was begun before it may go on.
    grace_hours = models.PositiveSmallIntegerField(default=6, validators=_SOME[1:])
    daily_quota = models.PositiveSmallIntegerField(null=True, blank=True, validators=_SOME)
    total_quota = models.PositiveSmallIntegerField(null=True, blank=True, validators=_SOME)
    in_flight = models.PositiveSmallIntegerField(default=10, validators=_SOME)
    daily_failures = models.PositiveSmallIntegerField(default=50, validators=_SOME)
    counting = models.CharField(max_length=8, choices=Counting, default=Counting.BEST)
    #: It takes no entry until it has an opening date. Until it closes, no phase shares its targets.
    is_final = models.BooleanField(default=False)
    blind = models.BooleanField(default=False)
    reveal_asked = models.BooleanField(default=False)
    revealed = models.DateTimeField(null=True)
    answers_public = models.BooleanField(default=False)
    #: Whether anyone may see entries' values perturbation by perturbation.
    details_open = models.BooleanField(default=False)
    #: The training sets in its starter kit.
    training_sets = models.ManyToManyField(Screen, related_name="phases")

    #: The one version that its board shows, and the one that is being made ready to replace it.
    current = models.ForeignKey("ScoringVersion", models.SET_NULL, null=True, related_name="+")
    pending = models.ForeignKey("ScoringVersion", models.SET_NULL, null=True, related_name="+")
    publish_when_ready = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["challenge", "slug"], name="phase_slug")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"{self.challenge.get_absolute_url()}?phase={self.slug}"

    @classmethod
    def usual(cls, challenge: Challenge, name: str, final: bool = False, **more: Any) -> "Phase":
        """Make an unsaved phase with the safe defaults, for the shell and the web alike.

        Any live board can be probed, so every phase has a quota, and a final is blind.
        """
        defaults: dict[str, Any] = {"daily_quota": 5}
        if final:
            defaults = {"total_quota": 3, "blind": True, "counting": Counting.LATEST}
        return cls(challenge=challenge, name=name, is_final=final, **defaults | more)

    def clean(self) -> None:
        if self.opens and self.closes and self.closes <= self.opens:
            raise ValidationError("A phase must close after it opens.")

    @property
    def version(self) -> "ScoringVersion":
        """Of a phase that is known to be ready."""
        assert self.current
        return self.current

    @property
    def has_begun(self) -> bool:
        if self.current_id is None or self.awaits_a_date:
            return False
        return self.opens is None or self.opens <= timezone.now()

    @property
    def awaits_a_date(self) -> bool:
        return self.is_final and self.opens is None

    @property
    def has_closed(self) -> bool:
        return self.closed_by(timezone.now())

    def closed_by(self, moment: datetime) -> bool:
        return bool(self.closes and self.closes <= moment)

    @property
    def takes_entries(self) -> bool:
        return self.challenge.is_open and self.has_begun and not self.has_closed

    @property
    def sealed(self) -> bool:
        """Whether its scores are for organisers alone."""
        return self.blind and not self.revealed

    def afresh(self) -> "Phase":
        every = Phase.objects.select_related("challenge", "current", "pending")
        return every.get(pk=self.pk)


def engine_version() -> int:
    """Return the version of this program's engine. A function, so that no migration records it."""
    return ENGINE_VERSION


class LostReferenceError(StoreError):
    """The files of a version's Reference are missing or damaged."""

    def __init__(self, version: "ScoringVersion") -> None:
        super().__init__(f"The Reference of {version.phase}, {version}, is missing or damaged.")
        self.version = version


class ScoringVersion(models.Model):
    """Everything that decides a phase's scores. Once published it never changes."""

    #: The settings that only name things in the screen.
    NAMING = ("pert_col", "control", "context_col", "target_gene_map")

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    preset_name = models.CharField(max_length=40)
    #: The names of the metrics that make the overall score, and of those that are only shown.
    ranked = models.JSONField()
    shown = models.JSONField()

    # What its Reference is built from. The subgroups are a file under the data directory.
    screen = models.ForeignKey(Screen, models.RESTRICT, related_name="versions")
    config = models.JSONField()
    cells = models.PositiveIntegerField(null=True)
    subgroups = models.CharField(max_length=200, blank=True)
    engine_version = models.PositiveIntegerField(default=engine_version)
    #: Empty until that is built.
    reference_key = models.CharField(max_length=64, blank=True)
    #: Why nothing can be scored under it, if that is so.
    objections = models.JSONField(default=list)
    #: An `exposures.Holdings`. It is kept here, so that the rule outlives a lost Reference.
    holdings = models.JSONField(null=True)

    paused = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)
    published = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["phase", "number"], name="version_number")]

    def __str__(self) -> str:
        return f"version {self.number}"

    @property
    def is_usable(self) -> bool:
        return bool(self.reference_key) and not self.objections

    @property
    def built_from(self) -> tuple[object, ...]:
        return self.screen_id, self.config, self.cells, self.subgroups, self.engine_version

    @property
    def preset(self) -> Preset:
        return PRESETS[self.preset_name]

    @property
    def reference_folder(self) -> Path:
        return Path(settings.DATA_DIR, "references", self.reference_key)

    @property
    def reference(self) -> Reference:
        try:
            return _reference(self.reference_folder)
        except StoreError as error:
            raise LostReferenceError(self) from error

    @property
    def has_reference(self) -> bool:
        """Whether its Reference is built, and can be read."""
        try:
            return bool(self.reference_key and self.reference)
        except LostReferenceError:
            return False

    @property
    def engine_is_outdated(self) -> bool:
        return self.engine_version != ENGINE_VERSION

    @property
    def ranking(self) -> Ranking:
        return Ranking(self.preset_name, self.ranked, self.shown)

    @property
    def metrics(self) -> list[Metric]:
        return self.ranking.metrics

    def label(self, metric: Metric) -> str:
        return metric.area_name or metric.label(self.reference.config.dialect)

    @property
    def reference_rows(self) -> dict[str, str]:
        """Under a design, those that were fitted, and what each is."""
        fitted = next(iter(self.reference.anchors.values())).others
        return {name: about for name, about in self.preset.references.items() if name in fitted}

    @property
    def departures(self) -> dict[str, object]:
        """The settings, beyond the names of things, in which it differs from its preset."""
        usual = EvalConfig.from_preset(self.preset_name).deciding()
        return {
            path: value
            for path, value in self.config.items()
            if value != usual[path] and path not in self.NAMING
        }


class Disclosure(models.Model):
    """Something that a challenge has given away. The record outlives its screen and its phase."""

    class Kind(models.TextChoices):
        #: Anyone could download real cells of these labels.
        CELLS = "cells"
        #: A phase declared their answers public.
        ANSWERS = "answers"
        #: Anyone could enter a phase that showed scores on them.
        SCORES = "scores"

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="disclosures")
    kind = models.CharField(max_length=7, choices=Kind)
    #: What gave them away, in words; and the phase whose answers or scores they were.
    source = models.TextField()
    phase = models.ForeignKey(Phase, models.SET_NULL, null=True, related_name="+")
    #: An `exposures.Labels`.
    labels = models.JSONField()

    def __str__(self) -> str:
        return self.source


class Site(models.Model):
    """The one row that ties this database to its data directory; see `leaderboard.identity`."""

    token = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return str(self.token)


_reference = lru_cache(maxsize=16)(load_reference)
