"""The web server: gunicorn with threads, and the embedded worker where there is no broker."""

import resource
import socket
import threading
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from leaderboard.evaluations.services import work_embedded
from leaderboard.submissions.transfers import MOST_AT_ONCE
from scoring.threads import THREADS

_THREADS_FOR_PAGES = 64


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: socket.socket, banner: str) -> None:
        self._options = {
            "bind": f"fd://{listener.detach()}",
            "worker_class": "gthread",
            "workers": min(max(THREADS, 2), 4) if settings.CELERY_BROKER_URL else 1,
            "threads": MOST_AT_ONCE + _THREADS_FOR_PAGES,  # each is started only when needed
            "worker_connections": 2000,
            "keepalive": 5,
            "graceful_timeout": 5,
            "loglevel": "warning",
            "control_socket_disable": True,
            "preload_app": True,
            "when_ready": lambda _arbiter: print(banner, flush=True),
            "post_worker_init": _start_embedded_worker,
        }
        _allow_many_files()
        _share_connections()
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        get_resolver().reverse_dict  # noqa: B018 (imports every view before the first request)
        return get_wsgi_application()


def _allow_many_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 8192 if hard == resource.RLIM_INFINITY else min(8192, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _share_connections() -> None:
    """There are far more threads than a database has connections, so none may keep one."""
    connection.close()  # nor may one cross gunicorn's fork
    connection.settings_dict["CONN_MAX_AGE"] = 0
    if connection.vendor == "postgresql":
        pool = {"min_size": 2, "max_size": 12, "timeout": 20, "reconnect_timeout": 5}
        connection.settings_dict["OPTIONS"]["pool"] = pool


def _start_embedded_worker(_web_worker: Any) -> None:
    # It only watches a child process, so it costs the web threads nothing; and gunicorn restarts
    # it along with them.
    if not settings.CELERY_BROKER_URL:
        threading.Thread(target=work_embedded, daemon=True).start()
