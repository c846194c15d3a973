"""Claim a job and run it. Celery workers and the embedded one call the same function."""

import logging
import os
import socket
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection

from leaderboard import datadir, identity
from leaderboard.evaluations import entries, preparing, queue, rescoring, upkeep
from leaderboard.evaluations.isolation import Outcome
from leaderboard.evaluations.models import Evaluation, State
from leaderboard.evaluations.reveal import reveal_due
from scoring import store

logger = logging.getLogger(__name__)

Runner = Callable[[dict[str, Any], Callable[[float], None]], Outcome]

_RENEW_SECONDS = 0.5


class _LeaseLostError(Exception):
    pass


def own_name() -> str:
    return f"{socket.gethostname()[:180]}:{os.getpid()}"


def work_once(run: Runner, device: str = "cpu") -> bool:
    """Run the most urgent waiting job. False if there is none, or if this process may not."""
    job = None if identity.trouble() else queue.claim(own_name())
    if job is None:
        return False
    renewed = time.monotonic()

    def report(progress: float) -> None:
        nonlocal renewed
        if time.monotonic() - renewed >= _RENEW_SECONDS:
            try:
                if not queue.renew(job, progress):
                    raise _LeaseLostError
            except (DatabaseError, InterfaceError):  # it may be back before the lease runs out
                connection.close()
            renewed = time.monotonic()

    order = entries.order_of(job) if isinstance(job, Evaluation) else preparing.order_of(job)
    # A card that has passed its check can still fail, so any later attempt is on the CPU.
    on_card = device == "cuda" and job.attempts == 1
    try:
        if isinstance(order, str):
            _record(job, Outcome(failed=order))
        else:
            with _keeping_files_of(job):
                outcome = run(order | {"device": "auto" if on_card else "cpu"}, report)
                if on_card and "failed" in outcome:
                    outcome = Outcome(retry=outcome["failed"])
                _record(job, outcome)
    except _LeaseLostError:
        logger.warning("The %s %s was cancelled, or passed on", job.kind_of_job, job.pk)
    finally:
        store.discard(preparing.folder_of(job))
    rescoring.publish_due()
    reveal_due()
    return True


def _keeping_files_of(job: queue.AnyJob) -> AbstractContextManager[None]:
    """A Reference is on the disk before the database knows of it, and must not be tidied away."""
    return (
        nullcontext() if isinstance(job, Evaluation) else datadir.keeping_files(settings.DATA_DIR)
    )


def _record(job: queue.AnyJob, outcome: Outcome) -> None:
    rows = queue.held(job)
    if "refused" in outcome:
        lost = {"result": None, "score": None} if isinstance(job, Evaluation) else {}
        queue.end(job, rows, State.REFUSED, problems=outcome["refused"], **lost)
    elif "failed" in outcome:
        queue.end(job, rows, State.FAILED, problems=[outcome["failed"]])
    elif "lost_reference" in outcome:
        if job.version:
            upkeep.rebuild_reference(job.version)
        queue.release(job, rows, outcome["lost_reference"])
    elif "retry" in outcome:
        queue.release(job, rows, outcome["retry"])
    else:
        with job.challenge.held():
            if not queue.renew(job, 1):  # this also locks the row, against the sweep
                raise _LeaseLostError
            if isinstance(job, Evaluation):
                entries.record(job, outcome["result"])
            else:
                preparing.record(job, outcome["result"])
