"""An organiser's jobs: survey a screen, divide it into phases, and build a phase's Reference."""

from pathlib import Path
from typing import Any, TypedDict

from django.conf import settings

from leaderboard.challenges.fitness import objections, shared
from leaderboard.challenges.models import Phase, ScoringVersion, Screen
from leaderboard.challenges.phases import name_phase
from leaderboard.challenges.tables import table_path
from leaderboard.evaluations import queue, rescoring
from leaderboard.evaluations.models import Preparation, State
from scoring.errors import examples

Kind = Preparation.Kind


class Setup(TypedDict):
    """The phases to make of a screen."""

    #: The fields of a `scoring.holdout.plan.Plan`, or None to use the file as it is.
    plan: dict[str, Any] | None
    #: By set, the name of its phase.
    names: dict[str, str]
    #: The fields of their ScoringVersions.
    version: dict[str, Any]


def survey(screen: Screen, source: Path | None = None) -> None:
    """With a `source` on the server, that is copied in first."""
    _queue(Kind.SURVEY, screen, {"source": source and str(source)})


def set_up(screen: Screen, setup: Setup) -> None:
    if setup["plan"]:
        _queue(Kind.DIVIDE, screen, dict(setup))
    else:
        ((name, _),) = setup["names"].items()
        with screen.challenge.changing():
            _add_phase(screen, name, setup, {})


def order_of(job: Preparation) -> dict[str, Any]:
    order = {"task": job.kind, "path": str(job.screen.path), "checksum": job.screen.checksum}
    if job.kind == Kind.DIVIDE:
        tables = {name: table_path(job.order["plan"][name]) for name in ("guides", "sets")}
        return order | {"plan": job.order["plan"] | tables, "folder": str(folder_of(job))}
    if job.version:
        return order | {
            "config": job.version.config,
            "cells": job.version.cells,
            "subgroups": table_path(job.version.subgroups),
            "references": str(Path(settings.DATA_DIR, "references")),
        }
    return order | dict(job.order)


def folder_of(job: queue.AnyJob) -> Path:
    """Where an attempt leaves files, until they are recorded."""
    return Path(settings.FILE_UPLOAD_TEMP_DIR, str(job.claim))


def record(job: Preparation, result: Any) -> None:
    """The caller holds the challenge's lock, and has seen that the claim still holds."""
    notes = []
    if job.kind == Kind.SURVEY:
        Screen.objects.filter(pk=job.screen_id).update(**result)
    elif job.kind == Kind.DIVIDE:
        if problems := _given_away(job, result["division"]["sets"].get("training", {})):
            queue.end(job, queue.held(job), State.REFUSED, problems=problems)
            return
        _record_division(job, result)
        notes = result["division"]["notes"]
    elif version := job.version:
        version.reference_key, phase = result, version.phase.afresh()
        version.objections = objections(phase, version.reference, version.ranking)
        version.save()
        rescoring.fill(phase.afresh())
        if phase.current is None:  # at once, so that the next phase is checked against this one
            rescoring.publish(phase, None)
    queue.end(job, queue.held(job), State.SCORED, notes=notes)


def _given_away(job: Preparation, training: dict[str, list[str]]) -> list[str]:
    return [
        f"The training set would give away {examples(common)}, which the phase {phase} holds out."
        for phase in job.challenge.phases.exclude(current=None)
        if (common := shared(training, phase.version.reference.rules.panels))
    ]


def _record_division(job: Preparation, result: Any) -> None:
    division = result["division"]
    named = {key: division[key] for key in ("pert_col", "control", "context_col")}
    for name, described in result["files"].items():
        screen = Screen(
            challenge=job.challenge, name=f"{job.screen.name[:100]}: {name}", **described
        )
        screen.trains = division["sets"][name] if name == "training" else None
        (folder_of(job) / f"{name}.h5ad").rename(screen.path)
        screen.save()
        if name != "training":
            _add_phase(screen, name, job.order, named)


def _add_phase(screen: Screen, name: str, setup: Setup, named: dict[str, str]) -> None:
    final, fields = name == "final", setup["version"]
    limits = {"total_quota": 3} if final else {"daily_quota": 5}
    phase = Phase.usual(screen.challenge, setup["names"][name], final, **limits)
    phase.answers_public = bool(fields["config"]["design.kind"])
    name_phase(phase)
    phase.save()
    version = ScoringVersion(phase=phase, screen=screen, **fields)
    version.config = fields["config"] | named
    rescoring.start(version, None)


def _queue(kind: str, screen: Screen, order: dict[str, Any]) -> None:
    screen.preparations.create(
        kind=kind, challenge=screen.challenge, order=order, priority=queue.PREPARING
    )
    queue.wake()
