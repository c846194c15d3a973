"""Every metric, under every preset and setting, against cell-eval2 0.20.0."""

from functools import cache

import anndata
import numpy as np
import polars as pl
import pytest

from scoring import EvalConfig, aggregate_metrics, compute_ceiling, compute_metrics
from scoring.metrics import discrimination
from scoring.metrics.catalog import PROFILES, reported
from scoring.presets import PRESETS
from tests.support import needs
from tests.support.oracle import assert_same_rows, cell_eval2, column, means, ours
from tests.support.screens import logged, thinned, unequal_screen

pytestmark = [pytest.mark.oracle, pytest.mark.filterwarnings("ignore")]

FULL = PROFILES["full"]
THEIRS = [name for name, preset in PRESETS.items() if not preset.references]
SCREENS = ["h1", "datlinger", "unequal", "unequal-logs"]
CONVENTIONS = ["v2", "v1", "cell-eval-0.7.6"]


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(discrimination, "ROWS_AT_ONCE", 7)


@pytest.fixture(scope="module")
def screens(tmp_path_factory):
    @cache
    def screen(name):
        """The paths of a prediction and of its real cells, and the settings that they need."""
        folder, settings = tmp_path_factory.mktemp(name), {"pert_col": "target_gene"}
        if name.startswith("unequal"):
            pred, real = unequal_screen(folder)
        else:
            real = anndata.read_h5ad(needs.data(needs.H1 if name == "h1" else needs.DATLINGER))
            pred = thinned(real, seed=0)
        if name == "datlinger":
            settings["control"] = "control"
        if name.endswith("logs"):
            pred, real, settings["input_type"] = logged(pred), logged(real), "lognorm"
        if name.endswith("mixed"):
            real = logged(real)
        pred.write_h5ad(folder / "pred.h5ad")
        real.write_h5ad(folder / "real.h5ad")
        return str(folder / "pred.h5ad"), str(folder / "real.h5ad"), settings

    return screen


def their(config):
    settings = config.changed({"de.backend": "pdex"}).to_dict()
    del settings["context_col"], settings["design"], settings["mean_only"]
    return needs.oracle().EvalConfig.from_dict(settings)


def tolerance(config):
    """cell-eval2 takes the logs of single cells in float32."""
    return 1e-6 if (config.version, config.input_type) == ("v2", "counts") else 1e-5


def mean_by_metric(rows):
    return column(rows.group_by("metric").agg(pl.col("value").drop_nans().mean()), "value")


def assert_parity(pred, real, config, folder, exact=False):
    score = needs.oracle().compute_metrics
    found = compute_metrics(pred, real, config=config, outdir=folder, write_de=True)
    tables = {f"de_{side}": str(folder / f"de_{side}.parquet") for side in ("pred", "real")}
    assert_same_rows(found, score(pred, real, config=their(config), **tables), tolerance(config))
    expected = score(pred, real, config=their(config))
    assert mean_by_metric(found) == pytest.approx(mean_by_metric(expected), abs=1e-3)
    if exact:
        assert_same_rows(found, expected, tolerance(config))
    return found


def test_the_catalog_and_the_presets_are_theirs():
    oracle = needs.oracle()
    from cell_eval2.catalog import resolve_metrics
    from cell_eval2.run import metric_output_names

    assert len(FULL) == 54
    for profile in PROFILES.keys() - {"norman-de20", "spectra-auspc"}:
        assert sorted(PROFILES[profile]) == sorted(resolve_metrics(profile)[0])
    for name in set(THEIRS) - {"vcc2025"}:
        config, expected = EvalConfig.from_preset(name), oracle.EvalConfig.from_preset(name)
        same = EvalConfig.from_dict(expected.to_dict() | {"pert_col": config.pert_col})
        assert config.deciding() == same.deciding()
        labels = {metric.label(config.version) for metric in reported(config)}
        assert labels == set(metric_output_names(expected))


