import shutil

import pytest
from django.conf import settings
from django.core.cache import cache
from django.test import Client

from leaderboard.accounts.creation import create_user
from leaderboard.challenges.creation import create_challenge
from leaderboard.challenges.models import Challenge
from leaderboard.evaluations import child
from leaderboard.evaluations.models import Evaluation
from leaderboard.evaluations.worker import score_next
from tests.support.screens import VCC2026


@pytest.fixture
def phase(db, real_file):
    yield create_challenge(Challenge(slug="cup", title="Cup"), real_file, "vcc2026", VCC2026)
    cache.clear()
    for folder in ("uploads", "summaries"):
        shutil.rmtree(settings.DATA_DIR / folder)
        (settings.DATA_DIR / folder).mkdir()


@pytest.fixture
def sign_in(db):
    def client_of(name, team=None, staff=False):
        client = Client()
        client.force_login(create_user(name, team, staff)[0])
        return client

    return client_of


@pytest.fixture
def member(sign_in):
    return sign_in("first", "Blue")


@pytest.fixture
def upload(phase, member, pred_file):
    def evaluation(path=pred_file, client=member, name="model"):
        with path.open("rb") as file:
            response = client.post("/challenges/cup/submit/", {"file": file, "name": name})
        assert response.status_code == 302
        phase.refresh_from_db()
        return Evaluation.objects.filter(version=phase.current()).latest("pk")

    return evaluation


@pytest.fixture
def drain():
    def score_all():
        while score_next(child.attempt):
            pass

    return score_all


@pytest.fixture
def entries(client):
    return lambda: client.get("/api/v1/challenges/cup/leaderboard").json()["entries"]
