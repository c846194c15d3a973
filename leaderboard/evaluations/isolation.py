"""Run each job in a child process, so that a crash or a runaway file becomes a message."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from multiprocessing import Pipe
from typing import TYPE_CHECKING, TypedDict, cast

import psutil
from django.conf import settings

if TYPE_CHECKING:
    from scoring.entry import Job, Result

_SECRETS = ("DATABASE_URL", "CELERY_BROKER_URL", "CELLBOARD_TOKEN")
_WATCH_SECONDS = 0.1


class Outcome(TypedDict, total=False):
    """Exactly one key is set."""

    result: "Result"
    refused: list[str]
    #: A limit was passed, as it would be again.
    failed: str
    #: What went wrong, which another attempt may get past.
    retry: str


class _Child:
    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        environment = {name: value for name, value in os.environ.items() if name not in _SECRETS}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "leaderboard.evaluations.child", str(theirs.fileno())],
                env=environment | {"TMPDIR": str(settings.FILE_UPLOAD_TEMP_DIR)},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the worker, which then ends its child
            )

    def run(self, job: "Job", report: Callable[[float], None]) -> Outcome:
        deadline, progress = time.monotonic() + settings.JOB_SECONDS, 0.0
        try:
            self._pipe.send_bytes(json.dumps(job).encode())
            while not (limit := self._limit_passed(deadline)):
                if self._pipe.poll(_WATCH_SECONDS):
                    message = json.loads(self._pipe.recv_bytes())
                    if "progress" not in message:
                        return cast(Outcome, message)
                    progress = message["progress"]
                report(progress)
        except (EOFError, OSError):
            return Outcome(retry=f"the scoring process ended with code {self.process.wait()}")
        return Outcome(
            failed=f"Scoring this file passed the server's limit of {limit}. Write X as a CSR "
            "matrix with each perturbation's cells together, or ask the organisers to raise it."
        )

    def _limit_passed(self, deadline: float) -> str | None:
        if time.monotonic() > deadline:
            return f"{settings.JOB_SECONDS:g} seconds"
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(self.process.pid).memory_info().rss > settings.JOB_MEMORY_BYTES:
                return f"{settings.JOB_MEMORY_BYTES / 1e9:g} GB of memory"
        return None

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._pipe.close()


class Isolated:
    """Keeps the next child started, its imports done, before its job arrives."""

    def __init__(self) -> None:
        self._next = _Child()

    def __call__(self, job: "Job", report: Callable[[float], None]) -> Outcome:
        try:
            return self._next.run(job, report)
        finally:
            self._next.close()
            self._next = _Child()

    def close(self) -> None:
        self._next.close()
