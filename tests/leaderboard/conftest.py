import shutil
import tempfile

import pytest
from django.conf import settings
from django.test import Client

from leaderboard import identity
from leaderboard.accounts.creation import create_user
from leaderboard.challenges.creation import create_phase
from leaderboard.challenges.models import Challenge, Phase
from leaderboard.evaluations import tasks
from leaderboard.evaluations.models import Evaluation
from leaderboard.evaluations.worker import work_once
from scoring import EvalConfig
from tests.support.oracle import ours
from tests.support.screens import SCREEN
from tests.support.uploading import send_whole


@pytest.fixture
def open_one(db):
    identity.mark()

    def phase(slug, real, preset="vcc2026", changes=None, **options):
        config = EvalConfig.from_preset(preset).changed(changes or {})
        challenge = Challenge(slug=slug, title=slug.title(), credit="Cells by <a lab>.")
        first = Phase.usual(challenge, "Main", daily_quota=None)
        return create_phase(first, real, preset, config, **options)

    yield phase
    for folder in ("uploads", "summaries", "screens"):
        shutil.rmtree(settings.DATA_DIR / folder)
        (settings.DATA_DIR / folder).mkdir()


@pytest.fixture
def phase(open_one, real_file):
    return open_one("cup", real_file)


@pytest.fixture
def change(phase):
    """Sets fields of the phase."""

    def changed(**fields):
        with phase.challenge.changing():
            Phase.objects.filter(pk=phase.pk).update(**fields)
        phase.refresh_from_db()

    return changed


@pytest.fixture
def sign_in(db):
    def client_of(name, team=None, **roles):
        client = Client()
        client.user = create_user(name, team, **roles)[0]
        client.force_login(client.user)
        return client

    return client_of


@pytest.fixture
def member(sign_in):
    return sign_in("first", "Blue")


@pytest.fixture
def organiser(sign_in, phase):
    client = sign_in("organiser", organiser=True)
    phase.challenge.organisers.add(client.user)
    return client


@pytest.fixture(scope="session")
def poor_file(real_file):
    SCREEN.write_prediction(real_file.with_name("poor.h5ad"), skill=0.1)
    return real_file.with_name("poor.h5ad")


@pytest.fixture
def upload(phase, member, pred_file):
    def evaluation(path=pred_file, client=member, name="model"):
        response = send_whole(client, path, name=name)
        assert response.status_code == 201, response.text
        phase.refresh_from_db()
        return Evaluation.objects.get(
            version=phase.current, submission=response.json()["submission"]
        )

    return evaluation


@pytest.fixture
def drain():
    def work_until_done():
        while work_once(tasks.attempt):
            pass

    return work_until_done


@pytest.fixture
def board(client):
    return lambda query="": client.get(f"/api/v1/challenges/cup/leaderboard{query}").json()


@pytest.fixture
def entries(board):
    return lambda query="": board(query)["entries"]


@pytest.fixture
def shell(open_one, monkeypatch):
    """Runs a command of the site in this process, on the test's database."""
    monkeypatch.setattr(tempfile, "tempdir", tempfile.tempdir)  # which the command moves
    return ours
