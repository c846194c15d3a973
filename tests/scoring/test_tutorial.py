"""What cell-eval2's tutorial does, with only the import or the command's name changed."""

import json
import shlex
from pathlib import Path

import anndata
import numpy as np
import polars as pl
import pytest
from scipy import sparse

from benchmarks.processes import cellboard
from scoring import (
    EvalConfig,
    FilterParams,
    aggregate_metrics,
    compute_ceiling,
    compute_metrics,
    precompute_cache,
)
from scoring.config import DEParams
from scoring.partition import aggregate_partials
from scoring.scale import score_streaming
from tests.support import needs
from tests.support.oracle import assert_same_rows, column

pytestmark = pytest.mark.filterwarnings("ignore:No measured gene")

LABELS = {"pert_col": "target_gene", "control": "non-targeting"}
PDEX = DEParams(backend="pdex")


@pytest.fixture(scope="module")
def real():
    return anndata.read_h5ad(needs.data(needs.H1))


def like(real, counts):
    return anndata.AnnData(sparse.csr_matrix(np.rint(counts), dtype="f4"), real.obs, real.var)


@pytest.fixture(scope="module")
def good(real):
    """Each perturbation's real mean, with noise."""
    means = real.to_df().groupby(real.obs.target_gene, observed=True).transform("mean").to_numpy()
    return like(real, means * np.random.default_rng(1).lognormal(0, 0.35, real.shape))


@pytest.fixture(scope="module")
def flat(real):
    return like(real, np.tile(real.to_df().mean(), (real.n_obs, 1)))


