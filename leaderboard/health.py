import logging

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from leaderboard.challenges.models import Challenge
from leaderboard.evaluations import broker

logger = logging.getLogger(__name__)


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """200 if the database answers, and the broker too where there is one; else 503."""
    probes = {"database": Challenge.objects.exists}
    if settings.CELERY_BROKER_URL:
        probes["broker"] = broker.ping
    states = {}
    for name, probe in probes.items():
        try:
            probe()
            states[name] = "ok"
        except Exception as error:
            logger.error("The %s does not answer: %s", name, error)
            states[name] = "down"
    healthy = "down" not in states.values()
    return JsonResponse(
        {"status": "ok" if healthy else "down", **states}, status=200 if healthy else 503
    )
