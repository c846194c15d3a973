"""The same numbers as cell-eval2 0.20.0, got from its own commands."""

import sys

import anndata
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from scoring.build import build_reference
from scoring.config import EvalConfig
from scoring.reference import load_reference
from scoring.simulate import Simulation
from tests.support import needs
from tests.support.processes import cellboard
from tests.support.screens import score, thinned

SETTINGS = ["--preset", "vcc2026", "--pert-col", "target_gene", "--set", "de.backend=pdex"]


def cell_eval2(*arguments):
    needs.oracle()
    from cell_eval2.cli import main

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["cell-eval2", *map(str, arguments)])
        main()


def means(path):
    return pl.read_csv(path).filter(statistic="mean").drop("statistic").row(0, named=True)


@pytest.fixture(scope="module")
def h1(tmp_path_factory):
    """Both programs' results for a noisy copy of the H1 cells."""
    real, out = needs.data(needs.H1), tmp_path_factory.mktemp("h1")
    pred = out / "pred.h5ad"
    thinned(anndata.read_h5ad(real), seed=0).write_h5ad(pred)
    cell_eval2("baseline", "-ar", real, "-o", out, "--save-pred", out / "base.h5ad", *SETTINGS)
    bundle = ["--real", real, "--baseline", out / "base.h5ad", "-o", out / "bundle"]
    cell_eval2("prep-real-bundle", *bundle, *SETTINGS)
    cell_eval2("run", "-ap", pred, "-ar", real, "-o", out, "--ceiling", *SETTINGS)
    scored = ["--user-agg", out / "agg_results.csv", "--real-bundle", out / "bundle"]
    cell_eval2("score", *scored, "-o", out / "score.csv")

    cellboard("run", "-ap", pred, "-ar", real, "-o", out / "ours")
    folder = build_reference(real, "h1", EvalConfig(), out)
    return out, load_reference(folder), score(pred, folder, out / "summaries")["report"]["overall"]


@pytest.mark.parametrize("table", ["results.csv", "agg_results.csv"])
def test_run_writes_the_same_tables(h1, table):
    ours, theirs = pl.read_csv(h1[0] / "ours" / table), pl.read_csv(h1[0] / table)
    assert_frame_equal(ours, theirs, check_row_order=False, rel_tol=0, abs_tol=1e-6)


def test_baseline(h1):
    out, reference, overall = h1
    labels = reference.rules.perturbations
    for label, metric, value in pl.read_csv(out / "baseline_results.csv").iter_rows():
        ours = reference.anchors["all"].baseline[metric][labels.index(label)]
        assert ours == pytest.approx(value, abs=1e-6, nan_ok=True)
    ours = {name: figure["baseline"] for name, figure in overall["metrics"].items()}
    assert ours == pytest.approx(means(out / "bundle" / "baseline_agg.csv"), abs=1e-6)


def test_replicate(h1):
    theirs = pl.read_parquet(h1[0] / "bundle" / "anchor_agg.parquet")
    ours = {name: figure["replicate"] for name, figure in h1[2]["metrics"].items()}
    assert ours == pytest.approx(dict(theirs.select("metric", "replicate").iter_rows()), abs=1e-6)


def test_ceiling(h1):
    theirs = dict(pl.read_csv(h1[0] / "ceiling_agg.csv").fill_nan(None).iter_rows())
    ours = {name: figure["ceiling"] for name, figure in h1[2]["metrics"].items()}
    assert ours == pytest.approx(theirs, abs=1e-6)
    assert round(ours["pds_cosine"], 3) == 0.947


def test_score(h1):
    theirs = dict(pl.read_csv(h1[0] / "score.csv").select("metric", "from_replicate").iter_rows())
    ours = {name: f["score"] for name, f in h1[2]["metrics"].items() if f["score"] is not None}
    assert ours | {"avg_score": h1[2]["score"]} == pytest.approx(theirs, abs=1e-6)


def test_means_agree_on_a_sparse_screen_with_unequal_groups(tmp_path):
    screen = Simulation(targets=12, cells=120, controls=700, genes=1500, depth=5000, strength=0.5)
    real, pred = tmp_path / "real.h5ad", tmp_path / "pred.h5ad"
    screen.write_real(real)
    screen.write_prediction(pred, skill=0.6, controls=10)
    cells = anndata.read_h5ad(real)
    kept = np.random.default_rng(0).permutation(cells.n_obs)[: cells.n_obs * 2 // 3]
    cells[kept].write_h5ad(real)

    cell_eval2("run", "-ap", pred, "-ar", real, "-o", tmp_path, *SETTINGS)
    cellboard("run", "-ap", pred, "-ar", real, "-o", tmp_path / "ours")
    ours, theirs = (means(folder / "agg_results.csv") for folder in (tmp_path / "ours", tmp_path))
    assert ours == pytest.approx(theirs, abs=1e-3)
