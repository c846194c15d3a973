"""SPECTRA's splits, scanpy's genes, and the area under the curve."""

import json

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest

from benchmarks.processes import cellboard
from scoring import EvalConfig, InputError, compute_metrics
from scoring.build import build_reference
from scoring.designs import mlp
from scoring.designs.auspc import Curve
from scoring.designs.screens import open_designed
from scoring.designs.simulate import write_entry
from scoring.h5ad.spool import as_scipy
from scoring.ranking import Ranking
from scoring.reference import load_reference
from scoring.simulate import Simulation
from tests.support import needs
from tests.support.oracle import ours
from tests.support.screens import score

LEVELS = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
CONFIG = EvalConfig.from_preset("spectra-auspc").changed(
    {"design.genes": 60, "design.levels": LEVELS}
)
RANKING = Ranking("spectra-auspc", ["spectra_mse"], ["spectra_pseudobulk_mse"])


def test_the_published_table():
    mean = [5.916, 6.177, 5.980, 6.497, 6.219, 6.658, 7.412, 8.429]
    errors = [0.123, 0.163, 0.166, 0.407, 0.337, 0.265, 0.737, 0.339]
    network = [5.934, 6.288, 6.410, 6.698, 6.452, 5.984, 6.502, 7.065]
    for start in (0, 1):
        a, b = (Curve(LEVELS[start:], own[start:], errors[start:]) for own in (mean, network))
        found = (a.area, a.details["standard_error"], b.area)
        assert found == pytest.approx((4.007, 0.098, 3.872), abs=0.001)
        from_zero = (a.details["from_zero"], b.details["from_zero"])
        assert from_zero == pytest.approx((None, None) if start else (4.612, 4.484), abs=0.001)
        assert a.details["standard_error"] / a.details["as_published"] == pytest.approx(
            1.9, abs=0.1
        )


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    """Shuffled groups of unequal size, with pairs, rare genes, and an unmeasured target."""
    path = tmp_path_factory.mktemp("spectra") / "raw.h5ad"
    screen = Simulation(targets=70, cells=30, controls=300, genes=300, depth=400, strength=0.6)
    screen.write_pairs(path, pairs=8, logged=False)
    cells, rng = anndata.read_h5ad(path), np.random.default_rng(0)
    lost = cells.obs.condition.iloc[400].split("+")[0]
    cells[rng.permutation(cells.n_obs)[:2000], cells.var_names != lost].write_h5ad(path)
    return path


@pytest.fixture(scope="module")
def usable(raw):
    cells = anndata.read_h5ad(raw)
    counted = cells[:, np.ravel(cells.X.sum(axis=0)) > 5]
    singles = cells.obs.condition.isin(["ctrl", *(counted.var_names + "+ctrl")])
    assert counted.n_vars < cells.n_vars
    assert cells.obs.condition[singles].nunique() == 70
    return counted[singles].copy()


