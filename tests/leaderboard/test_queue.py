from datetime import timedelta

import pytest
from django.db import IntegrityError
from django.utils import timezone

from leaderboard.evaluations import queue, services, tasks, worker
from leaderboard.evaluations.isolation import Isolated
from leaderboard.evaluations.models import Evaluation, State


def expire_leases():
    Evaluation.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    services.sweep()


@pytest.fixture
def isolated():
    run = Isolated()
    yield run
    run.close()


def test_a_job_is_claimed_once_while_its_lease_holds(upload):
    evaluation = upload()
    assert queue.claim() == evaluation
    services.sweep()
    assert queue.claim() is None


def test_only_the_current_attempt_may_write(upload):
    upload()
    stale = queue.claim()
    expire_leases()
    current = queue.claim()
    assert not queue.renew(stale, 0.5)
    assert not queue.end(stale, queue.held(stale), State.REFUSED)
    queue.release(stale, queue.held(stale), "late")
    assert Evaluation.objects.get().state == State.SCORING
    assert queue.end(current, queue.held(current), State.REFUSED)


def test_the_sweep_gives_up_after_three_attempts(upload):
    upload()
    for _ in range(3):
        assert queue.claim()
        expire_leases()
    evaluation = Evaluation.objects.get()
    assert (evaluation.state, evaluation.score) == (State.FAILED, None)
    assert "its worker stopped answering" in evaluation.problems[0]


def test_a_worker_that_lost_its_lease_stops(upload, monkeypatch):
    monkeypatch.setattr(worker, "_RENEW_SECONDS", 0)
    upload()

    def paused(job, report):
        report(0.25)
        assert Evaluation.objects.get().progress == 0.25
        expire_leases()
        report(0.5)
        pytest.fail("it carried on")

    assert worker.work_once(paused)
    assert Evaluation.objects.get().state == State.QUEUED


def test_the_database_refuses_a_score_on_a_failure(upload):
    upload()
    with pytest.raises(IntegrityError):
        Evaluation.objects.update(state=State.FAILED, score=0)


def test_a_lost_file_is_a_failure_that_names_no_path(upload, drain, settings):
    upload().submission.path.unlink()
    drain()
    evaluation = Evaluation.objects.get()
    assert (evaluation.state, evaluation.attempts) == (State.FAILED, 3)
    assert str(settings.DATA_DIR) not in evaluation.problems[0]


def test_a_killed_child_is_tried_again(upload, isolated):
    upload()
    worker.work_once(lambda order, _: isolated(order, lambda _: isolated._next.process.kill()))
    assert Evaluation.objects.get().state == State.QUEUED
    worker.work_once(isolated)
    upload()
    worker.work_once(tasks.attempt)
    first, second = Evaluation.objects.order_by("pk")
    assert (first.state, first.attempts, first.score) == (State.SCORED, 2, second.score)


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("JOB_SECONDS", 0.01, "0.01 seconds"), ("JOB_MEMORY_BYTES", 2e7, "0.02 GB of memory")],
)
def test_limits(limit, value, cause, upload, isolated, settings):
    setattr(settings, limit, value)
    upload()
    worker.work_once(isolated)
    evaluation = Evaluation.objects.get()
    assert (evaluation.state, evaluation.attempts) == (State.FAILED, 1)
    assert (cause in evaluation.problems[0], evaluation.submission.charge) == (True, "free")
