"""Claim an Evaluation and score it. Celery workers and the embedded one call the same function."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from django.db import close_old_connections

from leaderboard.evaluations import broker, queue, rescoring
from leaderboard.evaluations.isolation import Isolated, Outcome
from leaderboard.evaluations.models import Evaluation, State

if TYPE_CHECKING:
    from scoring.entry import Job

logger = logging.getLogger(__name__)

Runner = Callable[["Job", Callable[[float], None]], Outcome]

_RENEW_SECONDS = 0.5
_SWEEP_SECONDS = 5
_POLL_SECONDS = 1


class _LeaseLostError(Exception):
    pass


def score_next(run: Runner) -> bool:
    """Score the most urgent waiting Evaluation. False if there is none."""
    claimed = queue.claim()
    if claimed is None:
        return False
    renewed = time.monotonic()

    def report(progress: float) -> None:
        nonlocal renewed
        if time.monotonic() - renewed >= _RENEW_SECONDS:
            renewed = time.monotonic()
            if not queue.renew(claimed, progress):
                raise _LeaseLostError

    job: Job = {
        "upload": str(claimed.submission.path),
        "summaries": str(claimed.submission.summaries_folder),
        "reference": str(claimed.version.reference_folder),
        "mean_only": claimed.submission.mean_only,
        "preset": claimed.version.preset_name,
        "ranked": claimed.version.ranked,
        "shown": claimed.version.shown,
    }
    try:
        _record(claimed, run(job, report))
    except _LeaseLostError:
        logger.warning("Evaluation %s passed to another worker", claimed.pk)
    rescoring.publish_finished()
    return True


def _record(claimed: Evaluation, outcome: Outcome) -> None:
    if "refused" in outcome:
        queue.finish(claimed, State.REFUSED, problems=outcome["refused"])
    elif "failed" in outcome:
        queue.finish(claimed, State.FAILED, problems=[outcome["failed"]])
    elif "retry" in outcome:
        queue.retry(claimed, outcome["retry"])
    else:
        result = outcome["result"]
        queue.finish(
            claimed,
            State.SCORED,
            score=result["report"]["overall"]["score"],
            overall=result["report"]["overall"],
            parts=result["report"]["parts"],
            draws=result["draws"],
            per_perturbation=result["values"],
            notes=result["notes"],
        )


def sweep() -> None:
    """Mend whatever a dead worker or a lost message left undone."""
    queue.recover_expired()
    rescoring.publish_finished()
    if queue.waiting().exists():
        broker.wake_a_worker()


def work_locally() -> NoReturn:
    """The embedded worker, which needs no broker."""
    _start_sweeping()
    run = Isolated()

    def step() -> None:
        broker.local_wake.clear()
        if not score_next(run):
            broker.local_wake.wait(_POLL_SECONDS)

    _repeat(step, pause=0)


def work_with_celery() -> None:
    app, run = broker.celery_app(), Isolated()

    def task() -> None:
        close_old_connections()
        if queue.waiting()[1:2].exists():
            broker.wake_a_worker()  # one message may stand for many jobs: pass it on
        score_next(run)

    app.task(name=broker.TASK)(task)
    _start_sweeping()
    # One job at a time, since each uses every core. A thread, since a forked pool cannot have
    # children of its own.
    options = ["--pool=threads", "--concurrency=1", "--without-gossip", "--without-mingle"]
    try:
        app.worker_main(["worker", *options, "--loglevel=INFO"])
    finally:
        run.close()


def _start_sweeping() -> None:
    threading.Thread(target=_repeat, args=(sweep, _SWEEP_SECONDS), daemon=True).start()


def _repeat(step: Callable[[], None], pause: float) -> NoReturn:
    while True:
        try:
            close_old_connections()
            step()
        except Exception:
            logger.exception("The worker met an error and carries on")
            time.sleep(_POLL_SECONDS)
        time.sleep(pause)
