"""Uploads to a real server: by other clients, in a race, and across kills."""

import json
import os
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import httpx
import pytest
from tusclient.client import TusClient

from benchmarks.processes import COMMAND, cellboard, environment, new_token, serving, wait_for
from leaderboard.checksum import checksum_of
from tests.support.browsing import follow, password_in, press, reaches, sign_in

pytestmark = pytest.mark.slow


@pytest.fixture
def env(tmp_path, real_file):
    env = environment(CELLBOARD_DATA=tmp_path / "data")
    cellboard("challenge", "create", "cup", "--real", real_file, env=env)
    return env


@pytest.fixture
def large(tmp_path):
    (tmp_path / "large.h5ad").write_bytes(os.urandom(1 << 20) * 100)
    return tmp_path / "large.h5ad"


def has_begun(path):
    with path.open("rb") as file:
        return any(file.read(9))


def api_of(web, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{web.address}/api/v1", headers=headers, timeout=60)


def test_twenty_at_once_against_a_quota_of_one(either_site, real_file):
    cellboard(
        "challenge", "create", "cup", "--real", real_file, "--total-quota", 1, env=either_site
    )
    token, together = new_token("first", env=either_site), Barrier(20)

    def begin(size):
        with api_of(web, token) as api:
            together.wait()
            return api.post(
                "challenges/cup/uploads", headers={"Upload-Length": str(size)}
            ).status_code

    with serving(either_site) as web, ThreadPoolExecutor(20) as pool:
        assert sorted(pool.map(begin, range(1, 21))) == [201] + [429] * 19


def test_tuspy_uploads_and_work_is_picked_up_after_a_kill(env, pred_file, tmp_path):
    token = new_token("first", env=env)
    with serving(env) as web:
        api = api_of(web, token)
        with closing(sqlite3.connect(tmp_path / "data" / "cellboard.sqlite3")) as database:
            wait_for(lambda: database.execute("SELECT * FROM evaluations_worker").fetchall())
        scorer = wait_for(web.scorer)
        scorer.suspend()  # so that the job is certain to be under way
        client = TusClient(
            f"{api.base_url}challenges/cup/uploads", {"Authorization": f"Bearer {token}"}
        )
        with pred_file.open("rb") as file:
            client.uploader(file_stream=file, chunk_size=300_000, metadata={"name": "é"}).upload()
        wait_for(lambda: api.get("submissions/1").json()["state"] == "scoring")
        web.stop(signal.SIGKILL)
        scorer.kill()
        web.start()
        wait_for(lambda: api.get("submissions/1").json()["state"] == "scored")
        found = api.get("submissions/1").json()
        assert (found["name"], found["checksum"]) == ("é", checksum_of(pred_file))
    assert "shows version 2" in cellboard("rescore", "cup", "--wait", env=env).stdout


def test_submit_checks_first_and_outlasts_a_restart(env, large, tmp_path):
    token = new_token("first", env=env)
    with serving(env) as web:
        command = ["submit", large, "--server", web.address, "--challenge", "cup", "--json"]
        assert "CELLBOARD_TOKEN" in cellboard(*command, succeeds=False).stderr
        theirs = environment(CELLBOARD_TOKEN=token)
        assert (
            json.loads(cellboard(*command, env=theirs, succeeds=False).stdout)["state"] == "error"
        )
        uploads = tmp_path / "data" / "uploads"
        assert not any(uploads.iterdir())

        arguments = [*COMMAND, *map(str, command), "--skip-check", "--wait"]
        with subprocess.Popen(arguments, env=theirs, stdout=subprocess.PIPE) as sender:
            wait_for(lambda: any(map(has_begun, uploads.iterdir())), pause=0.005)
            web.stop(signal.SIGKILL)
            web.start()
            found = json.loads(sender.communicate()[0])
    assert (found["state"], found["checksum"], sender.returncode) == (
        "refused",
        checksum_of(large),
        1,
    )


def test_a_browser_resumes_after_a_reload(env, large, page):
    account, offsets = cellboard("user", "create", "first", env=env).stdout, []

    def let_one_through(route):
        if route.request.method != "PATCH":
            return route.continue_()
        offsets.append(int(route.request.headers["upload-offset"]))
        return None if len(offsets) == 2 else route.continue_()

    with serving(env) as web:
        sign_in(page, f"{web.address}/challenges/cup/", "first", password_in(account))
        follow(page, "Upload a prediction")
        page.route("**/api/v1/uploads/*", let_one_through)
        page.get_by_label("Prediction").set_input_files(large)
        press(page, "Upload and score")
        page.get_by_text("MB/s").wait_for()
        wait_for(lambda: page.wait_for_timeout(20) or len(offsets) == 2)
        page.reload()
        assert "has stopped at 64.0" in page.locator("main").inner_text()
        page.get_by_label("Prediction").set_input_files(large)
        press(page, "Upload and score")
        reaches(page, "refused")
        (entry,) = page.request.get(f"{web.address}/api/v1/challenges/cup/submissions").json()
    assert (entry["checksum"], [own >> 20 for own in offsets]) == (
        checksum_of(large),
        [0, 64, 64],
    )
