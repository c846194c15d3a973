"""Cells and DE tables, however they are handed to the library."""

import sys

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from scoring import EvalConfig, InputError, compute_metrics
from tests.support import needs
from tests.support.oracle import assert_same_rows
from tests.support.screens import SCREEN, logged, score, with_matrix


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture(scope="module")
def clean(pred_file, real_file, written):
    return compute_metrics(pred_file, real_file, outdir=written, write_de=True)


@pytest.fixture
def real(real_file):
    return anndata.read_h5ad(real_file)


FORMS = {
    "csr": lambda a, _: a,
    "csc": lambda a, _: with_matrix(a, a.X.tocsc()),
    "dense": lambda a, _: with_matrix(a, a.X.toarray()),
    "fortran integers": lambda a, _: with_matrix(a, np.asfortranarray(a.X.toarray(), np.int64)),
    "view": lambda a, _: a[np.arange(a.n_obs)[::-1], a.var_names[::-1]],
    "backed": lambda a, write: anndata.read_h5ad(write(a), backed="r"),
    "backed dense": lambda a, write: anndata.read_h5ad(write(with_matrix(a, a.X.toarray())), "r"),
    "backed view": lambda a, write: anndata.read_h5ad(write(a), backed="r")[np.arange(a.n_obs)],
}


@pytest.mark.parametrize("form", FORMS)
def test_anndata(form, pred, real, clean, write, tmp_path):
    cells = FORMS[form](pred, write)
    before = sparse.csr_array(pred.X, copy=True)
    for caches in ({}, {"cache_pred": tmp_path / "cache"}):
        assert_same_rows(compute_metrics(cells, real, **caches), clean, 1e-9)
    assert (sparse.csr_array(pred.X) != before).nnz == 0


@pytest.mark.filterwarnings("ignore:layout='cell'")
@pytest.mark.parametrize(
    "options", [{"n_shards": 3}, {"layout": "cell", "group_by": "target_gene"}]
)
@pytest.mark.oracle
def test_archives(options, pred, real_file, reference_folder, clean, tmp_path, monkeypatch):
    path = tmp_path / "pred.shad"
    needs.module("cellstream").write_sharded(pred, path, n_workers=1, **options)
    assert_same_rows(compute_metrics(path, real_file), clean, 1e-9)
    with pytest.raises(InputError, match=r"not an \.h5ad"):
        score(path, reference_folder, tmp_path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cannot be read"):
        compute_metrics(path, real_file)
    monkeypatch.setitem(sys.modules, "cellstream", None)
    with pytest.raises(InputError, match="--extra cellstream"):
        compute_metrics(path, real_file)


def test_a_fault_in_the_real_cells_is_laid_at_their_door(pred, real):
    real.X.data[-1] = np.nan
    with pytest.raises(InputError, match="In the real cells:\nX has 1 NaN"):
        compute_metrics(pred, real)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: np.rint(x), "looks like raw counts"),
        (lambda x: np.where(np.arange(len(x)) == 9, 15, x), "1 value of 15 or more"),
        (lambda x: np.where(np.arange(len(x)) == 9, -0.5, x), "1 negative value"),
        (lambda x: np.where(np.arange(len(x)) == 9, np.nan, x), "1 NaN"),
    ],
)
def test_what_is_not_log1p_is_refused(change, cause, pred, real):
    pred = logged(pred)
    pred.X.data = change(pred.X.data)
    with pytest.raises(InputError, match=cause):
        compute_metrics(pred, logged(real), input_type="lognorm")


def test_relaxed_checks_still_refuse_nan(pred, real):
    pred.X.data += 0.25
    for relaxed in ({"allow_fractional_counts": True}, {"validate_input": False}):
        assert compute_metrics(pred, real, metrics="pds", **relaxed).height == 36
    pred.X.data[0] = np.inf
    with pytest.raises(InputError, match="1 NaN or infinite"):
        compute_metrics(pred, real, validate_input=False)


def test_own_controls_are_required_and_logs_are_never_ranked_against_counts(pred, real):
    with pytest.raises(InputError, match="compared with its own controls"):
        compute_metrics(pred, real, config=EvalConfig.v1())
    with pytest.raises(InputError, match="looks log-normalised"):
        compute_metrics(logged(pred), real, config=EvalConfig.v1(), control_source="real")


@pytest.mark.parametrize("kind", ["parquet", "csv", "pandas", "shuffled", "fdr"])
def test_supplied_de_tables(kind, clean, written, real_file, tmp_path):
    def table(side):
        frame = pl.read_parquet(written / f"de_{side}.parquet")
        frame.rename(str.upper).write_csv(tmp_path / f"{side}.csv", separator=";\t"[side == "real"])
        return {
            "parquet": lambda: written / f"de_{side}.parquet",
            "csv": lambda: tmp_path / f"{side}.csv",
            "pandas": lambda: pd.DataFrame(frame.to_dict(as_series=False)),
            "shuffled": lambda: frame.sample(fraction=1, shuffle=True, seed=0),
            "fdr": lambda: frame.rename({"p_adj": "fdr"}),
        }[kind]()

    SCREEN.write_prediction(tmp_path / "other.h5ad", skill=0)
    tables = {"de_pred": table("pred"), "de_real": table("real")}
    rows = compute_metrics(tmp_path / "other.h5ad", real_file, metrics="de", **tables)
    assert_same_rows(rows, clean.filter(pl.col("metric").str.starts_with("de_")), 1e-12)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda t: t.drop("p_adj"), "has no column 'p_adj'"),
        (lambda t: t.drop("context"), "needs a column 'context'"),
        (lambda t: pl.concat([t, t[:1]]), "several rows for"),
        (lambda t: t.filter(pl.col("target") != t["target"][0]), "has no rows for"),
        (lambda t: t.with_columns(pl.col("feature").str.replace("SIM0000", "X")), "do not: 'X"),
        (lambda t: t.with_columns(-pl.col("p_adj").log10()), "outside 0 to 1"),
        (lambda t: t.with_columns(p_adj=pl.lit("low")), "cannot be read"),
    ],
)
def test_faulty_de_tables(edit, cause, clean, written, pred_file, real_file):
    table = edit(pl.read_parquet(written / "de_real.parquet"))
    with pytest.raises(InputError, match=cause):
        compute_metrics(pred_file, real_file, de_real=table)


def test_tied_genes_rank_in_gene_order(clean, written, pred_file, real_file):
    table = pl.read_parquet(written / "de_real.parquet")
    place = pl.col("feature").rank().over("context", "target")
    tables = {
        "de_real": table.with_columns(p_adj=0.01),
        "de_pred": table.with_columns(p_adj=place / 1e5),
    }
    config = EvalConfig(["overlap_at_50"]).changed({"de.sort_by": "p_adj"})
    assert set(compute_metrics(pred_file, real_file, config=config, **tables)["value"]) == {1}


def test_contexts_can_be_pooled(pred, real):
    pooled = compute_metrics(pred, real, context_col="")
    del real.obs["context"]
    assert pooled.equals(compute_metrics(pred, real))
