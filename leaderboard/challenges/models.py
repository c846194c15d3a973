from functools import lru_cache
from pathlib import Path

from django.conf import settings
from django.db import models
from django.shortcuts import get_object_or_404
from django.urls import reverse

from scoring.config import EvalConfig
from scoring.metrics.metric import Metric
from scoring.presets import PRESETS, Preset
from scoring.ranking import Ranking
from scoring.reference import Reference, load_reference


class Challenge(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    title = models.CharField(max_length=120)
    description = models.TextField(blank=True)
    #: Who made its data.
    credit = models.TextField(blank=True)
    #: Its screen is made up, and its pages say so.
    simulated = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("board", args=[self.slug])


class Phase(models.Model):
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="phases")
    name = models.CharField(max_length=80)
    #: The number of the one ScoringVersion that its board shows.
    current_number = models.PositiveIntegerField(default=1)

    def __str__(self) -> str:
        return f"{self.challenge}: {self.name}"

    @classmethod
    def of(cls, slug: str) -> "Phase":
        return get_object_or_404(cls.objects.select_related("challenge"), challenge__slug=slug)

    def current(self) -> "ScoringVersion":
        return self.versions.get(number=self.current_number)

    def pending(self) -> "ScoringVersion | None":
        """The version that a rescore is filling, if there is one."""
        return self.versions.filter(number__gt=self.current_number).order_by("number").last()

    def locked(self) -> "Phase":
        """This phase afresh, held until the transaction ends. Uploads and rescores take turns."""
        return Phase.objects.select_for_update().get(pk=self.pk)


class ScoringVersion(models.Model):
    """Everything that decides a phase's scores. It never changes; a rescore makes the next."""

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    preset_name = models.CharField(max_length=40)
    #: The names of the metrics that make the overall score, and of those that are only shown.
    ranked = models.JSONField()
    shown = models.JSONField()
    real_sha256 = models.CharField(max_length=64)
    reference_key = models.CharField(max_length=64)
    engine_version = models.PositiveIntegerField()
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["phase", "number"], name="version_number")]

    def __str__(self) -> str:
        return f"Scoring version {self.number}"

    @property
    def preset(self) -> Preset:
        return PRESETS[self.preset_name]

    @property
    def reference_folder(self) -> Path:
        return Path(settings.DATA_DIR, "references", self.reference_key)

    @property
    def reference(self) -> Reference:
        return _reference(self.reference_folder)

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
        naming = ("pert_col", "control", "context_col", "target_gene_map")
        own = self.reference.config.deciding().items()
        return {path: value for path, value in own if value != usual[path] and path not in naming}


_reference = lru_cache(maxsize=16)(load_reference)
