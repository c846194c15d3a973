"""A site whose files are lost, damaged or left over, or whose engine has changed."""

import os
import shutil
import sys
import threading

import pytest

from leaderboard import datadir, identity
from leaderboard.challenges import models
from leaderboard.challenges.models import ScoringVersion
from leaderboard.challenges.tables import keep_table
from leaderboard.evaluations import broker, rescoring, services, tasks
from leaderboard.evaluations.isolation import Isolated
from leaderboard.evaluations.models import Evaluation, Worker
from leaderboard.evaluations.worker import work_once
from leaderboard.submissions.models import Submission
from scoring import InputError, build
from scoring.metrics.catalog import available
from tests.support.screens import RANKED

MANAGE = "/challenges/cup/manage/"
RESCORE = f"{MANAGE}phases/main/rescore/"


@pytest.fixture
def own_directory(settings, tmp_path, db):
    """A data directory whose References no other test shares."""
    settings.DATA_DIR = datadir.prepare(tmp_path / "data")


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[-5] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("directory", ["empty", "an old copy"])
def test_a_worker_without_the_sites_files_claims_nothing(
    directory, phase, upload, drain, client, settings, tmp_path
):
    real, wrong = settings.DATA_DIR, datadir.prepare(tmp_path / "wrong")
    if directory == "an old copy":
        shutil.copytree(
            real, wrong, dirs_exist_ok=True, ignore=shutil.ignore_patterns("references")
        )
    upload()
    settings.DATA_DIR = wrong
    assert not work_once(tasks.attempt)
    assert client.get("/healthz").json() == {
        "status": "down",
        "database": "ok",
        "files": "down",
        "worker": "ok",
    }
    if directory == "empty":
        with pytest.raises(InputError, match="is not the data directory of the site"):
            identity.recognise(may_be_new=True)
    settings.DATA_DIR = real
    drain()
    assert (Evaluation.objects.get().state, Evaluation.objects.get().attempts) == ("scored", 1)


def test_an_empty_database_does_not_take_over_a_sites_files(own_directory, settings):
    (settings.DATA_DIR / "uploads" / "an entry").touch()
    with pytest.raises(InputError, match="Check CELLBOARD_DATA and DATABASE_URL"):
        identity.recognise(may_be_new=True)


@pytest.mark.parametrize("when", ["before scoring", "before scoring again", "before a rescore"])
def test_a_damaged_upload_is_never_scored(when, phase, upload, drain, organiser, entries):
    entry = upload().submission
    if when != "before scoring":
        drain()
    before = entries()
    flip_a_byte(entry.path)
    os.utime(entry.path, (entry.path.stat().st_mtime + 1,) * 2)  # past the clock's own coarseness
    if when == "before scoring again":
        organiser.post(f"{MANAGE}entries/{entry.pk}/", {"act": "again"})
    elif when == "before a rescore":
        shutil.rmtree(entry.summaries_folder)
        organiser.post(RESCORE, {"screen": phase.version.screen_id, "ranked": ["expr_mae"]})
    drain()
    latest = Evaluation.objects.order_by("pk").last()
    assert latest.state == "failed"
    assert "copy of this file is damaged" in latest.problems[0]
    assert entries() == before


@pytest.mark.parametrize("loss", ["all", "truth", "kit"])
def test_a_lost_reference_is_built_again(
    loss, own_directory, phase, upload, drain, member, organiser, board
):
    upload()
    drain()
    before, folder = board()["entries"][0], phase.version.reference_folder
    if loss == "truth":
        flip_a_byte(folder / "truth" / "panel-1" / "3.npy")
    else:
        shutil.rmtree(folder if loss == "all" else folder / "kit")
        models._reference.cache_clear()
        assert "being repaired" in member.get("/challenges/cup/submit/").text
        assert member.get("/api/v1/challenges/cup/files").status_code == 503
        assert phase.version.builds.count() == 1
    assert organiser.get(MANAGE).status_code == 200
    late = upload()
    drain()
    late.refresh_from_db()
    assert late.score == pytest.approx(before["score"], abs=1e-4)
    assert board()["entries"] == [before | {"n_entries": 2}]
    assert member.get("/api/v1/challenges/cup/files/controls.h5ad").status_code == 200


def test_a_damaged_screen_builds_no_reference(own_directory, phase, drain, member, organiser):
    shutil.rmtree(phase.version.reference_folder)
    models._reference.cache_clear()
    flip_a_byte(phase.version.screen.path)
    for _ in range(2):
        assert member.get("/challenges/cup/rules/").status_code == 503
        drain()
    assert phase.version.builds.count() == 1
    assert "copy of this file is damaged" in organiser.get(f"{MANAGE}queue/").text


