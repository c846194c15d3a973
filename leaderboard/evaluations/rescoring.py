"""Score every entry under another ScoringVersion, and switch the board to it in one step."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.challenges.models import Phase, ScoringVersion
from leaderboard.challenges.ranking import unsupported_ranking
from leaderboard.challenges.secrecy import guarded
from leaderboard.evaluations import queue
from leaderboard.evaluations.models import UNFINISHED, Evaluation, State
from leaderboard.submissions.models import Charge, Submission
from leaderboard.submissions.quota import take_place
from scoring.errors import InputError

_INHERITED = ("preset_name", "ranked", "shown", "screen", "config", "cells", "subgroups")


@dataclass(frozen=True)
class Rescore:
    version: ScoringVersion
    total: int
    done: int
    #: Whether every entry on the board has been through it. Newer ones may still be on their way.
    ready: bool
    #: Entries that the board scores now, but that this version could not.
    losses: list[Evaluation]


def draft(phase: Phase, **changes: Any) -> ScoringVersion:
    """The next version, unsaved. It keeps any Reference of the phase that can serve it."""
    latest = phase.pending or phase.version
    version = ScoringVersion(phase=phase, **{n: getattr(latest, n) for n in _INHERITED} | changes)
    twins = (own for own in phase.versions.all() if own.built_from == version.built_from)
    for twin in twins:
        if twin.has_reference and twin.reference.has_points_for(version.metrics):
            version.reference_key = twin.reference_key
    return version


def cannot_redo(phase: Phase, version: ScoringVersion) -> list[Submission]:
    """The scored entries whose files have expired, unless the values it needs were kept."""
    needed = {name for metric in version.metrics for name in metric.inputs}
    lost = []
    for evaluation in _scored(phase).filter(submission__purged=True).select_related("submission"):
        same = Evaluation.objects.filter(
            submission=evaluation.submission, version__reference_key=version.reference_key
        )
        latest = same.exclude(result=None).select_related("version").order_by("result").last()
        kept = latest.version.metrics if latest else []
        if not needed <= {name for metric in kept for name in metric.inputs}:
            lost.append(evaluation.submission)
    return lost


def start(version: ScoringVersion, by: User | None, publish: bool = False) -> None:
    """Make it the phase's pending version, in place of any other."""
    if version.reference_key and version.pk is None:
        version.objections = unsupported_ranking(version.reference, version.ranking)
    with guarded(version.phase.challenge):
        phase = version.phase.afresh()
        if version.pk is None:
            version.number = phase.versions.aggregate(last=Max("number", default=0))["last"] + 1
            version.save()
        _drop_pending(phase)
        phase.pending = version
        phase.publish_when_ready = publish or not phase.submissions.exists()
        phase.save()
        act = "a rollback to" if version.published else "to prepare"
        phase.challenge.log(by, f"Began {act} {version} of {phase}.")
        if version.reference_key:
            fill(phase)
        else:
            queue.build(version, queue.PREPARING)
    publish_due()


def roll_back(phase: Phase, number: int, by: User | None) -> None:
    """The board switches once the entries that arrived since have been scored under it too."""
    earlier = phase.versions.exclude(published=None).filter(number=number).first()
    if earlier is None or earlier.pk in (phase.current_id, phase.pending_id):
        raise InputError("A board can go back only to another version that it has shown.")
    lacking = phase.submissions.exclude(evaluations__version=earlier)
    if earlier.engine_is_outdated and (lacking.exists() or not phase.has_closed):
        raise InputError(
            f"Another release of the engine scored {earlier}, so it can score no newer entry. "
            "Start a rescore with its settings instead."
        )
    start(earlier, by, publish=True)


