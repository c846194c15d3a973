"""Entries that must not win, and what is said of them."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from scoring import compute_metrics
from scoring.build import build_reference
from scoring.ranking import Ranking
from scoring.reference import KNOCKDOWN, PASTED, REPEATED, load_reference
from scoring.resolution import resolve
from tests.support.screens import RANKED, RANKING, SCREEN, VCC2026, flat, score, with_matrix

FIDELITY = RANKED[2]


@pytest.fixture(scope="module")
def real(real_file):
    return anndata.read_h5ad(real_file)


def pasted(controls, _targets):
    """Perturbations by cells by genes. These are the cells that a Reference's own tricks draw."""
    drawn = np.sort(np.random.default_rng(0).choice(200, 30, replace=False))
    return np.tile(controls[drawn], (18, 1, 1))


def resampled(controls, _targets):
    return controls[np.random.default_rng(0).integers(200, size=(18, 30))]


def knockdown(controls, targets):
    cells = pasted(controls, targets)
    cells[np.arange(18), :, targets] = 0
    return cells


def others_spiked(controls, targets):
    cells = knockdown(controls, targets)
    cells[:, :, targets] *= 20
    return cells


def repeated(controls, _targets):
    mean = controls.mean(axis=0, dtype=float)
    return np.tile(np.rint(mean * (500_000 / mean.sum())), (18, 30, 1))


def cancelling(controls, targets):
    """Half the cells have twice the mean of a gene, and the others none."""
    halves = np.random.default_rng(0).permuted(np.tile([[0], [2]], (18, 15, 300)), axis=1)
    return repeated(controls, targets) * halves


TRICKS = {
    pasted: ["same prediction"],
    resampled: ["too few significant"],
    knockdown: ["too few significant"],
    others_spiked: [],
    repeated: ["no variance in 36 groups", "same prediction"],
    cancelling: ["same prediction"],
}


def entry(trick, real, pred):
    targets = pred.var_names.get_indexer(pred.obs.target_gene[:540:30])
    controls = np.split(real[real.obs.target_gene == "non-targeting"].X.toarray(), 2)
    cells = np.concatenate([trick(own, targets) for own in controls])
    return with_matrix(pred, cells.reshape(pred.shape))


@pytest.mark.parametrize("trick", TRICKS)
def test_it_does_not_win(trick, real, pred, reference_folder, write, tmp_path):
    result = score(write(entry(trick, real, pred)), reference_folder, tmp_path)
    whole, findings = result["views"][0], " ".join(result["measured"]["findings"])
    assert whole["score"] < 0.1
    assert all(sign in findings for sign in TRICKS[trick])
    if trick is not resampled:  # off the targets, the profiles differ only in their scale
        assert whole["metrics"]["pds_cosine"]["value"] == pytest.approx(0.5, abs=0.03)
    if name := {pasted: PASTED, repeated: REPEATED, knockdown: KNOCKDOWN}.get(trick):
        published = resolve(load_reference(reference_folder), RANKING).tricks[name]
        for metric, figure in published["metrics"].items():
            assert figure["value"] == pytest.approx(whole["metrics"][metric]["value"], abs=1e-9)


def test_all_the_controls_tie_in_every_distance(real):
    one = real[real.obs.context == "A"]
    controls = one[one.obs.target_gene == "non-targeting"]
    labels = set(one.obs.target_gene) - {"non-targeting"}
    copies = anndata.concat(dict.fromkeys(labels, controls), label="target_gene", index_unique="-")
    rows = compute_metrics(copies, one, config=VCC2026, metrics=["pds_cosine"])
    assert rows["value"].to_list() == [0.5] * 18


@pytest.mark.parametrize("spelling", ["{0}+ctrl", "ctrl+{0}", "{1}+{0}"])
def test_a_knockdown_earns_nothing_however_its_label_is_spelt(spelling, real, pred):
    """The last spelling also reverses the perturbations' order."""

    def values(cells, spelt):
        targets = sorted(set(cells.obs.target_gene))
        names = {own: spelt.format(own, 99 - i) for i, own in enumerate(targets)}
        sides = [own[own.obs.context == "A"].copy() for own in (cells, real)]
        for own in sides:
            own.obs["target_gene"] = own.obs.target_gene.cat.rename_categories(names)
        rows = compute_metrics(*sides, config=VCC2026).iter_rows()
        original = {name: own for own, name in names.items()}
        return {(original[label], metric): value for label, metric, value in rows}

    cells = entry(knockdown, real, pred)
    assert values(cells, spelling) == pytest.approx(values(cells, "{0}"), abs=1e-9, nan_ok=True)


def test_the_knockdown_of_a_pair_does_not_win(real, pred, write, tmp_path):
    cells, real = entry(knockdown, real, pred), real.copy()
    targets = sorted(set(cells.obs.target_gene))
    partners = dict(zip(targets, real.var_names.difference(targets), strict=False))
    for own in (cells, real):
        dense = pd.DataFrame(sparse.csr_array(own.X).toarray(), own.obs_names, own.var_names)
        for target, partner in partners.items():
            dense.loc[own.obs.target_gene == target, partner] = 0
        pairs = {target: f"{target}+{partner}" for target, partner in partners.items()}
        with_matrix(own, dense.to_numpy()).obs["target_gene"] = (
            own.obs.target_gene.cat.rename_categories(pairs)
        )
    folder = build_reference(write(real, "real.h5ad"), "pairs", VCC2026, tmp_path)
    whole = score(write(cells), folder, tmp_path)["views"][0]
    assert whole["score"] < 0.1
    assert whole["metrics"]["pds_cosine"]["value"] == pytest.approx(0.5, abs=0.03)


def test_an_uploaders_own_controls_change_nothing(real, pred, reference_folder, write, tmp_path):
    controls = real[real.obs.target_gene == "non-targeting"].copy()
    controls.X = controls.X.multiply(np.arange(1, 301)).tocsr()
    steered = anndata.concat([controls, pred], index_unique="-")
    with_them = score(write(steered), reference_folder, tmp_path / "with")
    assert flat(with_them) == flat(score(write(pred), reference_folder, tmp_path / "without"))
    assert with_them["measured"]["findings"] == []


def test_only_fidelitys_cohort_depends_on_the_entry(real, pred, reference_folder, write, tmp_path):
    honest = score(write(pred), reference_folder, tmp_path / "honest")
    silent = entry(pasted, real, pred)
    silent.X[:90] = np.eye(300)[0]  # one count, in one gene
    evasive = score(write(silent), reference_folder, tmp_path / "evasive")
    assert evasive["views"][0]["score"] < 0.1
    first, second = (
        {key for key, value in flat(own).items() if value is None and FIDELITY not in key}
        for own in (honest, evasive)
    )
    assert first == second
    fidelity = [own[FIDELITY] for own in evasive["measured"]["values"].values()]
    defined = sum(a is not None or b is not None for a, b in zip(*fidelity, strict=True))
    assert evasive["views"][0]["metrics"][FIDELITY]["n"] == defined


def test_far_too_many_significant_genes(pred, write, tmp_path):
    replace(SCREEN, strength=0.05).write_real(path := tmp_path / "weak.h5ad")
    folder = build_reference(path, "weak", VCC2026, tmp_path)
    upload = write(entry(repeated, anndata.read_h5ad(path), pred))
    result = score(upload, folder, tmp_path, Ranking("v2", ["pds_cosine"], []))
    assert result["measured"]["findings"][0].startswith("Far too many significant genes")
