"""Wake workers: through Celery where a broker is configured, else within this process."""

import logging
import threading
from functools import cache
from typing import Any

from django.conf import settings

logger = logging.getLogger(__name__)

TASK = "cellboard.score_next"
local_wake = threading.Event()
embedded_worker_down = threading.Event()


@cache
def celery_app() -> Any:
    from celery import Celery

    app = Celery("cellboard", broker=settings.CELERY_BROKER_URL)
    app.conf.update(
        task_default_queue="cellboard",
        task_ignore_result=True,
        task_publish_retry=False,
        # A busy worker must leave messages to idle ones, so it holds only the one it is running.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 5},
    )
    return app


def wake_a_worker() -> None:
    if not settings.CELERY_BROKER_URL:
        local_wake.set()
        return
    try:
        with _connection() as connection:
            celery_app().send_task(TASK, connection=connection)
    except Exception as error:
        logger.warning("The broker is unreachable; the next sweep will send the job: %s", error)


def ping() -> bool:
    with _connection():
        return True


def _connection() -> Any:
    return celery_app().connection_for_write().ensure_connection(max_retries=0)
