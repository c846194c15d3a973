"""What people do to jobs: cancel, retry, reprioritise, and score again."""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from leaderboard.challenges.models import Phase
from leaderboard.evaluations import queue
from leaderboard.evaluations.models import UNFINISHED, Evaluation, State
from leaderboard.submissions.models import Charge, Submission
from scoring.errors import InputError


def cancel(job: queue.AnyJob, why: str) -> None:
    rows = type(job).objects.filter(state__in=UNFINISHED)
    if not queue.end(job, rows, State.CANCELLED, problems=[why]):
        raise InputError("It has finished already.")


def withdraw(submission: Submission) -> None:
    """A team cancels its entry, under every version, before it is scored."""
    with submission.phase.challenge.changing():
        if not Submission.objects.filter(pk=submission.pk, charge=Charge.HELD).exists():
            raise InputError("It has finished already.")
        for evaluation in submission.evaluations.all():
            ended = {"problems": ["Its team cancelled it."], "result": None, "score": None}
            queue.end(evaluation, Evaluation.objects.all(), State.CANCELLED, **ended)
        Submission.objects.filter(pk=submission.pk).update(purged=True, to_tell=False)
    submission.path.unlink(missing_ok=True)


def retry(job: queue.AnyJob) -> None:
    with job.challenge.changing():
        rows = type(job).objects.filter(pk=job.pk, state__in=(State.FAILED, State.CANCELLED))
        if not _requeue(rows):
            raise InputError("Only a job that failed, or was cancelled, can be tried again.")
        if isinstance(job, Evaluation) and job.version.phase.afresh().current == job.version:
            free = Submission.objects.filter(pk=job.submission_id, charge=Charge.FREE)
            free.update(charge=Charge.HELD)


def prioritise(job: queue.AnyJob, priority: int) -> None:
    if not type(job).objects.filter(pk=job.pk, state=State.QUEUED).update(priority=priority):
        raise InputError("It is no longer waiting.")


def score_again(phase: Phase, submissions: QuerySet[Submission]) -> tuple[int, list[Submission]]:
    """From their files, under the board's version. Returns how many, and those with no file."""
    with phase.challenge.held():
        own = phase.afresh().version.evaluations.exclude(state__in=(*UNFINISHED, State.CANCELLED))
        own = own.filter(submission__in=submissions)
        gone = list(submissions.filter(purged=True, pk__in=own.values("submission")))
        return _requeue(own.filter(submission__purged=False), from_file=True), gone


def _requeue(rows: QuerySet[Any], **more: Any) -> int:
    queue.wake()
    fresh = {"attempts": 0, "progress": 0, "problems": [], "queued": timezone.now()}
    return rows.update(state=State.QUEUED, finished=None, **fresh, **more)
