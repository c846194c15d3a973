import shutil

import anndata
import numpy as np
import pytest

from leaderboard.evaluations import preparing, queue, rescoring, tasks
from leaderboard.evaluations.models import Evaluation
from leaderboard.evaluations.worker import work_once
from leaderboard.submissions.models import Submission
from scoring import entry
from tests.support.screens import RANKED

MANAGE = "/challenges/cup/manage/"
PAGE = f"{MANAGE}phases/main/rescore/"


@pytest.fixture
def begin(phase, organiser):
    usual = {"screen": phase.version.screen_id, "ranked": RANKED}
    return lambda **form: organiser.post(PAGE, usual | form)


@pytest.fixture
def act(phase, organiser):
    def pressed(act, **more):
        form = {"act": act, "version": phase.afresh().pending_id or ""} | more
        return organiser.post(f"{MANAGE}phases/main/change/", form, follow=True).text

    return pressed


def test_new_metrics_open_no_upload_and_spend_nothing(
    upload, drain, begin, act, organiser, member, board, monkeypatch
):
    upload()
    drain()
    before = member.get("/api/v1/challenges/cup/allowance").json()
    monkeypatch.setattr(entry, "open_h5ad", None)
    begin(ranked=["expr_mae", "pds_cosine"])
    assert "0 of 1 entries done" in organiser.get(PAGE).text
    drain()
    assert ("How ranks would move" in organiser.get(PAGE).text, board()["ranked"]) == (True, RANKED)
    act("publish")
    assert (board()["scoring_version"], set(board()["ranked"])) == (2, {"expr_mae", "pds_cosine"})
    assert (Submission.objects.count(), Evaluation.objects.count()) == (1, 2)
    assert member.get("/api/v1/challenges/cup/allowance").json() == before


def test_the_board_never_mixes_versions_there_or_back(upload, drain, sign_in, begin, act, board):
    def shown():
        return board()["scoring_version"], [own["score"] for own in board()["entries"]]

    upload()
    drain()
    (first,) = board()["entries"]
    old, new = first["score"], first["metrics"]["pds_cosine"]["score"]
    begin(ranked=["pds_cosine"])
    late = upload(client=sign_in("late"))
    assert queue.waiting()[0].first() == late
    for _ in range(2):
        work_once(tasks.attempt)
        assert (shown(), "not ready" in act("publish")) == ((1, [old] * 2), True)
    drain()
    act("publish")
    upload(client=sign_in("later"))
    drain()
    assert shown() == (2, [new] * 3)
    act("roll_back", number=1)
    assert shown() == (2, [new] * 3)
    drain()
    assert (shown(), old != new) == ((1, [old] * 3), True)


def test_new_answers_and_settings(phase, upload, drain, begin, act, entries, real_file, write):
    submission = upload().submission
    drain()
    (before,) = entries()
    real = anndata.read_h5ad(real_file)
    kept = (real.obs.target_gene == "non-targeting") | (np.arange(real.n_obs) % 10 > 0)
    screen = phase.challenge.screens.create(name="mended")
    preparing.survey(screen, write(real[kept].copy()))
    drain()
    submission.path.unlink()  # the controls are the same, so its Summary still serves
    begin(screen=screen.pk, cells=30, settings="de.p_adj_threshold: 0.1")
    drain()
    act("publish")
    assert entries()[0]["score"] != before["score"]
    assert phase.afresh().version.departures == {"de.p_adj_threshold": 0.1}


def test_a_rescore_that_would_lose_a_score_is_held(upload, drain, begin, act, organiser, board):
    submission = upload().submission
    drain()
    submission.path.unlink()
    shutil.rmtree(submission.summaries_folder)
    begin(ranked=["expr_mae"])
    drain()
    act("publish")
    assert (board()["scoring_version"], len(board()["entries"])) == (1, 1)
    assert "would lose their scores" in organiser.get(PAGE).text
    act("publish", losses=1)
    assert (board()["scoring_version"], board()["entries"]) == (2, [])


def test_a_second_rescore_replaces_one_under_way(phase, upload, drain, board):
    upload()
    drain()
    rescoring.start(rescoring.draft(phase), None, publish=True)

    def replaced_meanwhile(job, report):
        rescoring.start(rescoring.draft(phase), None, publish=True)
        return tasks.attempt(job, report)

    work_once(replaced_meanwhile)
    assert board()["scoring_version"] == 1
    drain()
    assert (board()["scoring_version"], Evaluation.objects.count()) == (3, 2)


@pytest.mark.parametrize(
    ("url", "redone"), [("entries/{entry}/", 1), ("teams/{team}/", 2), ("phases/main/change/", 3)]
)
def test_an_entry_a_team_or_a_phase_from_the_files(
    url, redone, upload, drain, sign_in, organiser, entries
):
    first = upload().submission
    upload()
    upload(client=sign_in("second"))
    drain()
    before = entries()
    organiser.post(MANAGE + url.format(entry=first.pk, team=first.team_id), {"act": "again"})
    assert (queue.waiting()[0].count(), entries()) == (redone, before)
    drain()
    assert (entries(), Evaluation.objects.count(), Submission.objects.count()) == (before, 3, 3)


def test_the_queue_page_pauses_reorders_cancels_and_retries(phase, upload, drain, organiser):
    def press(kind, number, act):
        organiser.post(f"{MANAGE}queue/{kind}/{number}/", {"act": act})
        return organiser.get(f"{MANAGE}queue/").text

    first, second = upload(), upload()
    assert "Paused" in press("version", phase.current_id, "pause")
    assert not work_once(tasks.attempt)
    assert "The oldest waiting job has waited" in press("version", phase.current_id, "resume")
    press("evaluation", second.pk, "first")
    assert queue.waiting()[0].first() == second
    assert "Failed or cancelled: 1" in press("evaluation", first.pk, "cancel")
    assert Submission.objects.get(pk=first.submission_id).charge == "free"
    assert "Waiting: 2" in press("evaluation", first.pk, "retry")
    drain()
    assert set(Submission.objects.values_list("charge", flat=True)) == {"spent"}
