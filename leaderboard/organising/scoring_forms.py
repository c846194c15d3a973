"""The forms that decide scores: setting a screen up, and rescoring a phase."""

from dataclasses import asdict
from typing import Any

import yaml
from django import forms
from django.core.files.uploadedfile import UploadedFile

from leaderboard.challenges.models import Phase, ScoringVersion
from leaderboard.challenges.ranking import choose, usual
from leaderboard.challenges.tables import keep_table
from leaderboard.evaluations import rescoring
from leaderboard.evaluations.preparing import Setup
from scoring.config import EvalConfig, parse_yaml
from scoring.errors import InputError
from scoring.holdout.labels import Survey, looks_like_control
from scoring.holdout.plan import SETS, Plan
from scoring.metrics.catalog import available
from scoring.presets import PRESETS
from scoring.ranking import Ranking

_USUAL_COLUMNS = ("target_gene", "perturbation", "condition", "target", "gene")
_WAYS = {
    "divide": "Divide it by target gene into training, validation and final sets",
    "validation": "Use all of it as one public phase",
    "final": "Use all of it as a blind final",
}


def _whole(help_text: str = "", least: int = 1, **more: Any) -> forms.IntegerField:
    more.setdefault("required", "initial" in more)
    return forms.IntegerField(min_value=least, max_value=10**6, help_text=help_text, **more)


def _table(label: str, help_text: str) -> forms.FileField:
    return forms.FileField(label=label, required=False, help_text=help_text)


def _kept(file: "UploadedFile[Any] | None", name: str) -> str | None:
    return keep_table(file.read(), name) if file else None


