import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx

from benchmarks.processes import (
    COMMAND,
    Service,
    cellboard,
    environment,
    new_token,
    postgres,
    serving,
    wait_for,
)
from tests.support import needs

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
        assert cellboard("health", env=env).stdout == "ok\n"


def test_a_backup_of_a_running_site_restores_to_the_same_boards(
    either_site, real_file, pred_file, tmp_path
):
    """By the steps of docs/operations.md: first the database, and then the files."""
    env = {name: own for name, own in either_site.items() if name != "CELERY_BROKER_URL"}
    cellboard("challenge", "create", "cup", "--real", real_file, env=env)
    env["CELLBOARD_TOKEN"], copy, dump = (
        new_token("first", env=env),
        tmp_path / "copy",
        tmp_path / "dump",
    )

    def pages(web):
        board = f"{web.address}/challenges/cup/"
        return [
            httpx.get(board + own).text for own in ("", "board.json", "entries/1/", "resolution/")
        ]

    def same_and_can_be_rescored(restored):
        with serving(restored) as web:
            assert pages(web) == before
        done = cellboard("rescore", "cup", "--rank", "expr_mae", "--wait", env=restored)
        assert "shows version 2" in done.stdout

    with serving(env) as web:
        cellboard(
            "submit", pred_file, "--server", web.address, "--challenge", "cup", "--wait", env=env
        )
        before = pages(web)
        if "DATABASE_URL" in env:
            subprocess.run(
                [needs.program("pg_dump"), "-Fc", "-f", dump, env["DATABASE_URL"]], check=True
            )
        else:
            with closing(sqlite3.connect(tmp_path / "data" / "cellboard.sqlite3")) as database:
                database.execute("VACUUM INTO ?", [str(dump)])
        shutil.copytree(tmp_path / "data", copy, ignore=shutil.ignore_patterns("tmp", "*.sqlite3*"))
    shutil.rmtree(tmp_path / "data")
    if "DATABASE_URL" in env:
        with postgres() as fresh:
            subprocess.run([needs.program("pg_restore"), "-d", fresh.address, dump], check=True)
            same_and_can_be_rescored(environment(CELLBOARD_DATA=copy, DATABASE_URL=fresh.address))
    else:
        dump.rename(copy / "cellboard.sqlite3")
        same_and_can_be_rescored(environment(CELLBOARD_DATA=copy))
