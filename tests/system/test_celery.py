"""Real cells, Chromium, gunicorn, Redis, Celery workers and PostgreSQL."""

import anndata
import httpx
import numpy as np
import pytest

from benchmarks.processes import cellboard, full_stack, serving, worker
from benchmarks.soak import FAULTS, soak
from tests.support import needs
from tests.support.browsing import password_in, reaches, sign_in, upload
from tests.support.screens import score, thinned

pytestmark = pytest.mark.slow


def test_from_upload_to_board(servers, page, write, tmp_path):
    cells = thinned(anndata.read_h5ad(needs.data(needs.H1)), seed=1)
    good = write(cells, "good.h5ad")
    with full_stack(tmp_path / "data") as (env, _, _), serving(env) as web:
        create = ["h1", "--real", needs.data(needs.H1), "--preset", "vcc2026"]
        assert "100%" in cellboard("challenge", "create", *create, env=env).stderr
        account = cellboard("user", "create", "first", "--team", "Blue", env=env).stdout
        (reference,) = (tmp_path / "data" / "references").iterdir()
        expected = score(good, reference, tmp_path / "summaries")["views"][0]["score"]
        board = f"{web.address}/challenges/h1/"
        assert httpx.get(f"{web.address}/healthz").json()["broker"] == "ok"
        sign_in(page, board, "first", password_in(account))
        upload(page, board, good, "noisy copy")
        assert "waiting for a worker" in reaches(page, "queued")

        cellboard("health", "--worker", env=env, succeeds=False)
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
            cellboard("health", "--worker", env=env)
            assert "shows version 2" in cellboard("rescore", "h1", "--wait", env=env).stdout

        page.goto(board)
        (row,) = page.locator(".board tbody tr").all_inner_texts()
        assert "Blue\nnoisy copy" in row
        assert "0.947" in page.locator(".board tfoot").inner_text()
        (entry,) = httpx.get(f"{board}board.json").json()["entries"]
        assert entry["score"] == round(expected, 4)


def test_nothing_is_lost_to_any_fault(servers):
    found = soak(entries=1, seed=0)
    assert (found.broken_promises, set(found.faults)) == ([], set(FAULTS))
    assert found.retried
