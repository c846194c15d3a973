"""Whether the site can do its work, for a monitor or a container's health check."""

import logging

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from leaderboard import identity
from leaderboard.evaluations import broker

logger = logging.getLogger(__name__)


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Answer 503 if any part is down, but for the broker: workers find their jobs without it."""
    states = _storage_states()
    if settings.CELERY_BROKER_URL:
        states["broker"] = _broker_state()
    else:
        states["worker"] = "down" if broker.embedded_worker_down.is_set() else "ok"
    down = {part for part, state in states.items() if state == "down"}
    if down - {"broker"}:
        return JsonResponse({"status": "down", **states}, status=503)
    return JsonResponse({"status": "degraded" if down else "ok", **states})


def _storage_states() -> dict[str, str]:
    try:
        trouble = identity.trouble()
    except DatabaseError as error:
        logger.error("The database does not answer: %s", error)
        return {"database": "down"}
    if trouble:
        logger.error("%s", trouble)
    return {"database": "ok", "files": "down" if trouble else "ok"}


def _broker_state() -> str:
    try:
        broker.ping()
    except Exception as error:
        logger.error("The broker does not answer: %s", error)
        return "down"
    return "ok"
