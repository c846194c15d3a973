"""Claim a job and run it. Celery workers and the embedded one call the same function."""

import logging
import os
import socket
import time
from collections.abc import Callable
from typing import Any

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
    """Run the most urgent waiting job. False if there is none."""
    job = queue.claim(own_name())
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
    try:
        if isinstance(order, str):
            _record(job, Outcome(failed=order))
        else:
            _record(job, run(order | {"device": device}, report))
    except _LeaseLostError:
        logger.warning("The %s %s was cancelled, or passed on", job.kind_of_job, job.pk)
    finally:
        store.discard(preparing.folder_of(job))
    rescoring.publish_due()
    reveal_due()
    return True


def _record(job: queue.AnyJob, outcome: Outcome) -> None:
    rows = queue.held(job)
    if "refused" in outcome:
        lost = {"result": None, "score": None} if isinstance(job, Evaluation) else {}
        queue.end(job, rows, State.REFUSED, problems=outcome["refused"], **lost)
    elif "failed" in outcome:
        queue.end(job, rows, State.FAILED, problems=[outcome["failed"]])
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