def fill(phase: Phase) -> None:
    """Queue, behind live uploads, each entry that the pending version lacks."""
    version = phase.pending
    if version is None or not version.is_usable or phase.current is None:
        return
    lacking = phase.version.evaluations.exclude(submission__evaluations__version=version)
    same = version.reference_key == phase.version.reference_key
    fresh, carried = [], []
    for own in lacking.select_related("submission").order_by("submission"):
        # Against the same Reference, a file that could not be read still cannot.
        unread = same and not any(own.submission.summaries_folder.glob("[!.]*"))
        over = own.submission.purged or own.state == State.CANCELLED or unread
        if own.score is None and not own.unfinished and over:
            ended = {"state": own.state, "problems": own.problems, "finished": own.finished}
            carried.append(Evaluation(submission=own.submission, version=version, **ended))
        else:
            fresh.append(own.submission)
    Evaluation.objects.bulk_create(carried, batch_size=500)
    queue.enqueue(fresh, version, queue.BULK)


def under_way(phase: Phase) -> Rescore | None:
    if (version := phase.pending) is None:
        return None
    every, on_board = version.evaluations.all(), _scored(phase).values("submission")
    # Found before the losses are listed: an entry that fails in between is then not missed.
    behind = every.filter(state__in=UNFINISHED)
    ready = version.is_usable and not behind.filter(submission__in=on_board).exists()
    losses = every.exclude(state__in=UNFINISHED).filter(score=None, submission__in=on_board)
    total = every.count()
    return Rescore(
        version,
        total,
        total - behind.count(),
        ready,
        list(losses.select_related("submission__team")),
    )


def publish(phase: Phase, by: User | None, accept_losses: bool = False) -> bool:
    """By default, not if that would cost an entry its score."""
    with phase.challenge.held():
        phase = phase.afresh()
        rescore = under_way(phase)
        if rescore is None or not rescore.ready or (rescore.losses and not accept_losses):
            return False
        with guarded(phase.challenge):
            version, old = rescore.version, phase.current
            phase.current, phase.pending, phase.publish_when_ready = version, None, False
            phase.save()
            version.published = version.published or timezone.now()
            version.save()
            if old:
                _charge_newly_scored(old, version)
                _stop(old)
            version.evaluations.filter(state__in=UNFINISHED).update(priority=queue.LIVE)
            queue.settle(phase.submissions.all())
            lost = f", without {len(rescore.losses)} of its entries" if rescore.losses else ""
            phase.challenge.log(by, f"Published {version} of {phase}{lost}.")
    return True


def _charge_newly_scored(old: ScoringVersion, new: ScoringVersion) -> None:
    """Let an entry that had no score gain one only if its team has a place left for it."""
    unscored = old.evaluations.filter(score=None, submission__charge=Charge.FREE)
    left_out = set(unscored.filter(state=State.CANCELLED).values_list("submission", flat=True))
    gaining = new.evaluations.filter(submission__in=unscored.values("submission"))
    gaining = gaining.filter(Q(score__isnull=False) | Q(state__in=UNFINISHED))
    for evaluation in gaining.select_related("submission").order_by("submission"):
        entry = evaluation.submission
        if entry.pk in left_out:
            queue.strike_out(evaluation, queue.CANCELLED)
        elif why_not := take_place(entry):
            queue.strike_out(evaluation, why_not)


def publish_due() -> None:
    due = Phase.objects.filter(publish_when_ready=True).select_related("challenge", "pending")
    for phase in due:
        # Only a first look, so that each job of a large rescore does not take the lock.
        if (
            phase.pending
            and not phase.pending.evaluations.filter(
                state=State.QUEUED, priority__lte=queue.BULK
            ).exists()
        ):
            publish(phase, None)


def discard(phase: Phase, by: User | None) -> None:
    with phase.challenge.changing():
        phase = phase.afresh()
        if phase.pending is None or phase.current is None:
            raise InputError("There is no rescore to discard.")
        phase.challenge.log(by, f"Discarded {phase.pending} of {phase}.")
        _drop_pending(phase)
        phase.save()


def _drop_pending(phase: Phase) -> None:
    version, phase.pending, phase.publish_when_ready = phase.pending, None, False
    if version and version.published:
        _stop(version)
    elif version:
        version.delete()


def _stop(version: ScoringVersion) -> None:
    unfinished = version.evaluations.filter(state__in=UNFINISHED)
    unfinished.exclude(result=None).update(state=State.SCORED, claim=None, lease_until=None)
    unfinished.delete()


def _scored(phase: Phase) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(version=phase.current).exclude(score=None)
