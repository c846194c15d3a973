"""The loops that keep running: workers, and the chores that mend and tidy."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from django.conf import settings
from django.db import close_old_connections
from django.db.models.functions import Now

from leaderboard import datadir, identity
from leaderboard.evaluations import broker, queue, rescoring, upkeep
from leaderboard.evaluations.isolation import Isolated
from leaderboard.evaluations.models import SILENT, Worker
from leaderboard.evaluations.reveal import reveal_due
from leaderboard.evaluations.worker import own_name, work_once
from leaderboard.submissions import retention
from leaderboard.submissions.intake import expire_uploads
from leaderboard.submissions.notices import tell_finished
from leaderboard.submissions.transfers import release_idle_reservations
from scoring.errors import InputError

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 5
_TIDY_SECONDS = 600
_POLL_SECONDS = 1
_RESTART_SECONDS = 30


def sweep() -> None:
    """Mend whatever a dead worker left undone, and do what has become due."""
    if identity.trouble():
        return
    queue.recover_expired()
    expire_uploads()
    release_idle_reservations()
    rescoring.publish_due()
    reveal_due()
    upkeep.follow_engine()


def tidy() -> None:
    """Delete the files and rows that are no longer needed."""
    retention.clear_scratch()
    Worker.objects.filter(seen__lt=Now() - SILENT).delete()
    if identity.trouble():
        return
    with suppress(BlockingIOError), datadir.clearing_files(settings.DATA_DIR):
        retention.purge_expired()
        retention.clear_leftovers()


def schedule() -> NoReturn:
    """All the chores. They are safe to do in several processes at once."""
    _in_background(tidy, _TIDY_SECONDS)
    _in_background(tell_finished, _SWEEP_SECONDS)
    _repeat(sweep, _SWEEP_SECONDS)


def work_embedded() -> NoReturn:
    """Work within the web server. If that cannot start, /healthz says so, and it is tried again."""
    threading.Thread(target=schedule, daemon=True).start()
    while True:
        try:
            work = _Work()
        except Exception:
            logger.exception("The embedded worker cannot start")
            broker.embedded_worker_down.set()
            time.sleep(_RESTART_SECONDS)
        else:
            broker.embedded_worker_down.clear()
            _poll(work)


def work_alone() -> None:
    """Work in a process of its own: for Celery if there is a broker, else from the database."""
    threading.Thread(target=schedule, daemon=True).start()
    if settings.CELERY_BROKER_URL:
        _work_with_celery(_Work())
    else:
        _poll(_Work())


def _poll(work: "_Work") -> NoReturn:
    def step() -> None:
        broker.local_wake.clear()
        if not work.once():
            close_old_connections()
            broker.local_wake.wait(_POLL_SECONDS)

    _repeat(step, pause=0)


def _work_with_celery(work: "_Work") -> None:
    app = broker.celery_app()

    def task() -> None:
        close_old_connections()
        if any(own[1:2].exists() for own in queue.waiting()):
            broker.wake_a_worker()  # one message may stand for many jobs: pass it on
        work.once()

    def catch_up() -> None:
        """Messages can be lost, and the broker can be down."""
        while work.once():
            pass

    app.task(name=broker.TASK)(task)
    _in_background(catch_up, _SWEEP_SECONDS)
    # One job at a time, since each uses every core. A thread, since a forked pool cannot have
    # children of its own.
    options = ["--pool=threads", "--concurrency=1", "--without-gossip", "--without-mingle"]
    try:
        app.worker_main(["worker", *options, f"--hostname=celery@{own_name()}", "--loglevel=INFO"])
    finally:
        work.run.close()


class _Work:
    """One job at a time, on this process's device."""

    def __init__(self) -> None:
        self.run, self._turn = Isolated(), threading.Lock()
        self._trouble: str | None = None
        self._device, self._label = self._checked_device()
        _in_background(self._check_in, _SWEEP_SECONDS)

    def once(self) -> bool:
        with self._turn:
            return work_once(self.run, self._device)

    def _checked_device(self) -> tuple[str, str]:
        """The child does the checking, so that this process never holds a GPU."""
        order = {"task": "device", "device": settings.DEVICE}
        for _ in range(queue.MAX_ATTEMPTS):
            found = self.run(order, lambda _progress: None)
            if "retry" not in found:
                break
        if "result" in found:
            device, label = found["result"]
            return device, label
        if "retry" in found and settings.DEVICE != "cuda":
            logger.error("The check of the device failed, so the CPU works: %s", found["retry"])
            return "cpu", "CPU"
        self.run.close()
        why = found.get("refused") or [found["retry"]]
        raise InputError("This worker takes no work: its device failed the check.", *why)

    def _check_in(self) -> None:
        """Say that this worker is there, but only while it has the site's files."""
        said, self._trouble = self._trouble, identity.trouble()
        if self._trouble:
            if self._trouble != said:
                logger.error("This worker takes no work for now. %s", self._trouble)
            Worker.objects.filter(name=own_name()).delete()
            return
        present = {"device": self._label, "seen": Now()}
        if not Worker.objects.filter(name=own_name()).update(**present):
            Worker.objects.create(name=own_name(), **present)


def _in_background(step: Callable[[], None], pause: float) -> None:
    threading.Thread(target=_repeat, args=(step, pause), daemon=True).start()


def _repeat(step: Callable[[], None], pause: float) -> NoReturn:
    while True:
        try:
            close_old_connections()
            step()
            close_old_connections()
        except Exception:
            logger.exception("Met an error, and carrying on")
            time.sleep(_POLL_SECONDS)
        time.sleep(pause)
