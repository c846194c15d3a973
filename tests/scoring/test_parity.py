"""A challenge gives the same numbers as cell-eval2 0.20.0, got from its own commands."""

import anndata
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.processes import cellboard
from scoring.build import build_reference
from scoring.reference import load_reference
from tests.support import needs
from tests.support.oracle import cell_eval2, means
from tests.support.screens import VCC2026, score, thinned

pytestmark = pytest.mark.oracle

SETTINGS = ["--preset", "vcc2026", "--pert-col", "target_gene", "--set", "de.backend=pdex"]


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

    cellboard("run", "-ap", pred, "-ar", real, "-o", out / "ours", *SETTINGS)
    folder = build_reference(real, "h1", VCC2026, out)
    return out, load_reference(folder), score(pred, folder, out / "summaries")["views"][0]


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