@pytest.mark.oracle
def test_the_splits_are_spectraes(raw, usable, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spectrae = needs.module("spectrae")
    labels = [label for label in usable.obs.condition.unique() if label != "ctrl"]
    means = np.log2(
        1 + usable.to_df().astype(float).groupby(usable.obs.condition, observed=True).mean()
    )

    class Effects(list):
        name = "screen"

    class Distances(spectrae.Spectra):
        def spectra_properties(self, a, b):
            return -np.linalg.norm(a - b)

        def cross_split_overlap(self, train, test):
            return np.mean([-np.linalg.norm(a - b) for a in train for b in test])

    theirs = Distances(Effects((means.loc[labels] - means.loc["ctrl"]).to_numpy()), binary=False)
    theirs.pre_calculate_spectra_properties("screen")
    theirs.construct_spectra_graph()
    levels, expected = [*LEVELS, 0.85, 0.99], {}
    for level in levels:
        for seed in (42, 44, 46):
            train, test, about = theirs.generate_spectra_split(level, seed)
            if train:
                expected[f"s{level}-seed{seed}"] = {
                    "train": sorted(labels[i] for i in train),
                    "test": sorted(labels[i] for i in test),
                    "seed": seed,
                    "level": level,
                    "similarity": pytest.approx(about["cross_split_overlap"]),
                }
    assert 24 <= len(expected) < 30
    printed = cellboard("split", "spectra", raw, "--set", f"design.levels={levels}").stdout
    assert json.loads(printed) == expected


@pytest.mark.parametrize("name", ["simulated", "datlinger"])
@pytest.mark.oracle
def test_the_scoring_space_is_scanpys(name, raw, usable):
    scanpy, config, cells = needs.module("scanpy"), CONFIG, usable.copy()
    if name == "datlinger":  # real counts, under labels that name its genes
        raw = anndata.read_h5ad(needs.data(needs.DATLINGER))
        raw = raw[:, np.ravel(raw.X.sum(axis=0)) > 5]
        raw = raw[np.ravel(raw.X.sum(axis=1)) > 0].copy()
        raw.obs["condition"] = np.resize(["ctrl", *raw.var_names[:80]], raw.n_obs)
        config, cells = (
            CONFIG.changed({"design.genes": 300, "design.levels": [0.1, 0.2]}),
            raw.copy(),
        )
    scanpy.pp.normalize_total(cells)
    scanpy.pp.log1p(cells)
    scanpy.pp.highly_variable_genes(cells, n_top_genes=config.design.genes)
    targets = cells.var_names.isin(cells.obs.condition.str.removesuffix("+ctrl"))
    expected = cells[:, cells.var.highly_variable | targets]
    with open_designed(raw, config) as screen:
        assert screen.rules.genes.names == expected.var_names.tolist()
        found = as_scipy(screen.cells.rows.take(np.arange(cells.n_obs)), expected.n_vars)
    assert abs(found - expected.X).max() < 1e-5


@pytest.fixture(scope="module")
def folder(raw):
    return build_reference(raw, "raw", CONFIG, raw.parent)


@pytest.fixture(scope="module")
def logs(raw):
    with open_designed(raw, CONFIG) as screen:
        source = screen.cells.rows
        return {
            p: as_scipy(source.take(r), source.n_genes).toarray().astype(float)
            for p, r in screen.every.items()
        }


def area(errors):
    """Of errors by split, in hundredths."""
    table = 100 * np.reshape(list(errors), (8, 3))
    return np.trapezoid(table.mean(axis=1)[1:], LEVELS[1:]), table


def test_an_entry_is_scored_over_cells_and_genes(raw, folder, logs, tmp_path):
    write_entry(tmp_path / "pred.h5ad", folder, skill=0.7, cells=3)
    pred, splits = anndata.read_h5ad(tmp_path / "pred.h5ad"), load_reference(folder).rules.splits
    means = (
        pred.to_df()
        .astype(float)
        .groupby([pred.obs.split, pred.obs.condition], observed=True)
        .mean()
    )

    def errors(predict):
        for name, split in splits.items():
            yield np.mean(np.vstack([logs[p] - predict(name, p) for p in split.test]) ** 2)

    def training_mean(name, _):
        return np.mean([logs[label].mean(axis=0) for label in splits[name].train], axis=0)

    value, table = area(errors(lambda name, label: means.loc[name, label].to_numpy()))
    baseline = area(errors(lambda *_: logs["ctrl"].mean(axis=0)))[0]
    overall = score(tmp_path / "pred.h5ad", folder, tmp_path, RANKING)["views"][0]
    figure = overall["metrics"]["spectra_mse"]
    assert list(figure["by_split"].values()) == pytest.approx(table.ravel())
    assert (overall["score"], figure["margin"]) == pytest.approx((value, baseline - value))
    assert figure["references"]["Training mean"] == pytest.approx(area(errors(training_mean))[0])
    assert figure["references"]["Real cells"] < value < figure["references"]["MLP"] < 1.3 * baseline
    weighted = table.std(axis=1, ddof=1)[1:] / 3**0.5 * [0.05, *[0.1] * 5, 0.05]
    assert figure["area"]["standard_error"] == pytest.approx(np.linalg.norm(weighted))
    assert figure["area"]["from_zero"] == pytest.approx(np.trapezoid(table.mean(axis=1), LEVELS))
    assert (figure["verdict"], figure["dropped_draws"]) == ("above", 0)

    CONFIG.to_yaml(tmp_path / "config.yaml")
    options = ["--preset", "spectra-auspc", "--config", tmp_path / "config.yaml", "-o", tmp_path]
    ours("run", "-ap", tmp_path / "pred.h5ad", "-ar", raw, *options)
    areas = [figure["value"] for figure in overall["metrics"].values()]
    assert pl.read_csv(tmp_path / "auspc.csv")["hundredths"].to_list() == pytest.approx(areas)


def test_the_network_learns_what_the_controls_foretell(tmp_path):
    """Genes rise and fall in modules, and perturbing one raises its module."""
    rng, module = np.random.default_rng(0), np.arange(60) % 4
    labels = np.repeat(["ctrl", *map(str, range(60))], [600] + [20] * 60)
    activity = rng.normal(0, 0.5, (len(labels), 4))
    activity[np.arange(600, len(labels)), np.repeat(module, 20)] += 1
    counts = rng.poisson(20 * np.exp(activity[:, module]))
    cells = anndata.AnnData(counts, pd.DataFrame({"condition": labels}).rename(index=str))
    cells.write_h5ad(tmp_path / "raw.h5ad")
    config = CONFIG.changed({"design.levels": [0.01, 0.02], "design.seeds": [42]})
    reference = load_reference(build_reference(tmp_path / "raw.h5ad", "modules", config, tmp_path))
    rows = reference.anchors["s0.01-seed42"].others
    network, mean = (
        rows[name]["spectra_pseudobulk_mse"].mean() for name in ("MLP", "Training mean")
    )
    assert network < 0.3 * mean


def test_without_scikit_learn_there_is_no_network(raw, tmp_path, monkeypatch):
    monkeypatch.setattr(mlp, "find_spec", lambda _: None)
    anchors = load_reference(build_reference(raw, "raw", CONFIG, tmp_path)).anchors
    assert list(anchors["s0.1-seed42"].others) == ["Mean", "Training mean", "Real cells"]


def test_labels_as_the_raw_norman_file_has_them(raw, write):
    cells = anndata.read_h5ad(raw)
    spelt = cells.obs.condition.astype(str).str.replace(r"\+?ctrl", "", regex=True)
    cells.obs = pd.DataFrame({"guide_ids": spelt.str.replace("+", ",")})
    found = cellboard("split", "spectra", write(cells), "--pert-col", "guide_ids", "--control", "")
    assert found.stdout == cellboard("split", "spectra", raw).stdout.replace("+ctrl", "")


def test_refusals(raw, folder, tmp_path):
    write_entry(tmp_path / "pred.h5ad", folder, skill=0.7)
    pred = anndata.read_h5ad(tmp_path / "pred.h5ad")
    with pytest.raises(InputError, match=r"missing 1 of the 24 splits expected: 's0\.7-seed46'"):
        compute_metrics(pred[pred.obs.split != "s0.7-seed46"], raw, config=CONFIG)
    with pytest.raises(InputError, match=r"0\.999, every seed.*design\.levels=\[0\.1, 0\.2\]"):
        compute_metrics(pred, raw, config=CONFIG.changed({"design.levels": [0.1, 0.2, 0.999]}))
