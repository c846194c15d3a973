import hashlib
import random
from datetime import timedelta

import numpy as np
import pytest
from django.test import Client
from django.utils import timezone

from benchmarks.processes import free_port
from leaderboard import checksum
from leaderboard.accounts.creation import create_user
from leaderboard.accounts.models import ApiToken, User
from leaderboard.evaluations import broker, services
from leaderboard.submissions import transfers
from leaderboard.submissions.models import Submission, Upload
from tests.support.uploading import BYTES, create, patch, send_whole


def test_an_upload_goes_from_queued_to_scored(upload, member, drain, pred_file):
    submission = upload().submission
    assert submission.path.read_bytes() == pred_file.read_bytes()
    assert submission.checksum == checksum.checksum_of(pred_file)
    assert 'data-state="queued"' in member.get(submission.get_absolute_url()).text
    assert "Queued, 0 ahead" in member.get("/challenges/cup/submissions/").text
    drain()
    assert 'data-state="scored"' in member.get(submission.get_absolute_url()).text


def test_it_resumes_at_any_byte_and_by_its_checksum(phase, member):
    data, block = random.Random(0).randbytes(2 * checksum.BLOCK + 999), checksum.BLOCK
    digests = (hashlib.sha256(data[at : at + block]).digest() for at in range(0, len(data), block))
    expected = hashlib.sha256(b"".join(digests)).hexdigest()
    url = create(member, len(data), checksum=expected)["Location"]
    for start, end in [(0, 5), (5, block), (block, block + 7)]:
        assert patch(member, url, start, data[start:end])["Upload-Offset"] == str(end)
    assert patch(member, url, 5, data[5:9]).status_code == 409
    assert member.head(url)["Upload-Offset"] == str(end)
    assert create(member, len(data), checksum=expected).json()["received"] == end
    assert not Submission.objects.exists()
    assert patch(member, url, end, data[end:]).status_code == 204
    assert patch(member, url, len(data), b"").status_code == 204  # a lost answer, asked for again
    entry = Submission.objects.get()
    assert (entry.path.read_bytes(), entry.checksum) == (data, expected)


def test_other_bytes_than_were_announced_are_no_entry(phase, member, settings):
    assert create(member, 3, body=b"abc", checksum="0" * 64).status_code == 460
    assert Submission.objects.count() == Upload.objects.count() == 0
    assert not any((settings.DATA_DIR / "uploads").iterdir())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Tus-Resumable": "0.2.2"}, 412),
        ({"Upload-Length": "-1"}, 400),
        ({"Upload-Length": "0"}, 400),
        ({"Upload-Length": str(10**12)}, 413),
        ({"Upload-Metadata": "name !!"}, 400),
        ({"Upload-Metadata": "name AA=="}, 400),
        ({"Upload-Metadata": "checksum YQ=="}, 400),
        ({"Upload-Metadata": "mean_only dHJ1ZQ=="}, 400),
        ({"Transfer-Encoding": "chunked"}, 411),
    ],
)
def test_a_bad_creation_is_refused(headers, status, phase, member):
    response = create(member, 10, headers=headers)
    assert (response.status_code, Upload.objects.count()) == (status, 0)
    assert response.json()["detail"]


def test_fuzzed_headers_never_give_a_server_error(change, member):
    change(in_flight=999)
    rng, seen = random.Random(1), set()
    pieces = [
        "",
        " ",
        ",",
        "name",
        "filename",
        "checksum",
        "YQ==",
        "AA==",
        "/w==",
        "Lw==",
        "=",
        "é",
    ]
    pieces += ["1", "0", "-", "9" * 30, "1e3", "\t", "²"]
    url = create(member, 500)["Location"]
    for _ in range(250):
        text = "".join(rng.choices(pieces, k=rng.randrange(5)))
        header = rng.choice(["Upload-Length", "Upload-Metadata", "Tus-Resumable"])
        seen.add(create(member, 9, headers={header: text}).status_code)
        seen.add(patch(member, url, text, b"x").status_code)
    assert {201, 400, 409} <= seen <= {201, 204, 400, 409, 412, 413}


def test_a_bad_chunk_is_refused_and_an_upload_is_its_senders_alone(phase, member, sign_in):
    url = create(member, 4)["Location"]
    assert patch(member, url, 0, b"12345").status_code == 413
    assert patch(member, url, 0, b"1", "text/plain").status_code == 415
    assert patch(sign_in("second", "Blue"), url, 0, b"1").status_code == 404
    assert "termination" in member.options("/api/v1/challenges/cup/uploads")["Tus-Extension"]
    path = Upload.objects.get().path
    assert member.delete(url).status_code == 204
    assert (path.exists(), member.head(url).status_code) == (False, 404)


def test_disk_is_reserved_and_a_full_one_refuses_up_front(phase, member, settings):
    create(member, 5_000_000)
    assert Upload.objects.get().path.stat().st_blocks * 512 >= 5_000_000
    settings.SPARE_DISK_BYTES = 10**18
    response = create(member, 1000)
    assert (response.status_code, Upload.objects.count()) == (507, 1)
    assert "no disk space" in response.json()["detail"]


def test_an_abandoned_upload_expires(phase, member):
    url, path = create(member, 10)["Location"], Upload.objects.get().path
    Upload.objects.update(touched=timezone.now() - timedelta(hours=25))
    assert patch(member, url, 0, b"1").status_code == 410
    services.sweep()
    assert (Upload.objects.count(), path.exists()) == (0, False)


