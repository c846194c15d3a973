import os
import shutil
import socket
import subprocess
import sys

import polars as pl
import pytest
from django.core.management import call_command

from tests.support import needs
from tests.support.processes import cellboard, environment
from tests.support.screens import SCREEN


@pytest.fixture
def env(tmp_path):
    return environment(CELLBOARD_DATA=tmp_path / "data")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "leaderboard", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_commands_import_only_what_they_need(real_file, pred_file, tmp_path):
    assert imported_by("--help").isdisjoint({"numpy", "django"})
    modules = imported_by("run", "-ap", pred_file, "-ar", real_file, "-o", tmp_path)
    assert "numba" in modules
    assert modules.isdisjoint({"django", "scanpy", "pdex", "cell_eval2"})


def test_the_cache_is_reused_mended_and_never_stale(real_file, pred_file, tmp_path):
    real, cache = tmp_path / shutil.copy(real_file, tmp_path), tmp_path / "cache"

    def run(*options):
        cellboard("run", "-ap", pred_file, "-ar", real, "-o", tmp_path, *options)
        return (tmp_path / "results.csv").read_text()

    plain = run()
    assert set(pl.read_csv(tmp_path / "agg_results.csv")["context"]) == {"A", "B"}
    assert run("--cache-real", cache) == plain
    (stored,) = cache.glob("*/panel-0/2.npy")
    written = stored.stat().st_mtime_ns
    assert (run("--cache-real", cache), stored.stat().st_mtime_ns) == (plain, written)
    stored.write_bytes(stored.read_bytes()[:100])
    assert run("--cache-real", cache) == plain

    before = real.stat()
    SCREEN.write_prediction(real, skill=0.2, controls=50)
    os.utime(real, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run("--cache-real", cache) == run() != plain


def test_run_refuses_with_a_message_and_writes_nothing(real_file, pred, write, tmp_path):
    arguments = ["-ap", write(pred[:, 1:]), "-ar", real_file, "-o", tmp_path / "out"]
    error = cellboard("run", *arguments, succeeds=False).stderr
    assert "missing 1 of the 300 expected genes" in error
    assert "Traceback" not in error
    assert not (tmp_path / "out").exists()


def test_weak_data_is_refused_with_a_way_out_that_works(env):
    real = needs.data("datlinger2021_7500x2000_counts.h5ad")
    create = ["challenge", "create", "weak", "--real", real, "--control", "control"]
    error = cellboard(*create, env=env, succeeds=False).stderr
    assert "cannot support expr_mse_unbiased_capped_norm" in error
    assert "open at /challenges/weak/" in cellboard(*create, *error.split()[-2:], env=env).stdout
    assert "already exists" in cellboard(*create, env=env, succeeds=False).stderr


def test_the_data_directory_is_private(env, tmp_path):
    assert cellboard("user", "create", "first", env=env).stdout.splitlines()[-1].startswith("cb_")
    assert "already exists" in cellboard("user", "create", "first", env=env, succeeds=False).stderr
    for name in ("", "secret-key", "cellboard.sqlite3", "uploads", "references"):
        assert (tmp_path / "data" / name).stat().st_mode & 0o077 == 0


def test_a_busy_port_is_a_plain_error(env):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cellboard("demo", "--port", taken.getsockname()[1], env=env, succeeds=False)
    assert "Choose another with --port" in done.stderr


def test_migrations_match_the_models(db, capsys):
    call_command("makemigrations", dry_run=True)
    assert "No changes detected" in capsys.readouterr().out
