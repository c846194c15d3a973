import socket
import subprocess
import sys

import anndata
import pytest
from django.core.management import call_command

from benchmarks.processes import cellboard, environment
from tests.support import needs
from tests.support.oracle import ours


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


def test_run_refuses_with_a_message_and_writes_nothing(real_file, pred, write, tmp_path):
    arguments = ["-ap", write(pred[:, 1:]), "-ar", real_file, "-o", tmp_path / "out"]
    error = cellboard("run", *arguments, succeeds=False).stderr
    assert "missing 1 of the 300 expected genes" in error
    assert "Traceback" not in error
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_weak_data_is_refused_with_a_way_out_that_works(env):
    real = needs.data(needs.DATLINGER)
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


@pytest.mark.slow
def test_score_refuses_tables_of_other_data_or_settings(real_file, pred_file, write, tmp_path):
    ours("run", "-ap", pred_file, "-ar", real_file, "-o", tmp_path, "--no-target-genes")
    other = write(anndata.read_h5ad(real_file)[1:])
    ours("baseline", "-ar", other, "-o", tmp_path)
    tables = ["--user-agg", tmp_path / "agg_results.csv"]
    tables += ["--baseline-agg", tmp_path / "baseline_agg.csv"]
    error = cellboard("score", *tables, succeeds=False).stderr
    assert "differ in: target_gene_map, real_cells" in error
    assert "avg_score" in cellboard("score", *tables, "--allow-config-mismatch").stdout


@pytest.mark.slow
def test_a_metric_that_ranks_though_a_replicate_gains_nothing_is_named(env):
    create = ["challenge", "create", "old", "--real", needs.data(needs.H1), "--preset", "vcc2025"]
    assert "expr_mae ranks, but a replicate" in cellboard(*create, env=env).stderr


@pytest.mark.slow
def test_from_one_file_to_two_phases(env, real_file, tmp_path):
    sets = tmp_path / "sets"
    said = cellboard("split", "screen", real_file, "-o", sets, "--shares", 1, 1, 1).stdout
    assert "Final: 6 targets" in said
    assert "exists" in cellboard("split", "screen", real_file, "-o", sets, succeeds=False).stderr
    rank = ["--rank", "pds_cosine"]
    first = ["--real", sets / "validation.h5ad", "--training", sets / "training.h5ad", *rank]
    cellboard("challenge", "create", "cup", *first, env=env)
    final = ["phase", "create", "cup", "Final", "--final", *rank, "--real"]
    error = cellboard(*final, sets / "training.h5ad", env=env, succeeds=False).stderr
    assert "shares 6 targets with the training set" in error
    said = cellboard(*final, sets / "final.h5ad", env=env).stdout
    assert "?phase=final" in said
    assert "cellboard phase open cup" in said
    cellboard("phase", "open", "cup", "--phase", "final", env=env)
    assert "'main', 'final'" in cellboard("rescore", "cup", env=env, succeeds=False).stderr
    assert "are public" in cellboard("phase", "reveal", "cup", "--phase", "final", env=env).stdout
