"""Keep each phase fit to score: rebuild a lost Reference, and follow an upgrade of the engine."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from leaderboard.challenges.models import Phase, ScoringVersion
from leaderboard.evaluations import queue, rescoring
from leaderboard.evaluations.models import UNFINISHED, State
from scoring.config import ENGINE_VERSION

#: How long after a rebuild has failed the next may begin. Any visitor can set one off.
_PAUSE = timedelta(minutes=10)


def rebuild_reference(version: ScoringVersion) -> None:
    """Have a worker build a lost Reference again from its screen, unless one is at it."""
    with version.phase.challenge.held():
        phase = version.phase.afresh()
        if version.engine_is_outdated:  # this engine would build another one
            if version == phase.current:
                _begin_new_version(phase)
            return
        failed_lately = Q(finished__gt=timezone.now() - _PAUSE) & ~Q(state=State.SCORED)
        if not version.builds.filter(Q(state__in=UNFINISHED) | failed_lately).exists():
            phase.challenge.log(None, f"Began to rebuild the lost reference of {phase}, {version}.")
            queue.build(version, queue.URGENT)


def follow_engine() -> None:
    """Rescore the phases of an earlier engine that have, or may get, entries to score.

    A phase that is over keeps its board, and the engine that scored it.
    """
    outdated = Q(current__engine_version__lt=ENGINE_VERSION, pending=None)
    for found in Phase.objects.filter(outdated | Q(pending__engine_version__lt=ENGINE_VERSION)):
        with found.challenge.held():
            phase = found.afresh()
            version = phase.pending or phase.version
            unfinished = version.evaluations.filter(state__in=UNFINISHED)
            if not phase.has_closed or not version.reference_key or unfinished.exists():
                _begin_new_version(phase)


def _begin_new_version(phase: Phase) -> None:
    """An organiser's own draft goes on under the new engine, and still waits to be published."""
    if (phase.pending or phase.version).engine_version < ENGINE_VERSION:
        phase.challenge.log(None, f"The engine has changed, so {phase} is scored again.")
        publish = phase.pending is None or phase.publish_when_ready
        rescoring.start(rescoring.draft(phase), None, publish=publish)
