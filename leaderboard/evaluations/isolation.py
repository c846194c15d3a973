"""Run each job in a child process, so that a crash or a runaway file becomes a message."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing import Pipe
from typing import Any, TypedDict, cast

import psutil
from django.conf import settings

_SECRETS = ("DATABASE_URL", "CELERY_BROKER_URL", "CELLBOARD_TOKEN", "CELLBOARD_EMAIL_URL")
_WATCH_SECONDS = 0.1


class Outcome(TypedDict, total=False):
    """Exactly one key is set."""

    result: Any
    refused: list[str]
    #: A limit was passed or a stored file is damaged, as it would be again.
    failed: str
    #: What went wrong, which another attempt may get past.
    retry: str
    #: The same, once the Reference has been built again.
    lost_reference: str


class _Child:
    def __init__(self, device: str) -> None:
        """Start a process, which makes `device` ready before its job arrives."""
        self.device = device
        self._pipe, theirs = Pipe()
        #: Whether it has opened no user's file, and so can take another job.
        self.fresh = True
        with theirs:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "leaderboard.evaluations.child",
                    str(theirs.fileno()),
                    device,
                ],
                env={name: value for name, value in os.environ.items() if name not in _SECRETS},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the worker, which then ends its child
            )

    def run(self, order: dict[str, Any], report: Callable[[float], None]) -> Outcome:
        deadline, progress, self.fresh = time.monotonic() + settings.JOB_SECONDS, 0.0, False
        try:
            self._pipe.send_bytes(json.dumps(order).encode())
            while order["task"] == "device" or not (limit := self._limit_passed(deadline)):
                if self._pipe.poll(_WATCH_SECONDS):
                    message = json.loads(self._pipe.recv_bytes())
                    if "progress" not in message:
                        self.fresh = message.pop("fresh")
                        return cast(Outcome, message)
                    progress = message["progress"]
                report(progress)
        except (EOFError, OSError):
            return Outcome(retry=f"the scoring process ended with code {self.process.wait()}")
        return Outcome(
            failed=f"Working on this file passed the server's limit of {limit}. Write X as a CSR "
            "matrix with each perturbation's cells together, or ask for the limit to be raised."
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
        self._next = _Child("cpu")  # a card is first touched by its check

    def __call__(self, order: dict[str, Any], report: Callable[[float], None]) -> Outcome:
        died_idle = self._next.process.poll() is not None  # which is no fault of this job
        if died_idle or (order["device"] == "cpu" and self._next.device != "cpu"):
            self._replace(order["device"])  # a card that crashes must not take a CPU's job along
        try:
            scratch = tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR)
        except OSError as error:
            return Outcome(retry=f"the server's system reported '{error.strerror}'")
        with scratch as folder:
            try:
                return self._next.run(order | {"scratch": folder}, report)
            finally:
                if not self._next.fresh:
                    self._replace(order["device"])

    def _replace(self, device: str) -> None:
        self._next.close()
        self._next = _Child(device)

    def close(self) -> None:
        self._next.close()
