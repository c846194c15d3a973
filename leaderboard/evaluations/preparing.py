"""An organiser's jobs: survey a screen, divide it into phases, and build a phase's Reference."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from django.conf import settings

from leaderboard.challenges.exposures import expected_holdings, holdings_of
from leaderboard.challenges.models import Phase, ScoringVersion, Screen
from leaderboard.challenges.phases import add_phase
from leaderboard.challenges.ranking import unsupported_ranking
from leaderboard.challenges.secrecy import guarded
from leaderboard.challenges.tables import table_path
from leaderboard.evaluations import queue, rescoring
from leaderboard.evaluations.models import Preparation, State
from scoring.errors import InputError

if TYPE_CHECKING:
    from scoring.holdout.division import Division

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
        with guarded(screen.challenge):
            _add_phase(screen, name, setup)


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
        try:
            _record_division(job, result)
        except InputError as error:
            queue.end(job, queue.held(job), State.REFUSED, problems=list(error.problems))
            return
        notes = result["division"]["notes"]
    elif job.version and job.version.reference_key:  # its Reference was lost, and is built again
        ScoringVersion.objects.filter(pk=job.version.pk).update(reference_key=result)
        queue.wake()
    elif job.version:
        _record_reference(job.version, result)
    queue.end(job, queue.held(job), State.SCORED, notes=notes)


def _record_reference(version: ScoringVersion, reference_key: str) -> None:
    version.refresh_from_db()
    version.reference_key = reference_key
    version.objections = unsupported_ranking(version.reference, version.ranking)
    try:
        with guarded(version.phase.challenge):
            version.holdings = holdings_of(version)
            version.save()
    except InputError as leak:
        version.holdings, version.objections = None, [*leak.problems, *version.objections]
        version.save()
    phase = version.phase.afresh()
    rescoring.fill(phase)
    if phase.current is None:
        rescoring.publish(phase, None)


def _record_division(job: Preparation, result: Any) -> None:
    """Make the sets screens, and the held-out ones phases: all of them, or none."""
    division, controls = result["division"], job.order["plan"]["controls"]
    screens = {
        name: Screen(challenge=job.challenge, name=f"{job.screen.name[:100]}: {name}", **described)
        for name, described in result["files"].items()
    }
    held_out = {name: screen for name, screen in screens.items() if name != "training"}
    with guarded(job.challenge):
        if training := screens.get("training"):
            training.trains, training.controls = division["sets"]["training"], controls
            training.context_col = division["context_col"]
            training.save()
            if not held_out:
                training.phases.set(job.challenge.phases.all())
        for name, screen in held_out.items():
            screen.controls = controls
            screen.save()
            _add_phase(screen, name, job.order, division, training)
    for name, screen in screens.items():
        (folder_of(job) / f"{name}.h5ad").rename(screen.path)


def _add_phase(
    screen: Screen,
    name: str,
    setup: Setup,
    division: "Division | None" = None,
    training: Screen | None = None,
) -> None:
    version = ScoringVersion(screen=screen, **setup["version"])
    if division:
        version.config = version.config | {
            "pert_col": division["pert_col"],
            "control": division["control"],
            "context_col": division["context_col"],
        }
        version.holdings = expected_holdings(
            division["sets"][name], division["context_col"], screen.controls
        )
    phase = Phase.usual(screen.challenge, setup["names"][name], final=name == "final")
    add_phase(phase, version, training)
    version.phase = phase
    rescoring.start(version, None)


def _queue(kind: str, screen: Screen, order: dict[str, Any]) -> None:
    screen.preparations.create(
        kind=kind, challenge=screen.challenge, order=order, priority=queue.PREPARING
    )
    queue.wake()
