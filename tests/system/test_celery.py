"""Real cells, Chromium, gunicorn, Redis, a Celery worker and PostgreSQL."""

import anndata
import httpx
import numpy as np
import psycopg
import pytest

from tests.support import needs
from tests.support.browsing import password_in, reaches, sign_in, upload
from tests.support.processes import (
    COMMAND,
    cellboard,
    environment,
    free_port,
    postgres,
    redis,
    running,
    serving,
    wait_for,
)
from tests.support.screens import score, thinned


@pytest.fixture
def stack(tmp_path):
    """The environment of a site with the H1 challenge, and the port its Redis will take."""
    port = free_port()
    with postgres() as database:
        env = environment(
            CELLBOARD_DATA=tmp_path / "data",
            DATABASE_URL=database,
            CELERY_BROKER_URL=f"redis://127.0.0.1:{port}/0",
        )
        create = ["h1", "--real", needs.data(needs.H1), "--preset", "vcc2026"]
        assert "100%" in cellboard("challenge", "create", *create, env=env).stderr
        yield env, port


def worker(env):
    return running([*COMMAND, "worker"], r"celery@\S+ ready", env=env)


def test_from_upload_to_board(stack, page, write, tmp_path):
    env, port = stack
    account = cellboard("user", "create", "first", "--team", "Blue", "--staff", env=env).stdout
    cells = thinned(anndata.read_h5ad(needs.data(needs.H1)), seed=1)
    good = write(cells, "good.h5ad")
    (reference,) = (tmp_path / "data" / "references").iterdir()
    expected = score(good, reference, tmp_path / "summaries")["report"]["overall"]["score"]

    with redis(port), serving(env) as (site, _, _):
        board, json = f"{site}/challenges/h1/", f"{site}/api/v1/challenges/h1/leaderboard"
        assert httpx.get(f"{site}/healthz").json()["broker"] == "ok"
        sign_in(page, board, "first", password_in(account))
        upload(page, board, good, "noisy copy")
        assert "waiting for a worker" in reaches(page, "queued")
        assert httpx.get(json).json()["entries"] == []

        with worker(env):
            assert f"{expected:.2f}" in reaches(page, "scored")
            page.locator(".forest .main-svg").last.wait_for()
            assert page.locator(".forest.js-plotly-plot").count() == 6

            wrong_genes = write(cells[:, 1:], "genes.h5ad")
            cut = tmp_path / "cut.h5ad"
            cut.write_bytes(good.read_bytes()[:-1000])
            cells.X.data[0] = np.nan
            causes = {write(cells): "1 NaN", wrong_genes: "missing 1 of the 1,000", cut: "cut off"}
            for path, cause in causes.items():
                upload(page, board, path, "broken")
                assert cause in reaches(page, "refused")

            page.goto(board)
            page.get_by_role("button", name="Rescore all entries").click()
            wait_for(lambda: httpx.get(json).json()["scoring_version"] == 2)

        page.goto(board)
        (row,) = page.locator(".board tbody tr").all_inner_texts()
        assert "Blue\nnoisy copy" in row
        assert "0.947" in page.locator(".board tfoot").inner_text()
        assert [entry["score"] for entry in httpx.get(json).json()["entries"]] == [
            round(expected, 4)
        ]

    with psycopg.connect(env["DATABASE_URL"]) as database:
        query = "SELECT state, score FROM evaluations_evaluation ORDER BY id"
        rows = database.execute(query).fetchall()
    assert rows == 2 * [("scored", pytest.approx(expected)), *[("refused", None)] * 3]


def test_a_job_whose_message_was_lost_is_still_scored(stack):
    env, port = stack
    token = cellboard("user", "create", "first", env=env).stdout.splitlines()[-1]
    with serving(env) as (site, _, _), needs.data(needs.H1).open("rb") as file:
        api = httpx.Client(base_url=f"{site}/api/v1", headers={"Authorization": f"Bearer {token}"})
        number = api.post("challenges/h1/submissions", files={"file": file}).json()["id"]
        with redis(port), worker(env):
            wait_for(lambda: api.get(f"submissions/{number}").json()["state"] == "scored")
