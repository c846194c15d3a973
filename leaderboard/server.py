"""The web server: gunicorn with threads, and the embedded worker where there is no broker."""

import socket
import threading
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connections
from gunicorn.app.base import BaseApplication

from leaderboard.evaluations.worker import work_locally


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: socket.socket, banner: str) -> None:
        self._options = {
            "bind": f"fd://{listener.detach()}",
            "worker_class": "gthread",
            "workers": 2 if settings.CELERY_BROKER_URL else 1,
            "threads": 16,
            "graceful_timeout": 5,
            "loglevel": "warning",
            "control_socket_disable": True,
            "when_ready": lambda _arbiter: print(banner, flush=True),
            "post_worker_init": _start_embedded_worker,
        }
        connections.close_all()  # they must not be shared across gunicorn's fork
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return get_wsgi_application()


def _start_embedded_worker(_web_worker: Any) -> None:
    # It only watches a child process, so it costs the web threads nothing; and gunicorn restarts
    # it along with them.
    if not settings.CELERY_BROKER_URL:
        threading.Thread(target=work_locally, daemon=True).start()