@pytest.mark.parametrize("preset", THEIRS)
@pytest.mark.parametrize("name", SCREENS)
def test_metrics(name, preset, screens, tmp_path):
    pred, real, settings = screens(name)
    config = EvalConfig.from_preset(preset).changed(settings)
    assert_parity(pred, real, config, tmp_path, exact=name == "h1")


def test_every_metric_is_exercised(screens):
    pred, real, _ = screens("unequal")
    aggregates = column(aggregate_metrics(compute_metrics(pred, real)), "mean")
    assert aggregates.keys() == set(FULL)
    assert np.isfinite(list(aggregates.values())).all()


@pytest.mark.parametrize("preset", ["v1", "cell-eval-0.7.6"])
def test_predicted_counts_against_real_logs(preset, screens, tmp_path):
    pred, real, settings = screens("unequal-mixed")
    assert_parity(pred, real, EvalConfig.from_preset(preset).changed(settings), tmp_path)


@pytest.mark.parametrize(
    "changes",
    [
        {"control_source": "pred", "filter.filter_gene_min_cpm_cell": 400},
        {"control_source": "pred", "filter.filter_gene_min_cpm_cell": None, "de.epsilon": 0},
        {"de.fdr_scope": "global", "de.p_adj_threshold": 0.2, "de.auc_pval_floor": "preserve"},
        {"target_sum": None, "de.mean_calc": "geometric", "bulk_target_sum": 1e4},
        {"de.min_abs_log2fc": 0.5, "de.sort_by": "p_value", "de.clip_value": 8},
        {"de.sort_by": "log2_fold_change", "discrimination.exclusion_scope": "row"},
        {"discrimination.exclude_target_gene": False},
        {"discrimination.tie_policy": "position", "discrimination.rank_denominator": "n"},
        {"target_gene_map": {"*": None}},
        {"version": "v1"},
    ],
    ids=str,
)
def test_settings(changes, screens, tmp_path):
    pred, real, settings = screens("unequal")
    found = assert_parity(pred, real, EvalConfig().changed(settings | changes), tmp_path)
    assert not found.equals(compute_metrics(pred, real))


def test_guides_mapped_to_their_genes(screens, tmp_path):
    pred, real = map(anndata.read_h5ad, screens("unequal")[:2])
    genes = sorted(set(real.obs.target_gene) - {"non-targeting"})
    for cells in (pred, real):
        cells.obs["target"] = cells.obs.target_gene.str.replace("SIM", "guide-")
    aims = {gene.replace("SIM", "guide-"): gene for gene in genes}
    mapped = assert_parity(pred, real, EvalConfig(target_gene_map=aims), tmp_path)
    assert mapped["value"].equals(compute_metrics(pred, real, pert_col="target_gene")["value"])


@pytest.mark.parametrize("preset", CONVENTIONS)
def test_a_prediction_of_no_change(preset, screens, tmp_path):
    """Everything ties, or is constant, or is empty."""
    pred, real, settings = screens("h1")
    cells = anndata.read_h5ad(pred)
    controls = cells[cells.obs.target_gene == "non-targeting"]
    labels = cells.obs.target_gene.unique()
    pasted = anndata.concat(dict.fromkeys(labels, controls), label="target_gene", index_unique="-")
    config = EvalConfig.from_preset(preset).changed(settings)
    assert_parity(pasted, real, config, tmp_path, exact=True)


@pytest.mark.parametrize("preset", CONVENTIONS)
@pytest.mark.parametrize("name", SCREENS)
def test_ceilings(name, preset, screens):
    _, real, settings = screens(name)
    config = EvalConfig.from_preset(preset).changed(settings)
    rows, ceilings = compute_ceiling(real, config=config, seed=3)
    their_rows, expected = needs.oracle().compute_ceiling(real, config=their(config), seed=3)
    close = tolerance(config) if name == "h1" else 1e-3
    assert rows["metric"].n_unique() <= 18
    assert mean_by_metric(rows) == pytest.approx(mean_by_metric(their_rows), abs=close)
    assert_same_rows(ceilings, expected, close)


