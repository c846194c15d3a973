"""A site that a release made opens with the same boards, and serves that release's client.

Each release that changes what is stored adds a site to tests/stored, and its commit here. A stored
site is never made again.
"""

import json
import shutil
from pathlib import Path

import httpx
import pytest

from benchmarks.processes import cellboard, environment, new_token, postgres, serving
from tests.support.released import PHASES, boards, make_site, released_env, submit

pytestmark = pytest.mark.slow

RELEASES = ["7ab190d"]
STORED = Path(__file__).parents[1] / "stored"


def check_upgrade(env, client_env, folder):
    before = json.loads((folder / "boards.json").read_text())
    with serving(env) as web:
        token = new_token("second", "--staff", env=env)
        assert boards(web, token) == before
        assert httpx.get(f"{web.address}/healthz").status_code == 200
        assert httpx.get(f"{web.address}/challenges/cup/entries/1/").status_code == 200

        client_env = client_env | {"CELLBOARD_TOKEN": token}
        where = ["--server", web.address, "--challenge", "cup", "--phase", "final"]
        assert (
            "training.h5ad" in cellboard("kit", *where, "-o", folder / "kit", env=client_env).stdout
        )
        for phase in PHASES:
            status = submit(folder / f"{phase}.h5ad", phase, web, client_env)
            assert status["score"] == before[phase]["entries"][0]["score"]

        rescore = ["rescore", "cup", "--phase", "main", "--rank", "delta_pearson", "--wait"]
        assert "shows version 3" in cellboard(*rescore, env=env).stdout
        old, new = (entry["score"] for entry in boards(web, token)["main"]["entries"])
        assert old == new != before["main"]["entries"][0]["score"]
        assert (
            "are public" in cellboard("phase", "reveal", "cup", "--phase", "final", env=env).stdout
        )


@pytest.mark.parametrize("commit", RELEASES)
def test_a_stored_site(commit, tmp_path):
    shutil.unpack_archive(STORED / f"site-{commit}.tar.xz", tmp_path, filter="data")
    env = environment(CELLBOARD_DATA=tmp_path / "data")
    assert "not migrated" in cellboard("health", env=env, succeeds=False).stderr
    cellboard("backup", tmp_path / "backup", env=env)
    assert "not migrated" in cellboard("health", env=env, succeeds=False).stderr
    cellboard("restore", tmp_path / "backup", env=env)
    check_upgrade(env, released_env(commit, tmp_path / "source", environment()), tmp_path)


@pytest.mark.oracle  # that release builds a Reference only on Python 3.11
def test_a_site_on_postgresql(servers, tmp_path):
    with postgres() as database:
        env = environment(CELLBOARD_DATA=tmp_path / "data", DATABASE_URL=database.address)
        released = released_env(RELEASES[0], tmp_path / "source", env)
        make_site(released, tmp_path)
        cellboard("backup", tmp_path / "backup", env=env)
        cellboard("restore", tmp_path / "backup", env=env)
        check_upgrade(env, released, tmp_path)
