"""The queue lives in the database. Messages only wake workers: a lost or doubled one is harmless.

A worker claims a row with a conditional UPDATE and holds it on a lease that it keeps renewing.
Every later write names the attempt, so a worker that lost its lease can change nothing. Times
come from the database, so workers' clocks need not agree.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from leaderboard.challenges.models import ScoringVersion
from leaderboard.evaluations import broker
from leaderboard.evaluations.models import Evaluation, State
from leaderboard.submissions.models import Submission

LIVE, BULK = 10, 0
LEASE = timedelta(seconds=20)
MAX_ATTEMPTS = 3

_GAVE_UP = (
    "Scoring was tried {attempts} times and did not finish: {reason}. This may be a fault of the "
    "server and not of your file. Tell the organisers, who can score it again."
)


def enqueue(submissions: Iterable[Submission], version: ScoringVersion, priority: int) -> None:
    Evaluation.objects.bulk_create(
        Evaluation(submission=submission, version=version, priority=priority)
        for submission in submissions
    )
    transaction.on_commit(broker.wake_a_worker)


def waiting() -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(state=State.QUEUED)


def claim() -> Evaluation | None:
    """The most urgent queued Evaluation, now this worker's."""
    while candidate := waiting().order_by("-priority", "pk").first():
        if (
            waiting()
            .filter(pk=candidate.pk, attempts=candidate.attempts)
            .update(
                state=State.SCORING,
                attempts=F("attempts") + 1,
                lease_until=Now() + LEASE,
                started=Now(),
            )
        ):
            candidate.state, candidate.attempts = State.SCORING, candidate.attempts + 1
            return candidate
    return None


def renew(claimed: Evaluation, progress: float) -> bool:
    """False if the claim has passed to another attempt."""
    return bool(_held(claimed).update(lease_until=Now() + LEASE, progress=progress))


def finish(claimed: Evaluation, state: State, **result: Any) -> None:
    _finish(_held(claimed), state, **result)


def retry(claimed: Evaluation, reason: str) -> None:
    _release(_held(claimed), reason)


def recover_expired() -> None:
    expired = Evaluation.objects.filter(state=State.SCORING, lease_until__lt=Now())
    _release(expired, "its worker stopped answering")


def _held(claimed: Evaluation) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(pk=claimed.pk, state=State.SCORING, attempts=claimed.attempts)


def _release(rows: QuerySet[Evaluation], reason: str) -> None:
    problem = _GAVE_UP.format(attempts=MAX_ATTEMPTS, reason=reason)
    _finish(rows.filter(attempts__gte=MAX_ATTEMPTS), State.FAILED, problems=[problem])
    rows.filter(attempts__lt=MAX_ATTEMPTS).update(state=State.QUEUED, lease_until=None, progress=0)


def _finish(rows: QuerySet[Evaluation], state: State, **result: Any) -> None:
    rows.update(state=state, lease_until=None, finished=Now(), progress=1, **result)
