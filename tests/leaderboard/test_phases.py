"""Quotas, deadlines, counting rules, blindness, sanctions and retention."""

from datetime import timedelta

import pytest
from django.core import mail
from django.utils import timezone

from leaderboard.accounts.models import User
from leaderboard.challenges.creation import create_phase
from leaderboard.challenges.models import Challenge, Phase
from leaderboard.checksum import checksum_of
from leaderboard.evaluations import services
from leaderboard.submissions.models import Submission, Upload
from leaderboard.submissions.notices import tell_finished
from scoring import InputError
from tests.support.screens import VCC2026
from tests.support.uploading import create, patch

MANAGE = "/challenges/cup/manage/"


def ago(**time):
    return timezone.now() - timedelta(**time)


@pytest.fixture
def junk(tmp_path):
    (tmp_path / "junk.h5ad").write_text("not cells")
    return tmp_path / "junk.h5ad"


def test_only_scored_entries_spend_quota(change, upload, member, drain, junk):
    change(daily_quota=1, total_quota=2)
    cancelled = upload().submission
    assert "holds a place" in create(member, 9).json()["detail"]
    assert member.post(f"/api/v1/submissions/{cancelled.pk}/cancel").json()["state"] == "cancelled"
    upload(junk)
    drain()
    upload()
    drain()
    assert "1 a day. It resets on" in create(member, 9).json()["detail"]
    Submission.objects.update(created=ago(days=1))
    upload()
    assert "quota of 2 for this phase" in create(member, 9).json()["detail"]
    listed = member.get("/api/v1/challenges/cup/submissions").json()
    assert [own["charge"] for own in listed] == ["held", "spent", "free", "free"]
    assert member.get("/api/v1/challenges/cup/allowance").json()["total"] == 2


def test_looser_caps_bound_failures_and_entries_in_flight(change, upload, member, drain, junk):
    change(in_flight=1, daily_failures=1)
    upload(junk)
    assert "1 upload in flight" in create(member, 9).json()["detail"]
    drain()
    assert "limit of 1 entries that are not scored" in create(member, 9).json()["detail"]


def test_an_entry_is_timed_by_its_creation_and_the_reveal_waits_for_it(
    change, member, organiser, pred_file, drain, board
):
    change(blind=True)
    data = pred_file.read_bytes()
    url = create(member, len(data), checksum=checksum_of(pred_file))["Location"]
    undeclared = create(member, len(data))["Location"]
    organiser.post(f"{MANAGE}phases/main/change/", {"act": "reveal"})
    assert "closed on" in create(member, 9).json()["detail"]
    assert patch(member, undeclared, 0, data).status_code == 410
    services.sweep()
    assert patch(member, url, 0, data).status_code == 204
    services.sweep()
    assert board()["blind"]
    drain()
    assert (board()["blind"], len(board()["entries"])) == (False, 1)
    assert Submission.objects.get().created < Phase.objects.get().closes


@pytest.mark.parametrize(("closed", "touched", "status"), [(5, 0.5, 204), (5, 2, 410), (7, 0, 410)])
def test_the_grace_lasts_while_bytes_arrive(closed, touched, status, change, member):
    url = create(member, 9, checksum="0" * 64)["Location"]
    patch(member, url, 0, b"0")
    change(closes=ago(hours=closed))
    Upload.objects.update(touched=ago(hours=touched))
    assert patch(member, url, 1, b"1").status_code == status


def test_a_phase_that_has_not_begun_shows_nothing(change, member):
    change(opens=ago(days=-1))
    assert create(member, 9).status_code == 404
    assert member.get("/api/v1/challenges/cup/files/controls.h5ad").status_code == 404
    assert "Opens " in member.get("/challenges/cup/", follow=True).text


def test_counting_rules(change, upload, member, drain, entries, poor_file, junk):
    middling = upload(poor_file, name="first").submission
    upload(name="best")
    upload(poor_file, name="latest")
    upload(junk, name="refused")
    drain()
    for rule, name in (("best", "best"), ("latest", "latest"), ("chosen", "latest")):
        change(counting=rule)
        assert [(own["name"], own["n_entries"]) for own in entries()] == [(name, 3)]
    member.post(f"/submissions/{middling.pk}/", {"act": "choose"})
    assert entries()[0]["name"] == "first"
    change(closes=ago(hours=1))
    assert member.post(f"/api/v1/submissions/{middling.pk + 1}/choose").status_code == 400


def test_sanctions_take_a_reason_and_are_logged(upload, drain, organiser, member, client, entries):
    entry = upload(name="suspect").submission
    drain()
    judge = f"{MANAGE}entries/{entry.pk}/"
    organiser.post(judge, {"act": "hidden"})
    assert len(entries()) == 1
    organiser.post(judge, {"act": "disqualified", "reason": "Two accounts"})
    assert (entries(), "Two accounts" in client.get("/challenges/cup/").text) == ([], True)
    organiser.post(judge, {"act": "hidden", "reason": "Rude name"})
    for url in ("", "progress/", "compare/"):
        assert "suspect" not in client.get(f"/challenges/cup/{url}").text
    assert client.get(entry.get_absolute_url()).status_code == 404
    assert "Rude name" in member.get(entry.get_absolute_url()).text
    organiser.post(judge, {"act": "restore"})
    assert len(entries()) == 1
    log = organiser.get(f"{MANAGE}log/").text
    assert all(words in log for words in ("Disqualified entry", "Rude name", "Restored entry"))


def test_files_expire_unless_they_count(phase, upload, drain, poor_file, organiser, entries):
    best, other = upload().submission, upload(poor_file, name="old one").submission
    drain()
    Submission.objects.update(created=ago(days=3))
    services.tidy()
    assert other.path.exists()
    Challenge.objects.update(keep_days=2)
    services.tidy()
    assert [own.path.exists() for own in (best, other)] == [True, False]
    assert not other.summaries_folder.exists()
    assert entries()[0]["n_entries"] == 2
    form = {"screen": phase.version.screen_id, "ranked": ["expr_mae"]}
    page = organiser.post(f"{MANAGE}phases/main/rescore/", form).text
    assert ("cannot be redone" in page, "old one" in page, phase.versions.count()) == (
        True,
        True,
        1,
    )
    organiser.post(f"{MANAGE}phases/main/rescore/", form | {"ranked": ["pds_cosine"]})
    drain()
    assert phase.afresh().pending.evaluations.filter(state="scored").count() == 2


def test_a_final_shares_no_target_with_an_earlier_phase(phase, real_file):
    final = Phase.usual(phase.challenge, "Final", final=True)
    assert (final.blind, final.counting) == (True, "latest")
    with pytest.raises(InputError, match="shares 18 targets with the phase 'Main'"):
        create_phase(final, real_file, "vcc2026", VCC2026)


def test_an_email_says_when_it_is_done_and_keeps_a_blind_score(
    change, upload, drain, settings, entries, junk
):
    settings.MAIL = True
    User.objects.update(email="first@example.org")
    upload()
    upload(junk)
    drain()
    tell_finished()
    score = f"{entries()[0]['score']:.3f}"
    change(blind=True)
    upload()
    drain()
    tell_finished()
    tell_finished()
    scored, refused, blind = (own.body for own in mail.outbox)
    assert (score in scored, "spent no quota" in refused, score in blind) == (True, True, False)