class ScoringForm(forms.Form):
    ranked = forms.MultipleChoiceField(label="Ranked metrics", widget=forms.CheckboxSelectMultiple)
    shown = forms.MultipleChoiceField(
        label="Metrics that are only shown", widget=forms.CheckboxSelectMultiple, required=False
    )
    cells = _whole("Empty: the median of the real ones.", label="Cells required per perturbation")
    subgroups = _table("Subgroups", "A table of perturbation and subgroup. Default: by strength.")
    settings = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="Departures from the preset, as YAML, such as de.p_adj_threshold: 0.1",
    )

    def __init__(self, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, label_suffix="")

    def offer(self, ranking: Ranking, dialect: str) -> None:
        """What ranks now comes first."""
        every = list(dict.fromkeys([*ranking.metrics, *available(dialect)]))
        self.set_choices("ranked", {own.name: own.title for own in every if own.scale})
        self.set_choices("shown", {own.name: own.title for own in every})
        shown = [name for name in ranking.shown if name not in ranking.ranked]
        self.initial.update(ranked=ranking.ranked, shown=shown)

    def set_choices(self, name: str, choices: dict[str, str]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = list(choices.items())

    def scoring(self, preset: str, names: dict[str, Any]) -> dict[str, Any]:
        """The fields of a ScoringVersion. `names` are the settings that name things in the file."""
        data = self.cleaned_data
        departures = parse_yaml(data["settings"], "The text of the settings") or {}
        if not isinstance(departures, dict):
            raise InputError("Write settings as lines such as `de.p_adj_threshold: 0.1`.")
        config = EvalConfig.from_preset(preset).changed(names).changed(departures)
        ranking = choose(usual(preset, config), config.dialect, data["ranked"], data["shown"])
        fields: dict[str, Any] = {
            "preset_name": preset,
            "ranked": ranking.ranked,
            "shown": ranking.shown,
        }
        fields |= {"config": config.deciding(), "cells": data["cells"]}
        table = _kept(data.get("subgroups"), "subgroups.csv")
        return fields | ({"subgroups": table} if table else {})


class ChoiceForm(forms.Form):
    """These two decide what the rest of a set-up can offer."""

    preset = forms.ChoiceField(choices={name: own.title for name, own in PRESETS.items()}.items())
    pert_col = forms.ChoiceField(label="Column of perturbation labels")

    def __init__(self, survey: Survey, given: dict[str, str]) -> None:
        columns = survey["columns"]
        preset = PRESETS.get(given.get("preset", ""), PRESETS["vcc2026"])
        usual_names = (preset.settings.get("pert_col", ""), *_USUAL_COLUMNS)
        guess = next((name for name in usual_names if name in columns), None)
        guess = guess or max(
            columns, key=lambda n: any(map(looks_like_control, columns[n]["labels"]))
        )
        super().__init__({"preset": "vcc2026", "pert_col": guess} | given, label_suffix="")
        self.fields["pert_col"] = forms.ChoiceField(
            label=self.fields["pert_col"].label, choices=_columns(survey).items()
        )


def _columns(survey: Survey) -> dict[str, str]:
    return {
        name: f"{name}: {own['distinct']:,} labels, such as {', '.join(list(own['labels'])[:3])}"[
            :90
        ]
        for name, own in survey["columns"].items()
    }


class SetupForm(ScoringForm):
    controls = forms.MultipleChoiceField(
        label="Control labels", widget=forms.CheckboxSelectMultiple, required=False
    )
    more_controls = forms.CharField(
        label="Other control labels", required=False, help_text="Comma-separated."
    )
    context_col = forms.ChoiceField(label="Column of contexts", required=False)
    layer = forms.ChoiceField(label="Raw counts are in", required=False)
    guides = _table("Guides", "If the labels are guides: a table of guide and gene.")
    way = forms.ChoiceField(
        label="Phases", choices=_WAYS.items(), widget=forms.RadioSelect, initial="divide"
    )
    training = _whole(least=0, label="Training share", initial=50)
    validation = _whole(least=0, label="Validation share", initial=20)
    final = _whole(least=0, label="Final share", initial=30)
    sets = _table("Sets", "In place of the shares: a table of gene and set.")
    seed = _whole(least=0, initial=0)
    min_cells = _whole("A target with fewer is dropped.", label="Fewest cells", initial=20)
    downsample = _whole("Gives each held-out target this many cells.", label="Downsample to")

    def __init__(self, survey: Survey, preset: str, pert_col: str, *data: Any) -> None:
        super().__init__(*data)
        self._preset, self._pert_col = preset, pert_col
        config, labels = EvalConfig.from_preset(preset), survey["columns"][pert_col]["labels"]
        self.designed = bool(config.design.kind)
        self.offer(usual(preset, config), config.dialect)
        self.set_choices("controls", {name: f"{name} ({n:,})" for name, n in labels.items()})
        others = {name: own for name, own in _columns(survey).items() if name != pert_col}
        self.set_choices("context_col", {"": "None: one context"} | others)
        self.set_choices("layer", {"": "X"} | {own: f"the layer {own}" for own in survey["layers"]})
        self.initial["controls"] = [label for label in labels if looks_like_control(label)]
        self.initial["context_col"] = "context" * ("context" in others)
        if self.designed:  # it brings its own split and subgroups
            kept = ("controls", "more_controls", "ranked", "shown", "cells", "settings")
            self.fields = {name: self.fields[name] for name in kept}

    def setup(self) -> Setup:
        data = self.cleaned_data
        more = [label.strip() for label in data["more_controls"].split(",") if label.strip()]
        if not (controls := [*data["controls"], *more]) or (self.designed and len(controls) > 1):
            raise InputError(f"Choose {'one' if self.designed else 'at least one'} control label.")
        version = self.scoring(self._preset, {"pert_col": self._pert_col, "control": controls[0]})
        if self.designed:
            return Setup(plan=None, names={"validation": "Main"}, version=version)
        dividing = data["way"] == "divide"
        training, validation, final = (data[n] if dividing else n == data["way"] for n in SETS)
        plan = Plan(
            self._pert_col,
            controls,
            context_col=data["context_col"],
            layer=data["layer"] or None,
            guides=_kept(data["guides"], "guides.csv"),
            shares=(float(training), float(validation), float(final)),
            sets=_kept(data["sets"], "sets.csv") if dividing else None,
            **{name: data[name] for name in ("seed", "min_cells", "downsample")},
        )
        names = {"validation": "Validation" if dividing else "Main", "final": "Final"}
        return Setup(plan=asdict(plan), names=names, version=version)


class RescoreForm(ScoringForm):
    def __init__(self, phase: Phase, *data: Any) -> None:
        super().__init__(*data)
        self._phase, self._latest = phase, phase.pending or phase.version
        screens = phase.challenge.screens.filter(trains__isnull=True)
        self.fields["screen"] = forms.ModelChoiceField(
            screens, label="Ground truth", empty_label=None
        )
        latest = self._latest
        self.offer(latest.ranking, EvalConfig.from_dict(latest.config).dialect)
        settings = yaml.safe_dump(latest.departures) if latest.departures else ""
        self.initial.update(screen=latest.screen_id, cells=latest.cells, settings=settings)
        if latest.subgroups:
            self.fields["subgroups"].help_text = "A table to replace the one that it has."
        if latest.config["design.kind"]:
            del self.fields["subgroups"]

    def version(self) -> ScoringVersion:
        latest = self._latest
        changes = self.scoring(
            latest.preset_name, {name: latest.config[name] for name in latest.NAMING}
        )
        return rescoring.draft(self._phase, screen=self.cleaned_data["screen"], **changes)
