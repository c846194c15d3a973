"""Submit to PostgreSQL, Redis and two Celery workers, while things are broken at random.

uv run python -m benchmarks.soak [--entries 200] [--seed 0] [--disk A_FOLDER_ON_A_4_GB_DISK]
"""

import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import psycopg
import typer
from celery import Celery

from benchmarks import processes
from benchmarks.processes import NO_QUOTA, Env, Service, cellboard, wait_for
from leaderboard.checksum import checksum_of
from leaderboard.client.remote import Remote
from leaderboard.client.sending import send
from scoring.errors import InputError
from scoring.simulate import Simulation

RECOVERY_SECONDS = 120
_PAST_THE_LEASE = 27
_SMALL_DISK_BYTES = 5e9
_SCREEN = Simulation(targets=18, cells=40, controls=300, genes=600, depth=4000, strength=0.6)


@dataclass
class Stack:
    env: Env
    database: Service
    broker: Service
    web: Service
    workers: list[Service]

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.database.address) as connection:
            return connection.execute(query).fetchall()

    def busy_worker(self) -> Service:
        """One in the middle of a job; or either, if no job comes."""
        query = "SELECT worker FROM evaluations_evaluation WHERE state = 'scoring'"
        by_id = {str(own.process.pid): own for own in self.workers}

        def found() -> Service | None:
            ids = (name.rpartition(":")[2] for (name,) in self.rows(query))
            return next((by_id[own] for own in ids if own in by_id), None)

        with suppress(AssertionError):
            return wait_for(found, 8, pause=0.01)
        return self.workers[0]


def _restart(service: Service, by: int = signal.SIGKILL) -> None:
    service.stop(by)
    service.start()


def _kill_a_child(stack: Stack) -> None:
    with suppress(psutil.NoSuchProcess):
        wait_for(stack.busy_worker().scorer).kill()


def _mid_job(stack: Stack, service: Service, by: int = signal.SIGKILL) -> None:
    stack.busy_worker()
    _restart(service, by)


def _deliver_twice(stack: Stack) -> None:
    stack.busy_worker()
    with Celery(broker=stack.broker.address) as app:
        for _ in range(4):
            app.send_task("cellboard.score_next", queue="cellboard")


def _pause_a_worker(stack: Stack) -> None:
    paused = stack.busy_worker().process
    paused.send_signal(signal.SIGSTOP)
    time.sleep(_PAST_THE_LEASE)
    paused.send_signal(signal.SIGCONT)


def _fill_the_disk(stack: Stack) -> None:
    """Unless the disk is a small one for the purpose, the scorers' writes are made to fail."""
    filler = Path(stack.env["CELLBOARD_DATA"], "filler")
    small = shutil.disk_usage(filler.parent).total < _SMALL_DISK_BYTES
    stack.busy_worker()
    for _ in range(120):
        if small:
            with suppress(OSError), filler.open("ab", buffering=0) as file:
                while file.write(bytes(1 << 22)):
                    pass
        for own in () if small else filter(None, (worker.scorer() for worker in stack.workers)):
            with suppress(psutil.NoSuchProcess):
                own.rlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        time.sleep(0.05)
    filler.unlink(missing_ok=True)


def _limited(name: str, limit: float) -> Callable[[Stack], None]:
    def fault(stack: Stack) -> None:
        own, failures = (
            stack.workers[0],
            "SELECT id FROM evaluations_evaluation WHERE state='failed'",
        )
        before = stack.rows(failures)
        own.options["env"] = stack.env | {name: str(limit)}
        _restart(own)
        with suppress(AssertionError):
            wait_for(lambda: stack.rows(failures) != before, 8)
        own.options["env"] = stack.env
        _restart(own)

    return fault


FAULTS: dict[str, Callable[[Stack], None]] = {
    "kill a worker": lambda stack: _restart(stack.busy_worker()),
    "kill its child": _kill_a_child,
    "kill the web server": lambda stack: _mid_job(stack, stack.web),
    "restart Redis empty": lambda stack: _mid_job(stack, stack.broker),
    "restart PostgreSQL": lambda stack: _mid_job(stack, stack.database, signal.SIGQUIT),
    "deliver a message twice": _deliver_twice,
    "pause a worker past its lease": _pause_a_worker,
    "fill the disk": _fill_the_disk,
    "pass the time limit": _limited("CELLBOARD_JOB_SECONDS", 0.01),
    "pass the memory limit": _limited("CELLBOARD_JOB_MEMORY_GB", 0.02),
}


