"""The queue lives in the database. Messages only wake workers: a lost or doubled one is harmless.

A worker claims a row with a conditional UPDATE and holds it on a lease that it keeps renewing.
Every later write names the claim, so a worker that lost its lease can change nothing. Times
come from the database, so workers' clocks need not agree.
"""

import uuid
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from leaderboard.challenges.models import ScoringVersion
from leaderboard.evaluations import broker
from leaderboard.evaluations.models import UNFINISHED, Evaluation, Preparation, State
from leaderboard.submissions.models import Charge, Submission
from scoring.config import ENGINE_VERSION

AnyJob = Evaluation | Preparation

URGENT, LIVE, CATCHING_UP, PREPARING, BULK, LAST = 20, 10, 8, 5, 0, -10
LEASE = timedelta(seconds=20)
MAX_ATTEMPTS = 3

CANCELLED = "The organisers cancelled it."
_GAVE_UP = (
    "It was tried {attempts} times and did not finish: {reason}. This may be a fault of the "
    "server and not of your file. The organisers can try it again."
)


def enqueue(submissions: Iterable[Submission], version: ScoringVersion, priority: int) -> None:
    jobs = (Evaluation(submission=own, version=version, priority=priority) for own in submissions)
    Evaluation.objects.bulk_create(jobs, batch_size=500)
    wake()


def build(version: ScoringVersion, priority: int) -> None:
    """Queue the building of a version's Reference."""
    version.builds.create(
        kind=Preparation.Kind.BUILD,
        challenge=version.phase.challenge,
        screen=version.screen,
        priority=priority,
    )
    wake()


def wake() -> None:
    transaction.on_commit(broker.wake_a_worker)


def waiting() -> list[QuerySet[Any]]:
    """The jobs of each kind that a worker may take, the most urgent first.

    It takes none of another engine's version, and none whose Reference is being built again.
    """
    of_this_engine = Q(version__engine_version=ENGINE_VERSION)
    rebuilding = Preparation.objects.filter(state__in=UNFINISHED, version__isnull=False)
    evaluations = (
        Evaluation.objects.filter(of_this_engine, version__paused=False)
        .exclude(version__in=rebuilding.values("version"))
        .select_related("submission", "version__phase__challenge")
    )
    preparations = Preparation.objects.filter(of_this_engine | Q(version=None))
    preparations = preparations.select_related("challenge", "screen", "version")
    return [
        own.filter(state=State.QUEUED).order_by("-priority", "pk")
        for own in (evaluations, preparations)
    ]


def ahead_of(job: AnyJob) -> int:
    sooner = Q(priority__gt=job.priority) | Q(priority=job.priority, pk__lt=job.pk)
    return sum(own.filter(sooner).count() for own in waiting())


def claim(worker: str = "") -> AnyJob | None:
    """The most urgent waiting job, now this worker's."""
    while firsts := [first for own in waiting() if (first := own.first())]:
        job: AnyJob = max(firsts, key=lambda own: own.priority)
        job.claim, job.attempts = uuid.uuid4(), job.attempts + 1
        if (
            _row(job)
            .filter(state=State.QUEUED, attempts=job.attempts - 1)
            .update(
                state=State.SCORING,
                claim=job.claim,
                worker=worker,
                attempts=F("attempts") + 1,
                lease_until=Now() + LEASE,
                started=Now(),
            )
        ):
            return job
    return None


def held(job: AnyJob) -> QuerySet[Any]:
    """Its row, unless the claim has passed to another attempt."""
    return _row(job).filter(state=State.SCORING, claim=job.claim)


def renew(job: AnyJob, progress: float) -> bool:
    return bool(held(job).update(lease_until=Now() + LEASE, progress=progress))


def end(job: AnyJob, rows: QuerySet[Any], state: State, **result: Any) -> bool:
    """Finish it, if it is among `rows`, and settle what its entry costs."""
    with job.challenge.changing():
        done = {"state": state, "claim": None, "lease_until": None, "finished": Now()}
        if not rows.filter(pk=job.pk).update(progress=1, **done, **result):
            return False
        if isinstance(job, Evaluation):
            settle(Submission.objects.filter(pk=job.submission_id))
    return True


def strike_out(evaluation: Evaluation, reason: str) -> None:
    """Cancel an evaluation in whatever state it is, and drop any score that it has."""
    rows = Evaluation.objects.all()
    end(evaluation, rows, State.CANCELLED, problems=[reason], result=None, score=None)


def settle(submissions: QuerySet[Submission]) -> None:
    """An entry in flight spends quota if the board's version has scored it, and else none."""
    ended = Evaluation.objects.filter(version__phase__current=F("version"))
    ended = ended.exclude(state__in=(State.QUEUED, State.SCORING))
    for charge, own in ((Charge.SPENT, ended.exclude(score=None)), (Charge.FREE, ended)):
        open_ones = submissions.filter(charge=Charge.HELD)
        found = own.filter(submission__in=open_ones).values("submission")
        open_ones.filter(pk__in=found).update(charge=charge, to_tell=settings.MAIL)


def release(job: AnyJob, rows: QuerySet[Any], reason: str) -> None:
    """Queue it for another attempt, or give up."""
    if job.attempts >= MAX_ATTEMPTS:
        problem = _GAVE_UP.format(attempts=MAX_ATTEMPTS, reason=reason)
        end(job, rows, State.FAILED, problems=[problem])
    else:
        rows.update(state=State.QUEUED, claim=None, lease_until=None, progress=0)


def recover_expired() -> None:
    for kind in (Evaluation, Preparation):
        for job in kind.objects.filter(state=State.SCORING, lease_until__lt=Now()):
            release(job, held(job).filter(lease_until__lt=Now()), "its worker stopped answering")


def _row(job: AnyJob) -> QuerySet[Any]:
    return type(job).objects.filter(pk=job.pk)
