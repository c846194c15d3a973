"""The process that opens an upload. It scores one job and exits, and never imports Django."""

import json
import logging
import os
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from scoring.entry import Job, score_entry
from scoring.errors import InputError
from scoring.progress import Progress
from scoring.summarise import warm_up

logger = logging.getLogger(__name__)


def attempt(job: Job, report: Callable[[float], None]) -> dict[str, Any]:
    """The outcome of a job, under one of the keys that `isolation.Outcome` lists."""
    try:
        return {"result": score_entry(job, Progress(report))}
    except InputError as error:
        return {"refused": error.problems}
    except Exception:
        logger.exception("Scoring %s failed", job["upload"])
        return {"retry": "the scorer met an error"}


def main(parent: Connection) -> None:
    def send(message: dict[str, Any]) -> None:
        parent.send_bytes(json.dumps(message, allow_nan=False).encode())

    def exit_with_parent() -> None:
        parent.poll(None)  # nothing more is sent, so this returns only when the parent has gone
        os._exit(1)

    warm_up()
    try:
        job = json.loads(parent.recv_bytes())
    except EOFError:
        return
    threading.Thread(target=exit_with_parent, daemon=True).start()
    send(attempt(job, lambda fraction: send({"progress": fraction})))


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