def test_another_engine_starts_a_new_version(phase, upload, drain, sign_in, board, organiser):
    upload()
    drain()
    ScoringVersion.objects.update(engine_version=0)
    late = upload(client=sign_in("late"))
    assert not work_once(tasks.attempt)
    services.sweep()
    drain()
    assert (board()["scoring_version"], len(board()["entries"])) == (2, 2)
    assert not Evaluation.objects.filter(pk=late.pk).exists()
    assert set(Submission.objects.values_list("charge", flat=True)) == {"spent"}
    with pytest.raises(InputError, match="Another release of the engine"):
        rescoring.roll_back(phase.afresh(), 1, None)


def test_a_phase_that_is_over_keeps_its_engine(phase, upload, drain, change):
    upload()
    drain()
    change(closes=phase.version.created)
    ScoringVersion.objects.update(engine_version=0)
    services.sweep()
    assert phase.versions.count() == 1


def test_ranking_on_a_metric_newer_than_the_reference(
    own_directory, open_one, real_file, monkeypatch, request
):
    with monkeypatch.context() as earlier:
        earlier.setattr(
            build, "available", lambda own: [m for m in available(own) if m.name != "expr_mae"]
        )
        phase = request.getfixturevalue("phase")
    upload, drain, organiser, board = map(
        request.getfixturevalue, ("upload", "drain", "organiser", "board")
    )
    upload()
    drain()
    before = board()["entries"][0]["metrics"]["pds_cosine"]
    organiser.post(RESCORE, {"screen": phase.version.screen_id, "ranked": [*RANKED, "expr_mae"]})
    drain()
    assert rescoring.publish(phase, None)
    metrics = board()["entries"][0]["metrics"]
    assert metrics["expr_mae"]["baseline"] > 0
    assert metrics["pds_cosine"] == before


def test_leftovers_are_cleared_and_nothing_else(
    own_directory, phase, upload, drain, organiser, settings
):
    def files():
        return {path for name in datadir.STORED for path in (settings.DATA_DIR / name).rglob("*")}

    upload()
    drain()
    (settings.DATA_DIR / "uploads" / "unknown to the database").touch()
    needed, expired = files(), upload().submission
    drain()
    other_test = {"screen": phase.version.screen_id, "ranked": RANKED, "settings": "de.epsilon: 1"}
    organiser.post(RESCORE, other_test)
    drain()
    organiser.post(f"{MANAGE}phases/main/change/", {"act": "discard"})
    Submission.objects.filter(pk=expired.pk).update(purged=True)  # and then a kill
    os.utime((settings.DATA_DIR / keep_table(b"a,b", "subgroups.csv")).parent, (0, 0))
    assert len(list((settings.DATA_DIR / "references").iterdir())) == 2

    everything = files()
    with datadir.keeping_files(settings.DATA_DIR):
        services.tidy()
    assert files() == everything
    services.tidy()
    assert files() == needed


def test_a_worker_outlives_the_death_of_its_first_child(phase, monkeypatch):
    kills = []

    class KilledOnce(Isolated):
        def __call__(self, order, report):
            def kill_once(_progress):
                if not kills:
                    kills.append(self._next.process.kill())

            return super().__call__(order, kill_once)

    monkeypatch.setattr(services, "Isolated", KilledOnce)
    monkeypatch.setattr(services, "_in_background", lambda step, _pause: step())
    services._Work().run.close()
    assert (len(kills), Worker.objects.get().device) == (1, "CPU")


def test_healthz_fails_while_the_embedded_worker_cannot_start(phase, client, monkeypatch):
    monkeypatch.setattr(broker, "embedded_worker_down", threading.Event())
    answers = []

    def start():
        answers.append(client.get("/healthz").status_code)
        if len(answers) == 1:
            raise InputError("No card.")

    monkeypatch.setattr(services, "_Work", start)
    monkeypatch.setattr(services, "schedule", lambda: None)
    monkeypatch.setattr(services, "_RESTART_SECONDS", 0)
    monkeypatch.setattr(services, "_poll", lambda _work: sys.exit())
    with pytest.raises(SystemExit):
        services.work_embedded()
    assert [*answers, client.get("/healthz").status_code] == [200, 503, 200]


@pytest.mark.parametrize(
    "outcome", [{"retry": "the scoring process ended"}, {"failed": "Too slow."}]
)
def test_a_job_that_fails_on_a_card_is_done_on_the_cpu(outcome, upload):
    evaluation, devices = upload(), []

    def run(order, report):
        devices.append(order["device"])
        return tasks.attempt(order, report) if order["device"] == "cpu" else outcome

    while work_once(run, "cuda"):
        pass
    evaluation.refresh_from_db()
    assert (devices, evaluation.state) == (["auto", "cpu"], "scored")


def test_creating_a_phase_uses_the_sites_device(open_one, real_file, settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    settings.DEVICE = "cuda"
    with pytest.raises(InputError, match="The device is 'cuda'"):
        open_one("cup", real_file)