def flags(preset, settings):
    changes = [f"--set={key}={value}" for key, value in (settings | {"de.backend": "pdex"}).items()]
    return ["--preset", preset, *changes]


@pytest.mark.parametrize("preset", CONVENTIONS)
@pytest.mark.parametrize("name", SCREENS)
def test_baseline_and_the_score_from_it(name, preset, screens, tmp_path):
    pred, real, settings = screens(name)
    if (name, preset) == ("datlinger", "v2"):  # there cell-eval2 raises on the expression error
        settings = settings | {"metrics": [n for n in FULL if not n.endswith("capped_norm")]}
    options = flags(preset, settings)
    tile = ["--emit", "tile"] if name.endswith("logs") else []
    close = tolerance(EvalConfig.from_preset(preset).changed(settings)) if name == "h1" else 1e-3
    a, b = tmp_path / "ours", tmp_path / "theirs"
    ours("baseline", "-ar", real, "-o", a, *options)
    cell_eval2("baseline", "-ar", real, "-o", b, *options, *tile, "--allow-degenerate-baseline")
    found, expected = (means(folder / "baseline_agg.csv") for folder in (a, b))
    assert found == pytest.approx(expected, abs=close, nan_ok=True)

    # Scores divide by small spans, so both programs scale the same tables.
    ours("run", "-ap", pred, "-ar", real, "-o", a, *options)
    tables = ["--user-agg", a / "agg_results.csv", "--baseline-agg", a / "baseline_agg.csv"]
    ours("score", *tables, "-o", a / "score.csv")
    card = pl.read_csv(a / "score.csv").drop_nulls()
    user, base = (
        pl.read_csv(path).select("statistic", *card["metric"][:-1]) for path in tables[1::2]
    )
    assert_same_rows(card, needs.oracle().score_metrics(user, base))
    from cell_eval2.baseline import _degenerate_metrics

    left_out = pl.read_csv(a / "score.csv").filter(pl.col("from_baseline").is_null())["metric"]
    degenerate = {own["metric"] for own in _degenerate_metrics(pl.read_csv(b / "baseline_agg.csv"))}
    assert set(left_out) == degenerate | {n for n in left_out if np.isnan(expected[n])}


@pytest.mark.parametrize(("name", "close"), [("h1", 1e-6), ("unequal", 1e-3)])
def test_replicate_and_both_score_columns(name, close, screens, tmp_path):
    pred, real, settings = screens(name)
    a, b = tmp_path / "ours", tmp_path / "theirs"

    def commands(program, out, options):
        program("baseline", "-ar", real, "-o", out, *options)
        program("run", "-ap", pred, "-ar", real, "-o", out, "--anchor", *options)
        tables = ["--user-agg", out / "agg_results.csv", "--baseline-agg", out / "baseline_agg.csv"]
        program("score", *tables, "--anchor", out, "-o", out / "score.csv")
        card = pl.read_csv(out / "score.csv").select("metric", "from_baseline", "from_replicate")
        return card, pl.read_parquet(out / "anchor_agg.parquet").drop("estimator", strict=False)

    # cell-eval2 raises on a metric that the data cannot support, where ours leaves it out.
    card, anchor = commands(ours, a, flags("v2", settings))
    weak = {*card.filter(pl.any_horizontal(pl.all().is_null()))["metric"]}
    weak |= {*anchor.filter(pl.col("replicate").is_nan())["metric"]}
    assert len(weak) <= (24 if name == "h1" else 8)
    options = [*flags("v2", settings | {"metrics": sorted({*FULL} - weak)}), "--cache-strict"]
    (card, anchor), expected = commands(ours, a, options), commands(cell_eval2, b, options)
    assert_same_rows(anchor, expected[1], close)
    assert_same_rows(card, expected[0], close)