@pytest.fixture
def shell(good, real, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good.write_h5ad("pred_good.h5ad")
    real.write_h5ad("real.h5ad")
    return lambda line: cellboard(*shlex.split(line))


def names(rows):
    return set(rows["metric"])


def files(folder):
    return {path.name for path in Path(folder).iterdir()}


def test_a_first_evaluation(good, flat, real, tmp_path):
    rows = compute_metrics(good, real, metrics=["expr_mae", "pds_l1"], **LABELS)
    assert (rows.columns, rows.height) == (["perturbation", "metric", "value"], 10)
    means = column(aggregate_metrics(rows), "mean")
    assert means == pytest.approx({"expr_mae": 0.03, "pds_l1": 1}, abs=0.015)
    worse = aggregate_metrics(compute_metrics(flat, real, metrics=["pds_l1"], **LABELS))
    assert worse["mean"].item() == pytest.approx(0.55, abs=0.051)

    good.write_h5ad(tmp_path / "pred.h5ad")
    old_names = ["mae", "discrimination_score_l1", "expr_mae"]
    assert compute_metrics(str(tmp_path / "pred.h5ad"), real, metrics=old_names, **LABELS).equals(
        rows
    )


@pytest.mark.parametrize(("profile", "n"), [("full", 54), ("anndata", 13), ("de", 41), ("pds", 1)])
def test_profiles(profile, n, good, real):
    config = EvalConfig(metrics=profile, de=PDEX, device="cpu", **LABELS)
    assert aggregate_metrics(compute_metrics(good, real, config=config)).height == n


def test_metrics_that_are_recognised_and_skipped(good, real):
    asked = ["edistance_pearson", "pearson_edistance", "clustering_agreement", "pds_l1"]
    with pytest.warns(
        UserWarning, match="Skipping 'edistance_pearson', 'pearson_edistance', 'clus"
    ):
        assert names(compute_metrics(good, real, metrics=asked, **LABELS)) == {"pds_l1"}


def test_direction_metrics(good, real):
    kinds = ("precision", "sensitivity", "sensitivity_universe")
    config = EvalConfig(metrics=[f"de_wilcoxon_direction_{k}" for k in kinds], de=PDEX, **LABELS)
    rows = compute_metrics(good, real, config=config)
    assert rows.pivot(on="metric", index="perturbation", values="value").shape == (5, 4)


def test_the_ceiling(real):
    config = EvalConfig(metrics="vcc", input_type="counts", de=PDEX, **LABELS)
    rows, ceilings = compute_ceiling(real, config=config, seed=0)
    # The tutorial prints 0.947 for pds_l1, but cell-eval2 0.20.0 itself gives this.
    expected = {"expr_mae": np.nan, "pds_l1": 0.974, "de_wilcoxon_overlap": 0.298}
    assert column(ceilings, "ceiling") == pytest.approx(expected, abs=5e-4, nan_ok=True)
    assert names(rows) == {"pds_l1", "de_wilcoxon_overlap"}


def test_standards_and_yaml(good, real, tmp_path):
    assert EvalConfig() == EvalConfig.v2() != EvalConfig.v1() == EvalConfig.legacy()
    assert EvalConfig.from_preset("cell_eval_0_7_6") == EvalConfig.from_preset("cell-eval-0.7.6")
    between = EvalConfig(
        control_source="pred",
        filter=FilterParams(filter_gene_min_cpm_cell=None),
        de=DEParams(fdr_scope="global"),
    )
    between.to_yaml(tmp_path / "config.yaml")
    assert EvalConfig.from_yaml(tmp_path / "config.yaml") == between

    rows = compute_metrics(good, real, config=EvalConfig.v1(), metrics="anndata", **LABELS)
    distances = {f"discrimination_score_{name}" for name in ("l1", "l2", "cosine")}
    assert names(rows) == {"mae", "mae_delta", "mse", "mse_delta", "pearson_delta", *distances}


def test_caches(good, flat, real, tmp_path):
    def config(name):
        folders = {"cache_real": str(tmp_path / "real"), "cache_pred": str(tmp_path / name)}
        return EvalConfig(metrics="anndata", **folders, **LABELS)

    precompute_cache(real, side="real", config=config("good"))
    (entry,) = files(tmp_path / "real")
    for name, pred in (("good", good), ("flat", flat)):
        plain = compute_metrics(pred, real, metrics="anndata", **LABELS)
        assert compute_metrics(pred, real, config=config(name)).equals(plain)
    assert files(tmp_path / "real") == {entry}


@pytest.mark.oracle
def test_archives_and_partitions(good, real, tmp_path):
    paths = [str(tmp_path / name) for name in ("pred.shad", "real.shad")]
    for cells, path in zip((good, real), paths, strict=True):
        needs.module("cellstream").write_sharded(cells, path, group_by="target_gene", n_workers=1)
    config = EvalConfig(metrics="anndata", **LABELS)
    whole = score_streaming(*paths, config=config)
    assert_same_rows(whole, compute_metrics(good, real, config=config), 1e-12)
    for i in range(2):
        score_streaming(
            *paths, config=config, fraction=2, index=i, partial_out=f"{tmp_path}/parts/"
        )
    rows, aggregates = aggregate_partials(f"{tmp_path}/parts/")
    assert rows.equals(whole)
    assert aggregates.equals(aggregate_metrics(whole))


SETTINGS = (
    "--profile vcc --pert-col target_gene --control non-targeting --input-type counts "
    "--set de.backend=pdex"
)


@pytest.mark.slow
def test_baseline_run_and_score(shell):
    shell(f"baseline -ar real.h5ad -o baseline/ {SETTINGS}")
    shown = shell(f"run -ap pred_good.h5ad -ar real.h5ad -o user/ {SETTINGS}").stdout
    assert "pds_l1 higher 1.0000 5" in " ".join(shown.split())
    assert files("user") == {"results.csv", "agg_results.csv", "run_meta.json", "run_params.yaml"}
    assert EvalConfig.from_yaml("user/run_params.yaml").de.backend == "pdex"
    assert json.loads(Path("user/run_meta.json").read_text())["metrics"][-1] == "expr_mae"
    shell(
        "score --user-agg user/agg_results.csv --baseline-agg baseline/baseline_agg.csv "
        "-o user/from_baseline.csv"
    )
    *scores, average = column(pl.read_csv("user/from_baseline.csv"), "from_baseline").values()
    assert (len(scores), scores[-1], average) == (3, 1, pytest.approx(np.mean(scores)))


def test_the_ceiling_alone_or_beside_a_run(shell):
    shell(f"run -ar real.h5ad --ceiling -o ceil/ {SETTINGS}")
    assert files("ceil") == {"ceiling_results.csv", "ceiling_agg.csv"}
    shell("run -ap pred_good.h5ad -ar real.h5ad --ceiling -o out/")
    assert pl.read_csv("out/ceiling_agg.csv").height == pl.read_csv("out/agg_results.csv").width - 1


@pytest.mark.slow
def test_prep_cache_and_set(shell):
    labels = "--cache-real cache/real --pert-col target_gene --control non-targeting"
    shell(f"prep-cache --side real --adata real.h5ad {labels}")
    before = files("cache/real")
    shell(f"run -ap pred_good.h5ad -ar real.h5ad --profile vcc {labels} --set device=cpu")
    assert files("cache/real") == before
    shell("run -ap pred_good.h5ad -ar real.h5ad --version v1 --set de.min_abs_log2fc=0.25 -o v1")
    assert EvalConfig.from_yaml("v1/run_params.yaml").de.min_abs_log2fc == 0.25
    assert "overlap_at_N" in pl.read_csv("v1/agg_results.csv").columns
