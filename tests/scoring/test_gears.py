"""The GEARS split, and DE20 against a plain SciPy computation on real Norman cells."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.processes import cellboard
from scoring import EvalConfig, InputError, compute_metrics, store
from scoring.build import build_reference
from scoring.designs.gears import gears_split, read_labels
from scoring.reference import load_reference
from tests.support import needs

CONFIG = EvalConfig.from_preset("norman-de20")
OVERLAP, PRECISION = (f"{kind}_de20_wilcoxon_supervised" for kind in ("overlap", "precision"))


def test_the_split_of_normans_labels():
    labels = needs.data("norman/conditions.csv")
    expected = json.loads(needs.data("norman/gears_simulation_seed1_107.json").read_text())
    expected["dropped_not_in_GO"].sort()
    for options in ([], ["--seed", 1, "--drop-genes", "RHOXF2BB,IER5L,KIAA1804"]):
        assert json.loads(cellboard("split", "gears", labels, *options).stdout) == expected
    assert [len(own) for own in expected["test_subgroup"].values()] == [9, 43, 19, 36]
    undropped = json.loads(cellboard("split", "gears", labels, "--drop-genes", "").stdout)["test"]
    assert (len(undropped), len({*undropped} & {*expected["test"]})) == (116, 77)


def test_labels_that_are_not_gears(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("My screen\n\ncells;condition\n9;A+ctrl\n;\n7; A+B\n")
    assert read_labels(path) == ["A+ctrl", "A+B"]
    path.write_text("A+ctrl\nB\n")
    with pytest.raises(InputError, match="line 2: 'B' is no label"):
        read_labels(path)
    with pytest.raises(InputError, match=r"unlike 'A\+B\+C'"):
        gears_split(["A+B+C"], "ctrl", 1, [])


@pytest.fixture(scope="module")
def real():
    return anndata.read_h5ad(needs.data(needs.NORMAN))


def cells_of(real, label):
    return real[real.obs.condition == label].X.toarray()


def entry(real, by_label):
    labels = np.repeat(list(by_label), [len(own) for own in by_label.values()])
    obs = pd.DataFrame({"condition": labels}, index=np.arange(len(labels)).astype(str))
    return anndata.AnnData(np.vstack(list(by_label.values())), obs, real.var)


def scored(pred, real, **settings):
    rows = compute_metrics(pred, real, config=CONFIG, **settings)
    return {(label, metric): value for label, metric, value in rows.iter_rows()}


def plainly(cells, observed, controls, true=None):
    """One perturbation's five metrics, with its fold changes and its list of predicted genes."""
    with np.errstate(all="ignore"):
        if true is None:
            t = np.nan_to_num(stats.ttest_ind(observed, controls, equal_var=False).statistic)
            true = np.argsort(-np.abs(t), kind="stable")[:20].tolist()
        p = np.nan_to_num(stats.mannwhitneyu(cells, controls, method="asymptotic").pvalue, nan=1)
        lfc = np.log2(np.expm1(cells.mean(axis=0)) / np.expm1(controls.mean(axis=0)))
    lfc[np.isnan(lfc)] = 0
    fdr, size = stats.false_discovery_control(p).astype("f4"), np.abs(lfc).astype("f4")
    found = sorted(np.flatnonzero(fdr < np.float32(0.05)).tolist(), key=lambda g: (-size[g], g))

    def share(k):
        return len({*true[:k]} & {*found[:k]}) / k if k else 0

    mean, truth = (own.mean(axis=0) - controls.mean(axis=0) for own in (cells, observed))
    values = {
        OVERLAP: share(min(20, len(true))),
        PRECISION: share(min(20, len(found))),
        "pearson_delta": np.corrcoef(mean, truth)[0, 1],
        "pearson_delta_de20": np.corrcoef(mean[true], truth[true])[0, 1],
        "mse_de20": np.mean((mean - truth)[true] ** 2),
    }
    return values, lfc[found]


def dense(own, controls, rng):
    """A decoder's cells: no zeros, and negative means among the genes that are silent."""
    return rng.normal(own.mean(axis=0) - 0.02, 0.05, (300, own.shape[1]))


def infinite(own, controls, rng):
    """A few genes switched on that the controls lack, and a few switched off."""
    cells = np.tile(own, (3, 1))
    cells[:, np.flatnonzero(~controls.any(axis=0))[:4]] = 1.5
    cells[:, np.argsort(-controls.mean(axis=0))[:5]] = 0
    return cells


def tied(own, controls, rng):
    """More genes switched off than the list has places, so that gene order decides."""
    return own * (np.argsort(np.argsort(-controls.mean(axis=0))) >= 40)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("model", [lambda own, *_: own, dense, infinite, tied])