def test_uploads_leave_threads_for_pages(phase, member, monkeypatch):
    url = create(member, 10)["Location"]
    monkeypatch.setattr(transfers, "_slots", transfers.threading.Semaphore(0))
    response = patch(member, url, 0, b"1")
    assert (response.status_code, response["Retry-After"]) == (503, "2")


def test_a_refusal_is_explained_to_its_team_and_is_never_a_score(
    upload, member, sign_in, client, drain, entries, pred, write
):
    pred.X.data[0] = np.nan
    submission = upload(write(pred)).submission
    drain()
    page, status = submission.get_absolute_url(), f"/api/v1/submissions/{submission.pk}"
    for url in (page, "/challenges/cup/submissions/", status):
        assert "X has 1 NaN or infinite value" in member.get(url).text
    found = member.get(status).json()
    assert (found["state"], found["score"], found["charge"], entries()) == (
        "refused",
        None,
        "free",
        [],
    )
    rival, teammate = sign_in("second", "Red"), sign_in("third", "Blue")
    teammate.put("/api/v1/challenges/cup/team", {"name": "Blue"}, "application/json")
    assert [c.get(page).status_code for c in (client, rival, teammate)] == [404, 404, 200]
    assert [c.get(status).status_code for c in (client, rival, teammate)] == [401, 404, 200]


def test_a_token_uploads_and_only_its_hash_is_kept(phase, pred_file):
    token = ApiToken.issue(create_user("robot")[0])

    def send(token):
        client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})
        return send_whole(client, pred_file, filename="pred.h5ad").status_code

    assert (send(token), Submission.objects.get().name) == (201, "pred")
    assert token not in ApiToken.objects.get().digest
    assert send("wrong") == 401
    User.objects.update(is_active=False)
    assert send(token) == 401


def test_a_session_needs_its_csrf_token(phase, pred_file):
    client = Client(enforce_csrf_checks=True)
    client.force_login(create_user("first")[0])
    assert (send_whole(client, pred_file).status_code, Upload.objects.count()) == (403, 0)


def test_an_upload_survives_a_broker_that_is_down(
    upload, settings, client, django_capture_on_commit_callbacks
):
    settings.CELERY_BROKER_URL = f"redis://127.0.0.1:{free_port()}/0"
    with django_capture_on_commit_callbacks(execute=True) as sent:
        assert upload().state == "queued"
    health = client.get("/healthz")
    broker.celery_app.cache_clear()
    assert (len(sent), health.status_code, health.json()["broker"]) == (1, 200, "down")
    assert health.json()["status"] == "degraded"


def test_an_upload_is_limited_by_what_its_phase_asks_for(phase, member):
    limit = int(member.options("/api/v1/challenges/cup/uploads")["Tus-Max-Size"])
    assert limit == 4 * 8 * (1080 + 400) * 300 + 100_000_000
    assert "limit of 0.114 GB" in create(member, limit + 1).json()["detail"]
    assert [create(member, limit - less).status_code for less in (0, 1, 2)] == [201, 201, 429]


def test_a_teams_oldest_refused_files_make_room(phase, member, drain, settings):
    settings.MAX_UPLOAD_BYTES = 10
    for _ in range(3):
        assert create(member, 9, body=b"not cells").status_code == 201
        drain()
    assert [own.path.exists() for own in Submission.objects.order_by("pk")] == [False, True, True]


def test_an_empty_upload_expires_within_minutes_and_a_stalled_one_frees_its_disk(phase, member):
    empty, stalled = (create(member, size)["Location"] for size in (9, 5_000_000))
    patch(member, stalled, 0, b"abc")
    Upload.objects.update(touched=timezone.now() - timedelta(minutes=16))
    services.sweep()
    assert member.head(empty).status_code == 404
    path = Upload.objects.get().path
    assert path.read_bytes() == b"abc"
    assert patch(member, stalled, 3, b"d").status_code == 204
    assert path.stat().st_blocks * 512 >= 5_000_000
    assert path.read_bytes().startswith(b"abcd\0")


@pytest.mark.parametrize("declared", [True, False])
def test_only_a_checksum_keeps_the_day_on_which_an_upload_began(
    declared, change, member, pred_file
):
    change(daily_quota=1)
    data, yesterday = pred_file.read_bytes(), timezone.now() - timedelta(days=1)
    metadata = {"checksum": checksum.checksum_of(pred_file)} if declared else {}
    url = create(member, len(data), **metadata)["Location"]
    Upload.objects.update(created=yesterday)
    used_today = member.get("/api/v1/challenges/cup/allowance").json()["today"]
    patch(member, url, 0, data)
    assert (Submission.objects.get().created == yesterday) == declared
    assert used_today == (0 if declared else 1)


def test_tus_metadata_may_be_binary_and_comes_back_and_a_method_can_be_overridden(phase, member):
    metadata = "name YQ==,signature /w==,flag"
    url = create(member, 2, headers={"Upload-Metadata": metadata})["Location"]
    assert member.head(url)["Upload-Metadata"] == metadata
    as_patch = {"X-HTTP-Method-Override": "PATCH", "Upload-Offset": "0"}
    assert member.post(url, b"1", BYTES, headers=as_patch)["Upload-Offset"] == "1"
    assert member.post(url, headers={"X-HTTP-Method-Override": "DELETE"}).status_code == 204
