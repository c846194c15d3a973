"""`cellboard backup` and `cellboard restore`, on both databases."""

import signal

import httpx
import pytest

from benchmarks.processes import cellboard, environment, new_token, postgres, serving, wait_for
from leaderboard.checksum import checksum_of

pytestmark = pytest.mark.slow

BYTES = {"Content-Type": "application/offset+octet-stream"}


def pages(web):
    board = f"{web.address}/challenges/cup/"
    return [httpx.get(board + own).text for own in ("", "board.json", "entries/1/", "resolution/")]


def test_a_backup_of_a_running_site_is_restored_after_a_kill(
    either_site, real_file, pred_file, tmp_path
):
    env = {name: own for name, own in either_site.items() if name != "CELERY_BROKER_URL"}
    cellboard("challenge", "create", "cup", "--real", real_file, env=env)
    env["CELLBOARD_TOKEN"], backup = new_token("first", env=env), tmp_path / "backup"
    content = pred_file.read_bytes()
    with serving(env) as web:
        headers = {"Authorization": f"Bearer {env['CELLBOARD_TOKEN']}"}
        api = httpx.Client(base_url=web.address, headers=headers)
        submit = ["submit", pred_file, "--server", web.address, "--challenge", "cup", "--wait"]
        cellboard(*submit, env=env)
        begun = {"Upload-Length": str(len(content))} | BYTES
        upload = api.post("/api/v1/challenges/cup/uploads", content=content[:999], headers=begun)
        before = pages(web)
        assert "all verified" in cellboard("backup", backup, env=env).stdout
        assert "is not empty" in cellboard("backup", backup, env=env, succeeds=False).stderr
        assert "in use" in cellboard("restore", backup, env=env, succeeds=False).stderr

        cellboard(*submit, env=env)  # which is in SQLite's log, and not in the backup
        web.stop(signal.SIGKILL)
        assert "The earlier files are in" in cellboard("restore", backup, env=env).stdout
        assert cellboard("health", env=env).stdout == "ok\n"
        web.start()
        assert pages(web) == before
        api.patch(
            upload.json()["url"], content=content[999:], headers=BYTES | {"Upload-Offset": "999"}
        )
        wait_for(lambda: api.get("/api/v1/submissions/2").json()["state"] == "scored")
        assert api.get("/api/v1/submissions/2").json()["checksum"] == checksum_of(pred_file)
    assert len(list((tmp_path / "data").glob("replaced_*/uploads/*"))) == 3

    elsewhere = environment(CELLBOARD_DATA=tmp_path / "another machine")
    if "DATABASE_URL" in env:
        assert (
            "backup is of PostgreSQL"
            in cellboard("restore", backup, env=elsewhere, succeeds=False).stderr
        )
        with postgres() as fresh:
            check_restores(backup, elsewhere | {"DATABASE_URL": fresh.address})
    else:
        check_restores(backup, elsewhere)


def check_restores(backup, env):
    assert "earlier" not in cellboard("restore", backup, env=env).stdout
    done = cellboard("rescore", "cup", "--rank", "expr_mae", "--wait", env=env)
    assert "shows version 2" in done.stdout


def test_damage_is_named_and_never_restored(real_file, tmp_path):
    data, backup = tmp_path / "data", tmp_path / "backup"
    env = environment(CELLBOARD_DATA=data)
    cellboard("challenge", "create", "cup", "--real", real_file, env=env)
    (screen,) = (data / "screens").iterdir()
    screen.write_bytes(b"damaged")
    assert "'real.h5ad', screens/" in cellboard("backup", backup, env=env, succeeds=False).stderr

    (backup / "data" / "secret-key").write_text("damaged")
    assert "'data/secret-key'" in cellboard("restore", backup, env=env, succeeds=False).stderr
    assert screen.exists()
    assert not (data / "restoring").exists()

    with (data / "cellboard.sqlite3").open("r+b") as database:
        database.seek(10 * 4096)
        database.write(b"\xff" * 4096)
    assert "database" in cellboard("health", env=env, succeeds=False).stderr
