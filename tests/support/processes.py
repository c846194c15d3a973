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
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import needs

COMMAND = [sys.executable, "-m", "leaderboard"]


def environment(**more):
    inherited = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    return inherited | {name: str(value) for name, value in more.items()}


def cellboard(*arguments, env=None, succeeds=True):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, env=env or environment(), capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stderr
    return done


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


@contextmanager
def running(command, ready, stop=signal.SIGTERM, **options):
    """Yield a process and its output so far, once that output matches `ready`."""
    with tempfile.NamedTemporaryFile("a") as log:
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, start_new_session=True, **options
        )
        output = Path(log.name).read_text
        try:
            wait_for(lambda: re.search(ready, output()) or process.poll() is not None, 180)
            assert process.poll() is None
            yield process, output()
        finally:
            process.send_signal(stop)
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(output())


@contextmanager
def serving(env, command="serve"):
    """Yield the site's address, its process, and what it printed."""
    with running([*COMMAND, command, "--port", 0], r"http://\S+", env=env) as (process, output):
        yield re.search(r"http://[\d.:]+", output)[0], process, output


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def redis(port):
    command = [needs.program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with running(command, "Ready to accept"):
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def postgres():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, server = (needs.program(name, *folders) for name in ("initdb", "postgres"))
    with tempfile.TemporaryDirectory() as folder:
        options, port = {"cwd": folder}, free_port()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        create = [initdb, "-D", "db", "-U", "cellboard", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **options)
        command = [server, "-D", "db", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with running(command, "ready to accept", signal.SIGINT, **options):
            yield f"postgresql://cellboard@127.0.0.1:{port}/postgres"
