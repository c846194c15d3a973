"""The `cellboard` command, and the servers it talks to, as real processes on free local ports."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil

COMMAND = [sys.executable, "-m", "leaderboard"]
NO_QUOTA = ("--daily-quota", 0)
Env = dict[str, str]
T = TypeVar("T")


def environment(**more: object) -> Env:
    ours = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "CELERY_BROKER_URL", "CELLBOARD_")
    inherited = {name: own for name, own in os.environ.items() if not name.startswith(ours)}
    return inherited | {name: str(value) for name, value in more.items()}


def find_program(name: str) -> str | None:
    """Debian keeps PostgreSQL's out of the path, and nginx out of all but root's."""
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))


def cellboard(
    *arguments: object, env: Env | None = None, succeeds: bool = True
) -> subprocess.CompletedProcess[str]:
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, env=env or environment(), capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done


def new_token(name: str, *options: str, env: Env) -> str:
    return cellboard("user", "create", name, *options, env=env).stdout.splitlines()[-1]


def wait_for(condition: Callable[[], T | None], seconds: float = 90, pause: float = 0.05) -> T:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Service:
    """A process that runs within a `with` block, and can be stopped and started on the way."""

    def __init__(
        self, command: Sequence[object], ready: str, stop: int = signal.SIGTERM, **options: Any
    ) -> None:
        self._command, self._ready, self._stop = list(map(str, command)), ready, stop
        self.options, self.address = options, ""
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115

    @property
    def output(self) -> str:
        return Path(self._log.name).read_text()

    def start(self) -> None:
        seen = len(self.output)
        self.process = subprocess.Popen(
            self._command,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
            **self.options,
        )
        ready = re.compile(self._ready)
        wait_for(lambda: ready.search(self.output, seen) or self.process.poll() is not None, 240)
        assert self.process.poll() is None, self.output

    def stop(self, by: int | None = None) -> None:
        if by != signal.SIGKILL:
            self.process.send_signal(by or self._stop)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def family(self) -> list[psutil.Process]:
        own = psutil.Process(self.process.pid)
        return [own, *own.children(recursive=True)]

    def scorer(self) -> psutil.Process | None:
        """Only once it runs its own program: suspended any sooner, it would hold its parent up."""
        for own in self.family():
            with suppress(psutil.Error):
                if "leaderboard.evaluations.child" in own.cmdline():
                    return own
        return None

    def __enter__(self) -> "Service":
        self.start()
        return self

    def __exit__(self, error: object, *_more: object) -> None:
        self.stop()
        if error:
            print(self.output[-6000:])
        self._log.close()


def serving(env: Env, command: str = "serve") -> Service:
    port = free_port()
    service = Service([*COMMAND, command, "--port", port], r"http://\S+", env=env)
    service.address = f"http://127.0.0.1:{port}"
    return service


def worker(env: Env) -> Service:
    return Service([*COMMAND, "worker"], r"celery@\S+ ready", env=env)


def redis() -> Service:
    port = free_port()
    command = [find_program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    service = Service(command, "Ready to accept")
    service.address = f"redis://127.0.0.1:{port}/0"
    return service


@contextmanager
def postgres() -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as folder:
        options: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        create = ["-D", "db", "-U", "cellboard", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(
            [str(find_program("initdb")), *create], check=True, capture_output=True, **options
        )
        port = free_port()
        command = [find_program("postgres"), "-D", "db", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with Service(command, "ready to accept", signal.SIGINT, **options) as service:
            service.address = f"postgresql://cellboard@127.0.0.1:{port}/postgres"
            yield service


@contextmanager
def full_stack(data: Path, **more: object) -> Iterator[tuple[Env, Service, Service]]:
    """The environment of a site on PostgreSQL and Redis, and those two."""
    with postgres() as database, redis() as broker:
        named = {"DATABASE_URL": database.address, "CELERY_BROKER_URL": broker.address}
        yield environment(CELLBOARD_DATA=data, **named, **more), database, broker
