"""What people do to jobs: cancel, retry, reprioritise, and score again."""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from leaderboard.challenges.models import Phase
from leaderboard.evaluations import queue
from leaderboard.evaluations.models import UNFINISHED, Evaluation, State
from leaderboard.submissions.models import Charge, Submission
from leaderboard.submissions.quota import take_place
from scoring.errors import InputError


def cancel(job: queue.AnyJob) -> None:
    """An organiser stops a job, or gives up on one that has failed."""
    rows = type(job).objects.filter(state__in=(*UNFINISHED, State.FAILED))
    if not queue.end(job, rows, State.CANCELLED, problems=[queue.CANCELLED]):
        raise InputError("It has finished already.")


def withdraw(submission: Submission) -> None:
    """A team cancels its entry, under every version, before it is scored."""
    with submission.phase.challenge.changing():
        if not Submission.objects.filter(pk=submission.pk, charge=Charge.HELD).exists():
            raise InputError("It has finished already.")
        for evaluation in submission.evaluations.all():
            queue.strike_out(evaluation, "Its team cancelled it.")
        Submission.objects.filter(pk=submission.pk).update(purged=True, to_tell=False)
    submission.delete_files()


def retry(job: queue.AnyJob) -> None:
    with job.challenge.changing():
        rows = type(job).objects.filter(pk=job.pk, state__in=(State.FAILED, State.CANCELLED))
        if not _requeue(rows):
            raise InputError("Only a job that failed, or was cancelled, can be tried again.")
        if isinstance(job, Evaluation) and (why_not := _readmit(job)):
            raise InputError(why_not)


def prioritise(job: queue.AnyJob, priority: int) -> None:
    if not type(job).objects.filter(pk=job.pk, state=State.QUEUED).update(priority=priority):
        raise InputError("It is no longer waiting.")


def score_again(phase: Phase, submissions: QuerySet[Submission]) -> tuple[int, list[str]]:
    """Score entries from their files, under the board's version.

    Returns how many are queued, and a sentence on each of those that cannot be.
    """
    with phase.challenge.changing():
        version = phase.afresh().version
        ended = version.evaluations.exclude(state__in=(*UNFINISHED, State.CANCELLED))
        ended = ended.filter(submission__in=submissions).select_related("submission__team")
        queued, passed_over = [], []
        # If places are short, those that the server failed get them before those that it refused.
        for evaluation in sorted(ended, key=lambda own: (own.state != State.FAILED, own.pk)):
            entry = evaluation.submission
            why_not = "Its file is no longer kept." if entry.purged else _readmit(evaluation)
            if why_not:
                passed_over.append(f"{entry.name!r} of {entry.team} stays as it is. {why_not}")
            else:
                queued.append(evaluation.pk)
        return _requeue(Evaluation.objects.filter(pk__in=queued), from_file=True), passed_over


def _readmit(evaluation: Evaluation) -> str | None:
    """Put an entry that has no score on the board back in flight. Returns why not, if it cannot."""
    phase = evaluation.version.phase.afresh()
    if evaluation.version != phase.current or evaluation.score is not None:
        return None
    if why_not := take_place(evaluation.submission):
        return why_not
    under_pending = Evaluation.objects.filter(
        submission=evaluation.submission, version=phase.pending
    )
    _requeue(under_pending.filter(score=None).exclude(state__in=UNFINISHED))
    return None


def _requeue(rows: QuerySet[Any], **more: Any) -> int:
    queue.wake()
    fresh = {"attempts": 0, "progress": 0, "problems": [], "queued": timezone.now()}
    return rows.update(state=State.QUEUED, finished=None, **fresh, **more)
