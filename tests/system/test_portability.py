"""A participant's commands and the Python API, where Unix's own functions are missing.

WINDOWS_PYTHON names a command that starts a real Windows Python, such as one under Wine, with
Cellboard importable. Without it, this Python stands in.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import anndata
import polars as pl
import pytest

from benchmarks.processes import cellboard, environment, new_token, serving
from scoring import compute_metrics
from tests.support.forms import shuffled
from tests.support.oracle import assert_same_rows
from tests.support.screens import with_matrix

pytestmark = pytest.mark.slow

STAND_IN = [sys.executable, Path(__file__).parents[1] / "support" / "without_unix.py"]
API = """
import anndata, scoring, scoring.keys
scoring.keys.MOST_IN_MEMORY = 1000  # so that values go to a mapped scratch file
pred = anndata.read_h5ad('csc.h5ad')
scoring.compute_metrics(pred, anndata.read_h5ad('real.h5ad', backed='r')).write_csv('api.csv')
"""


def run(folder, *arguments, succeeds=True, **variables):
    python = shlex.split(os.environ.get("WINDOWS_PYTHON", ""))
    if python and arguments[0] != "-c":
        python += ["-m", "leaderboard"]
    (scratch := folder / "scratch").mkdir(exist_ok=True)
    env = environment(TMPDIR=scratch, **variables)
    done = subprocess.run(
        [*(python or STAND_IN), *arguments], cwd=folder, env=env, capture_output=True, text=True
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    assert not list(scratch.iterdir())
    return done.stdout + done.stderr


def test_from_the_kit_to_the_board(real_file, pred_file, tmp_path):
    env = environment(CELLBOARD_DATA=tmp_path / "data")
    cellboard("challenge", "create", "cup", "--real", real_file, env=env)
    token = new_token("first", env=env)
    shuffled(anndata.read_h5ad(pred_file)).write_h5ad(tmp_path / "gzip.h5ad", compression="gzip")
    with serving(env) as web:
        where = ["--server", web.address, "--challenge", "cup"]
        for _ in range(2):  # the second time, every file is there already
            run(tmp_path, "kit", *where, CELLBOARD_TOKEN=token)
            run(tmp_path, "prep", "gzip.h5ad", "--kit", "kit", "-o", "entry.vcc")
        assert "valid entry" in run(tmp_path, "check", "entry.vcc", "--kit", "kit")
        assert "is scored" in run(
            tmp_path, "submit", "entry.vcc", *where, "--wait", CELLBOARD_TOKEN=token
        )


def test_local_scoring(real_file, pred, write, tmp_path):
    write(anndata.read_h5ad(real_file), "real.h5ad")
    expected = compute_metrics(pred, real_file)
    write(with_matrix(pred, pred.X.tocsc()), "csc.h5ad")
    caches = ["--cache-real", "real", "--cache-pred", "pred"]
    for _ in range(2):
        run(tmp_path, "run", "-ap", "csc.h5ad", "-ar", "real.h5ad", *caches, "-o", "out")
        assert_same_rows(pl.read_csv(tmp_path / "out" / "results.csv"), expected, 1e-9)
        next(tmp_path.glob("real/*/panel-1/9.npy")).write_bytes(b"a damaged cache")
    run(tmp_path, "-c", API)
    assert_same_rows(pl.read_csv(tmp_path / "api.csv"), expected, 1e-9)


def test_the_servers_commands_say_what_they_need(tmp_path):
    for command in (["serve", "--port", "0"], ["health"], ["user", "create", "first"]):
        said = run(tmp_path, *command, succeeds=False).strip()
        assert said == "Error: The commands that run or manage a site need Linux or macOS."