def test_de20_equals_scipy(model, real, write):
    rng, controls = np.random.default_rng(0), cells_of(real, "ctrl")
    labels = sorted(set(real.obs.condition) - {"ctrl"})
    cells = {label: model(cells_of(real, label), controls, rng) for label in labels}
    expected, changes = {}, []
    for label in labels:
        values, lfc = plainly(cells[label], cells_of(real, label), controls)
        expected |= {(label, metric): value for metric, value in values.items()}
        changes.append(lfc)
    assert scored(write(entry(real, cells)), needs.data(needs.NORMAN)) == pytest.approx(
        expected, abs=1e-9
    )

    assert len({expected[label, OVERLAP] for label in labels}) > 2
    if model is dense:
        assert all((own.mean(axis=0) < 0).any() for own in cells.values())
        assert all((lfc == 0).any() for lfc in changes)
    elif model is infinite:
        assert all({np.inf, -np.inf} <= {*lfc} for lfc in changes)
    elif model is tied:
        assert all(np.isinf(lfc).sum() > 20 for lfc in changes)


@pytest.fixture
def processed(real):
    """As GEARS writes it: ids in the index, symbols beside them, and ranked lists in uns."""
    file = real.copy()
    file.var["gene_name"], file.var_names = file.var_names, [f"ENSG{i:05d}" for i in range(500)]
    file.obs["condition_name"] = "A549_" + file.obs.condition.astype(str) + "_1+1"
    expressed = np.argsort(-cells_of(real, "ctrl").mean(axis=0))
    ranked = file.var_names[[expressed[0], *expressed]].to_numpy()  # the first is there twice
    file.uns["rank_genes_groups_cov_all"] = dict.fromkeys(file.obs.condition_name, ranked)
    return file, expressed


def test_the_files_own_lists_and_a_prediction_of_one_perturbation(real, processed, write):
    """The predicted genes are exactly places 11 to 20 of the list."""
    (file, expressed), cells = processed, cells_of(real, "ctrl")
    cells[:, expressed[10:20]] += 3
    for source in (file, write(file)):
        values = scored(entry(real, {"KLF1+ctrl": cells}), source)
        assert {label for label, _ in values} == {"KLF1+ctrl"}
        assert (values["KLF1+ctrl", OVERLAP], values["KLF1+ctrl", PRECISION]) == (0.5, 0)
    del file.uns["rank_genes_groups_cov_all"]["A549_KLF1+ctrl_1+1"]
    with pytest.raises(InputError, match="has no list for 'A549_KLF1"):
        scored(entry(real, {"KLF1+ctrl": cells}), file)


def test_means_alone_have_no_wilcoxon_metrics(real, tmp_path):
    cells = {label: cells_of(real, label) for label in ("KLF1+ctrl", "SET+KLF1")}
    means = {label: own.mean(axis=0, keepdims=True) for label, own in cells.items()}
    whole = scored(entry(real, cells), real, cache_pred=tmp_path)
    expected = {key: value for key, value in whole.items() if key[1] not in (OVERLAP, PRECISION)}
    assert len(expected) == 6
    assert scored(entry(real, means), real) == pytest.approx(expected)
    assert scored(entry(real, cells), real, mean_only=True, cache_pred=tmp_path) == expected
    # One row for only some perturbations must not take those out of the average.
    assert scored(entry(real, cells | {"SET+KLF1": means["SET+KLF1"]}), real).keys() == whole.keys()


def test_the_baselines(real, tmp_path):
    path = needs.data(needs.NORMAN)
    reference = load_reference(build_reference(path, store.sha256_of(path), CONFIG, tmp_path))
    split, rows = reference.rules.splits["all"], reference.anchors["all"].others
    control = cells_of(real, "ctrl").mean(axis=0)
    effects = {label: cells_of(real, label).mean(axis=0) - control for label in split.train}
    usual = np.mean(list(effects.values()), axis=0)

    def added(label):
        genes = [gene for gene in label.split("+") if gene != "ctrl"]
        return sum(effects.get(f"{g}+ctrl", effects.get(f"ctrl+{g}", usual)) for g in genes)

    models = {"No change": lambda _: 0, "Training mean": lambda _: usual, "Additive": added}
    for name, effect in models.items():
        values = scored(entry(real, {p: [control + effect(p)] for p in split.test}), real)
        assert rows[name]["mse_de20"] == pytest.approx([values[p, "mse_de20"] for p in split.test])
        assert not np.isfinite(rows[name][OVERLAP]).any()
    assert rows["Additive"]["mse_de20"].tolist() != rows["Training mean"]["mse_de20"].tolist()
    assert not rows["No change"]["pearson_delta_de20"].any()
    own = scored(real, real)
    assert rows["Real cells"][OVERLAP].tolist() == [own[label, OVERLAP] for label in split.test]

    strata = [np.isin(split.test, labels) for labels in reference.subgroups.values()]
    assert all(
        (reference.draws[:, stratum].sum(axis=1) == stratum.sum()).all() for stratum in strata
    )
