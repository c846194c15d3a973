"""No entry is lost to a reveal, scored outside its quota, or added to a revealed board."""

import pytest

from leaderboard.evaluations import services
from leaderboard.evaluations.models import Evaluation
from leaderboard.evaluations.worker import work_once
from leaderboard.submissions.models import Upload
from tests.support.screens import RANKED
from tests.support.uploading import create, patch

MANAGE = "/challenges/cup/manage/"
PAGE = f"{MANAGE}phases/main/"


@pytest.fixture
def failed(upload):
    """Uploads an entry, which the server then fails."""

    def evaluation(**options):
        made = upload(**options)
        while work_once(lambda *_: {"retry": "the disk is unwell"}):
            pass
        return Evaluation.objects.get(pk=made.pk)

    return evaluation


@pytest.fixture
def press(organiser):
    return lambda url, act, **more: organiser.post(url, {"act": act, **more}, follow=True).text


@pytest.mark.parametrize(("word", "n_entries"), [("retry", 1), ("cancel", 0)])
def test_it_waits_for_the_organisers_word_on_a_failed_entry(
    word, n_entries, change, failed, press, organiser, drain, board
):
    change(blind=True)
    evaluation = failed(name="unlucky")
    press(f"{PAGE}change/", "reveal")
    services.sweep()
    assert board()["blind"]
    page = organiser.get(PAGE).text
    assert all(words in page for words in ("unlucky", "the disk is unwell", "Leave it out"))
    press(f"{MANAGE}queue/evaluation/{evaluation.pk}/", word)
    drain()
    assert not board()["blind"]
    assert len(board()["entries"]) == n_entries


def test_it_names_a_stalled_upload_and_can_be_called_off(change, member, press, organiser, board):
    change(blind=True)
    patch(member, create(member, 9, checksum="0" * 64, name="stalled")["Location"], 0, b"1")
    press(f"{PAGE}change/", "reveal")
    assert "stalled" in organiser.get(PAGE).text
    press(f"{PAGE}change/", "call_off")
    organiser.post(f"/uploads/{Upload.objects.get().key}/cancel/")
    services.sweep()
    assert board()["blind"]
    assert "The scores are public" in press(f"{PAGE}change/", "reveal")


def test_the_shell_names_retries_and_cancels(change, failed, member, drain, entries, capsys, shell):
    change(blind=True)
    failed(name="unlucky")
    create(member, 9, checksum="0" * 64, name="stalled")
    shell("phase", "reveal", "cup")
    said = capsys.readouterr().out
    assert "'unlucky' of Blue, failed" in said
    assert "'stalled' of Blue has sent 0 of 9 bytes" in said
    shell("phase", "reveal", "cup", "--retry")
    drain()
    shell("phase", "reveal", "cup", "--cancel-waiting")
    assert capsys.readouterr().out.endswith("The scores are public.\n")
    assert [entry["name"] for entry in entries()] == ["unlucky"]


@pytest.mark.parametrize("quota", ["total_quota", "daily_quota"])
@pytest.mark.parametrize("way", ["retry", "score again", "rescore"])
def test_a_failed_entry_is_scored_only_within_the_quota(
    quota, way, phase, change, failed, upload, press, organiser, drain, entries
):
    change(**{quota: 2})
    failures = [failed(), failed()]
    upload()
    drain()
    if way == "retry":
        said = [press(f"{MANAGE}queue/evaluation/{own.pk}/", "retry") for own in failures]
        assert "has no place for this entry" in said[1]
    elif way == "score again":
        assert "has no place for this entry" in press(f"{PAGE}change/", "again")
    else:
        organiser.post(
            f"{PAGE}rescore/",
            {
                "screen": phase.version.screen_id,
                "ranked": RANKED,
                "settings": "de.p_adj_threshold: 0.1",
            },
        )
        drain()
        assert "shows version 2" in press(
            f"{PAGE}change/", "publish", version=phase.afresh().pending_id
        )
    drain()
    assert entries()[0]["n_entries"] == 2
    assert [own.charge for own in phase.submissions.order_by("pk")] == ["spent", "free", "spent"]


def test_it_waits_for_an_entry_that_is_scored_again(change, upload, press, drain, board):
    change(blind=True)
    entry = upload().submission
    drain()
    press(f"{MANAGE}entries/{entry.pk}/", "again")
    press(f"{PAGE}change/", "reveal")
    assert board()["blind"]
    drain()
    assert not board()["blind"]


def test_a_revealed_board_takes_no_entry_that_was_left_out(change, failed, press, drain, entries):
    change(blind=True)
    job = f"{MANAGE}queue/evaluation/{failed().pk}/"
    press(job, "cancel")
    press(f"{PAGE}change/", "reveal")
    assert "takes no more entries" in press(job, "retry")
    drain()
    assert entries() == []
