"""The default: SQLite and a local worker, with nothing else installed."""

import os
import re
import signal

import httpx
import psutil

from tests.support.browsing import password_in, reaches, sign_in, upload
from tests.support.processes import cellboard, environment, serving, wait_for


def curve_names(page):
    page.locator(".curves .legendtext").last.wait_for()
    return page.locator(".curves .legendtext").all_text_contents()


def test_the_demo_serves_filled_boards_and_scores_a_sample_on_each(page, tmp_path):
    with serving(environment(CELLBOARD_DATA=tmp_path), "demo") as (site, process, output):
        board, json = f"{site}/challenges/demo/", f"{site}/api/v1/challenges/demo/leaderboard"
        entries = httpx.get(json).json()["entries"]
        assert len(entries) == 9
        assert all(entry["simulated"] and "(simulated)" in entry["team"] for entry in entries)
        assert entries[0]["score"] > 0.7 > 0.1 > entries[-1]["score"]
        assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        assert "DEBUG" not in httpx.get(f"{site}/nowhere").text
        assert httpx.get(board, headers={"Host": "elsewhere.example"}).status_code == 400

        sign_in(page, board, "demo", password_in(output))
        upload(page, board, re.search(r"To upload: +(.+)", output)[1], "sample")
        reaches(page, "scored")
        page.locator(".forest .main-svg").last.wait_for()
        assert page.locator(".forest").first.locator(".ytick").all_text_contents() == [
            "All (96)",
            *(f"Context {name} (96)" for name in "ABC"),
            *(f"{strength} effects (32)" for strength in ("Weak", "Medium", "Strong")),
        ]
        assert len(httpx.get(json).json()["entries"]) == 10

        de20, auspc = re.findall(r"A board: +(.+)\nTo upload: +(.+)", output)[1:]
        upload(page, *de20, "sample")
        assert "Pearson delta, DE20" in reaches(page, "scored")
        page.locator(".forest .main-svg").last.wait_for()
        assert (page.locator(".forest").count(), page.locator(".curves").count()) == (5, 0)
        rows = [text.split()[0] for text in page.locator(".forest .ytick").all_text_contents()[:5]]
        assert rows == ["All", "combo_seen0", "combo_seen1", "combo_seen2", "unseen_single"]

        upload(page, *auspc, "<b>sample</b>")
        assert "standard error" in reaches(page, "scored")
        references = ["Real cells", "MLP", "Training mean", "Mean"]
        assert curve_names(page) == ["<b>sample</b>", *references]
        assert page.locator(".curves .errorbar").count() == 7 * 5
        assert (page.locator(".forest").count(), page.locator(".splits tbody tr").count()) == (
            0,
            21,
        )
        page.goto(auspc[0])
        assert curve_names(page)[:2] == ["Aspen (simulated)", "Visitor (simulated)"]


def scorer_of(server):
    """Only once it runs its own program: suspended any sooner, it would hold its parent up."""
    children = psutil.Process(server.pid).children(recursive=True)
    return next((own for own in children if "leaderboard.evaluations.child" in own.cmdline()), None)


def test_work_is_picked_up_after_a_kill(real_file, pred_file, tmp_path):
    env = environment(CELLBOARD_DATA=tmp_path)
    cellboard("challenge", "create", "cup", "--real", real_file, env=env)
    token = cellboard("user", "create", "first", env=env).stdout.splitlines()[-1]
    api = httpx.Client(headers={"Authorization": f"Bearer {token}"})

    def state():
        return api.get(f"{site}/api/v1/submissions/1").json()["state"]

    with serving(env) as (site, process, _), pred_file.open("rb") as file:
        scorer = wait_for(lambda: scorer_of(process))
        scorer.suspend()  # so that the job is certain to be under way
        api.post(f"{site}/api/v1/challenges/cup/submissions", files={"file": file})
        wait_for(lambda: state() == "scoring")
        os.killpg(process.pid, signal.SIGKILL)
        scorer.kill()
    with serving(env) as (site, _, _):
        wait_for(lambda: state() == "scored")
    assert "shows version 2" in cellboard("rescore", "cup", "--wait", env=env).stdout
