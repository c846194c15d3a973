import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from benchmarks.processes import (
    COMMAND,
    Service,
    cellboard,
    environment,
    wait_for,
)

pytestmark = pytest.mark.slow

MANAGE = [sys.executable, Path(__file__).parents[2] / "manage.py"]


def test_the_deployment_checks_are_clean(tmp_path):
    env = environment(CELLBOARD_DATA=tmp_path, CELLBOARD_URL="https://board.example.org")
    done = subprocess.run([*MANAGE, "check", "--deploy"], env=env, capture_output=True, text=True)
    assert "no issues (0 silenced)" in done.stdout, done.stderr


def test_a_worker_that_cannot_use_its_device_says_so(tmp_path):
    env = environment(CELLBOARD_DATA=tmp_path, CELLBOARD_DEVICE="cuda", CUDA_VISIBLE_DEVICES="")
    assert "'.[gpu]'" in cellboard("worker", env=env, succeeds=False).stderr


def test_the_scheduler_does_the_chores_with_no_worker(tmp_path):
    env, left = environment(CELLBOARD_DATA=tmp_path), tmp_path / "tmp" / "left by a killed job"
    left.parent.mkdir()
    left.touch()
    os.utime(left, (0, 0))
    with Service([*COMMAND, "scheduler"], "", env=env):
        wait_for(lambda: not left.exists())


def test_a_worker_needs_the_sites_data_directory(real_file, tmp_path):
    database = f"sqlite:///{tmp_path}/database"
    env = environment(CELLBOARD_DATA=tmp_path / "data", DATABASE_URL=database)
    cellboard("challenge", "create", "cup", "--real", real_file, env=env)
    assert cellboard("health", env=env).stdout == "ok\n"
    env["CELLBOARD_DATA"] = str(tmp_path / "not mounted")
    for command in ("worker", "health"):
        assert "There is no data directory" in cellboard(command, env=env, succeeds=False).stderr
    (tmp_path / "not mounted").mkdir()  # so neither has made it
    for command in ("worker", "health", "serve"):
        assert "not the data directory" in cellboard(command, env=env, succeeds=False).stderr


def test_compose_passes_on_every_variable_that_the_manual_lists():
    root = Path(__file__).parents[2]
    listed = re.findall(r"^\| `([A-Z_]+)` \|", (root / "docs/operations.md").read_text(), re.M)
    compose = yaml.safe_load((root / "docker-compose.yml").read_text())
    assert set(listed) - set(compose["services"]["worker"]["environment"]) == {"CELLBOARD_DATA"}
