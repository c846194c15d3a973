import hashlib

import numpy as np
import pytest
from django.test import Client

from leaderboard.accounts.creation import create_user
from leaderboard.accounts.models import ApiToken, User
from leaderboard.submissions import receiving
from leaderboard.submissions.models import Submission

API = "/api/v1/challenges/cup/submissions"


def post(client, path, url=API, **headers):
    with path.open("rb") as file:
        return client.post(url, {"file": file}, headers=headers)


def test_an_upload_goes_from_queued_to_scored(upload, member, drain, pred_file):
    submission = upload().submission
    assert submission.path.read_bytes() == pred_file.read_bytes()
    assert submission.sha256 == hashlib.sha256(pred_file.read_bytes()).hexdigest()
    assert 'data-state="queued"' in member.get(submission.get_absolute_url()).text
    drain()
    assert 'data-state="scored"' in member.get(submission.get_absolute_url()).text


def test_a_refusal_is_explained_to_its_team_and_is_never_a_score(
    upload, member, sign_in, client, drain, entries, pred, write
):
    pred.X.data[0] = np.nan
    submission = upload(write(pred)).submission
    drain()
    page, status = submission.get_absolute_url(), f"/api/v1/submissions/{submission.pk}"
    assert "X has 1 NaN or infinite value" in member.get(page).text
    assert (member.get(status).json()["state"], member.get(status).json()["score"]) == (
        "refused",
        None,
    )
    assert entries() == []
    rival, teammate = sign_in("second", "Red"), sign_in("third", "Blue")
    assert [c.get(page).status_code for c in (client, rival, teammate)] == [404, 404, 200]
    assert [c.get(status).status_code for c in (client, rival, teammate)] == [401, 404, 200]


def test_a_token_uploads_and_only_its_hash_is_kept(phase, pred_file):
    user = create_user("robot", None)[0]
    token, client = ApiToken.issue(user), Client(enforce_csrf_checks=True)
    response = post(client, pred_file, Authorization=f"Bearer {token}")
    assert (response.status_code, response.json()["name"]) == (201, "pred")
    assert token not in ApiToken.objects.get().digest
    assert post(client, pred_file, Authorization="Bearer wrong").status_code == 401
    User.objects.update(is_active=False)
    assert post(client, pred_file, Authorization=f"Bearer {token}").status_code == 401


def test_a_session_needs_its_csrf_token(phase, pred_file):
    client = Client(enforce_csrf_checks=True)
    client.force_login(create_user("first", None)[0])
    assert post(client, pred_file).status_code == 403
    assert not Submission.objects.exists()


@pytest.mark.parametrize("url", ["/challenges/cup/submit/", "/accounts/login/", API])
def test_a_visitor_cannot_write_to_the_disk(url, phase, client, pred_file, monkeypatch):
    written = []
    monkeypatch.setattr(receiving.HashingUploadHandler, "receive_data_chunk", written.append)
    assert post(client, pred_file, url).status_code in (200, 302, 401)
    assert (written, Submission.objects.count()) == ([], 0)


def test_a_file_past_the_size_limit(phase, member, pred_file, settings):
    settings.MAX_UPLOAD_BYTES = 1000
    assert "larger than the limit" in post(member, pred_file).json()["detail"]
    assert "larger than the limit" in post(member, pred_file, "/challenges/cup/submit/").text
    assert not Submission.objects.exists()


def test_an_upload_survives_a_broker_that_is_down(
    upload, settings, client, django_capture_on_commit_callbacks
):
    from leaderboard.evaluations import broker
    from tests.support.processes import free_port

    settings.CELERY_BROKER_URL = f"redis://127.0.0.1:{free_port()}/0"
    with django_capture_on_commit_callbacks(execute=True) as sent:
        assert upload().state == "queued"
    health = client.get("/healthz")
    broker.celery_app.cache_clear()
    assert (len(sent), health.status_code, health.json()["broker"]) == (1, 503, "down")
