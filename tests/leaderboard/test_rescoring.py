import shutil

import pytest

from leaderboard.evaluations import child, queue, rescoring
from leaderboard.evaluations.models import Evaluation
from leaderboard.evaluations.worker import score_next
from leaderboard.submissions.models import Submission

RESCORE = "/challenges/cup/rescore/"


@pytest.fixture
def staff(sign_in):
    return sign_in("organiser", staff=True)


@pytest.fixture
def version(client):
    return lambda: client.get("/api/v1/challenges/cup/leaderboard").json()["scoring_version"]


@pytest.mark.parametrize("url", [RESCORE, RESCORE + "publish/"])
def test_only_staff_and_only_by_post(url, phase, client, member, staff):
    responses = client.post(url), member.post(url), staff.get(url)
    assert [response.status_code for response in responses] == [403, 403, 405]
    assert phase.versions.count() == 1


def test_a_rescore_adds_evaluations_and_opens_no_upload(upload, drain, staff, entries, version):
    submission = upload().submission
    drain()
    before = entries()
    submission.path.unlink()
    staff.post(RESCORE)
    assert "0 of 1 entries done" in staff.get("/challenges/cup/").text
    drain()
    assert (version(), entries()) == (2, before)
    assert (Submission.objects.count(), Evaluation.objects.count()) == (1, 2)


def test_the_board_never_mixes_versions(phase, upload, drain, sign_in, entries, version):
    upload()
    drain()
    (before,) = entries()
    rescoring.start(phase, ["pds_cosine"])
    late = upload(client=sign_in("late"))
    assert queue.waiting().order_by("-priority", "pk").first() == late
    for _ in range(2):
        score_next(child.attempt)
        assert (version(), [e["score"] for e in entries()]) == (1, [before["score"]] * 2)
    score_next(child.attempt)
    after = before["metrics"]["pds_cosine"]["score"]
    assert after != before["score"]
    assert (version(), [e["score"] for e in entries()]) == (2, [after] * 2)


def test_a_rescore_that_would_lose_a_score_is_held(upload, drain, staff, entries, version):
    submission = upload().submission
    drain()
    submission.path.unlink()
    shutil.rmtree(submission.summaries_folder)
    staff.post(RESCORE)
    drain()
    assert (version(), len(entries())) == (1, 1)
    assert "would lose their scores" in staff.get("/challenges/cup/").text
    staff.post(RESCORE + "publish/")
    assert (version(), entries()) == (2, [])


def test_a_second_rescore_replaces_one_under_way(phase, upload, drain, version):
    upload()
    drain()
    rescoring.start(phase)

    def replaced_meanwhile(job, report):
        rescoring.start(phase)
        return child.attempt(job, report)

    score_next(replaced_meanwhile)
    assert version() == 1
    drain()
    assert (version(), Evaluation.objects.count()) == (3, 2)