@dataclass(frozen=True)
class Soak:
    faults: Counter[str]
    states: Counter[str]
    #: Entries that took more than one attempt, and the longest from upload to end, in seconds.
    retried: int
    longest: float
    broken_promises: list[str]


def soak(entries: int, seed: int, disk: Path | None = None, pause: float = 2.5) -> Soak:
    """Every fault comes at least once. Entries keep coming until then."""
    with (
        tempfile.TemporaryDirectory(dir=disk) as scratch,
        processes.full_stack(Path(scratch, "data")) as parts,
    ):
        env, real, pred = parts[0], Path(scratch, "real.h5ad"), Path(scratch, "pred.h5ad")
        _SCREEN.write_real(real)
        _SCREEN.write_prediction(pred, skill=0.7)
        cellboard("challenge", "create", "soak", "--real", real, *NO_QUOTA, env=env)
        token = processes.new_token("soak", env=env)
        with processes.serving(env) as web, processes.worker(env) as a, processes.worker(env) as b:
            stack, remote = Stack(*parts, web, [a, b]), Remote(web.address, "soak", token=token)
            stack.rows("UPDATE challenges_phase SET in_flight=999, daily_failures=999 RETURNING id")
            accepted: list[int] = []
            faults = Counter[str]()

            def break_things() -> None:
                rng = random.Random(seed)
                for name in rng.sample(sorted(FAULTS), len(FAULTS)):
                    FAULTS[name](stack)
                    faults[name] += 1
                while len(accepted) < entries:
                    FAULTS[name := rng.choice(sorted(FAULTS))](stack)
                    faults[name] += 1

            with ThreadPoolExecutor(1) as pool:
                breaking = pool.submit(break_things)
                while not breaking.done():
                    with suppress(InputError):  # a full disk refuses it
                        about = {"checksum": checksum_of(pred)}
                        accepted.append(send(remote, pred, about, lambda _sent: None))
                    time.sleep(pause)
                breaking.result()
            return _judge(stack, accepted, faults)


def _judge(stack: Stack, accepted: list[int], faults: Counter[str]) -> Soak:
    unfinished = "SELECT id FROM evaluations_evaluation WHERE state IN ('queued', 'scoring')"
    wait_for(lambda: not stack.rows(unfinished), RECOVERY_SECONDS, pause=0.5)
    rows = stack.rows("""
        SELECT s.id, e.state, s.charge, e.problems, e.score, e.attempts,
            EXTRACT(EPOCH FROM e.finished - e.queued)::float,
            (SELECT count(*) FROM evaluations_result r WHERE r.evaluation_id = e.id)
        FROM submissions_submission s JOIN evaluations_evaluation e ON e.submission_id = s.id
        ORDER BY s.id
    """)
    ids, states, _, _, scores, attempts, seconds, _ = zip(*rows, strict=True)
    ends = {
        (state, charge, bool(problems), results) for _, state, charge, problems, *_, results in rows
    }
    promises = {
        "each accepted upload is one entry": list(ids) == accepted,
        "each is scored once and spends quota, or fails with a reason and spends none": (
            ends <= {("scored", "spent", False, 1), ("failed", "free", True, 0)}
        ),
        "the same file always gets the same score": len(set(scores) - {None}) == 1,
        "recovery takes at most two minutes": max(seconds) <= RECOVERY_SECONDS,
    }
    broken = [promise for promise, kept in promises.items() if not kept]
    return Soak(faults, Counter(states), sum(n > 1 for n in attempts), max(seconds), broken)


def main(entries: int = 200, seed: int = 0, disk: Path | None = None) -> None:
    found = soak(entries, seed, disk)
    print(f"{found.faults.total()} faults: {dict(found.faults)}")
    print(f"{found.states.total()} entries: {dict(found.states)}; {found.retried} were tried again")
    print(f"The longest from upload to end: {found.longest:.0f} s")
    print(*(f"Missed: {own}" for own in found.broken_promises), sep="\n")
    sys.exit(bool(found.broken_promises))


if __name__ == "__main__":
    typer.run(main)
