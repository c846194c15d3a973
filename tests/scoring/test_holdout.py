"""Dividing one screen into training, validation and final sets."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest

from scoring import InputError
from scoring.build import build_reference
from scoring.holdout.division import divide
from scoring.holdout.plan import SETS, Plan
from scoring.holdout.survey import survey
from scoring.reference import load_reference
from tests.support import needs
from tests.support.forms import shuffled
from tests.support.screens import VCC2026, with_secrets
from tests.support.writers import replace

CONTROL = "non-targeting"


@pytest.fixture
def real(real_file):
    return anndata.read_h5ad(real_file)


@pytest.fixture
def sets(write, tmp_path):
    """The division, and the cells of each set."""

    def divided(cells, **plan):
        division = divide(write(cells), Plan(**plan), tmp_path / "sets")
        paths = {name: tmp_path / "sets" / f"{name}.h5ad" for name in division["sets"]}
        return division, {name: anndata.read_h5ad(path) for name, path in paths.items()}

    return divided


def rows_of(cells, *columns):
    return sorted(zip(*(cells.obs[c] for c in columns), cells.X.toarray().tolist(), strict=True))


def targets_of(cells):
    return set(cells.obs.target_gene) - {CONTROL}


def test_each_target_is_in_one_set_with_all_its_cells(real, sets, tmp_path):
    real.obs["batch"] = np.resize(["x", "y", "z"], real.n_obs)
    division, cells = sets(shuffled(real))
    held = [targets_of(cells[name]) for name in SETS]
    assert ([len(own) for own in held], len(set.union(*held))) == ([9, 4, 5], 18)
    columns = ("target_gene", "context", "batch")
    for name, own in zip(SETS, held, strict=True):
        assert division["sets"][name] == {"A": sorted(own), "B": sorted(own)}
        expected = real[real.obs.target_gene.isin([CONTROL, *own])]
        assert rows_of(cells[name], *columns) == rows_of(expected, *columns)
    folder = build_reference(tmp_path / "sets" / "final.h5ad", "final", VCC2026, tmp_path)
    assert load_reference(folder).rules.panels == division["sets"]["final"]
    assert sets(real)[0] == division
    assert sets(real, seed=1)[0]["sets"] != division["sets"]


@pytest.fixture
def lab(real, tmp_path):
    """As a lab holds it: guides, two kinds of control, logs in X, and cells with no one guide."""
    genes = real.obs.pop("target_gene").astype(str).to_numpy()
    guides = pd.Series([f"{gene}_{i % 2 + 1}" for i, gene in enumerate(genes)], real.obs_names)
    guides[genes == CONTROL] = np.resize(["NT_1", "safe_1"], 400)
    guides.iloc[[200, 201, 202]] = [None, "multiplet", "low quality"]
    real.obs["guide"], real.obs["line"] = guides, real.obs.pop("context")
    real.layers["counts"], real.X = real.X, real.X.log1p()
    pairs = {guide: guide[:-2] for guide in guides.iloc[203:]}
    pd.Series(pairs, name="gene").to_csv(tmp_path / "guides.csv", sep=";", index_label="guide")
    plan = {"pert_col": "guide", "context_col": "line", "layer": "counts"}
    plan |= {"controls": ["NT", "safe"], "unassigned": ["low quality"]}
    return real, genes, plan | {"guides": str(tmp_path / "guides.csv")}


def test_guides_are_pooled_by_gene(lab, sets):
    real, genes, plan = lab
    division, cells = sets(real, **plan)
    assert (division["pert_col"], division["control"]) == ("target_gene", "NT")
    assert division["notes"][0] == "Dropped 3 unassigned cells."
    real.obs["target_gene"], real.X = np.where(genes == CONTROL, "NT", genes), real.layers["counts"]
    real = real[np.r_[:200, 203 : real.n_obs]]
    for own in cells.values():
        expected = real[real.obs.target_gene.isin(own.obs.target_gene)]
        assert rows_of(own, "target_gene", "line") == rows_of(expected, "target_gene", "line")
    assert sum(own.obs.target_gene.nunique() - 1 for own in cells.values()) == 18


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"guides": None, "controls": ["NT_1"]}, "look like guides of one gene"),
        ({"unassigned": []}, "gives no gene for 1 guide: 'low quality'"),
        ({"controls": ["NT_2"]}, "is 'NT_2'. The nearest match to 'NT_2' is 'NT_1'"),
        ({"pert_col": "guides"}, "no column 'guides'"),
        ({"batch_col": "run"}, "no column 'run'"),
        ({"layer": "raw"}, r"no layers\['raw'\]; it has 'counts'"),
        ({"min_cells": 31}, "No target has 31 cells"),
        ({"shares": (1, 0.001, 1)}, "too few to give validation any"),
        ({"shares": (1, -1, 1)}, "must not be negative"),
    ],
)
def test_refused(changes, cause, lab, sets, tmp_path):
    with pytest.raises(InputError, match=cause):
        sets(lab[0], **lab[2] | changes)
    assert not list(tmp_path.glob("sets/*"))


def test_two_spellings_of_a_gene_do_not_part_its_guides(lab, sets):
    table = Path(lab[2]["guides"])
    table.write_text(table.read_text().replace("_1;SIM", "_1;Sim"))
    with pytest.raises(InputError, match="Spell them alike if they are one gene"):
        sets(lab[0], **lab[2])


def test_undersized_targets_are_dropped_and_the_held_out_are_downsampled(real, sets):
    thin = real.obs.target_gene.iloc[-1]
    division, cells = sets(real[:-8].copy(), downsample=25)
    assert "1 undersized target from some context, with under 25 cells" in division["notes"][0]
    assert f"22 in all: {thin!r}" in division["notes"][0]
    for name, own in cells.items():
        sizes = own.obs.value_counts().sort_index().loc[lambda n: n > 0]
        assert set(sizes[CONTROL]) == {200}
        assert set(sizes.drop(CONTROL)) == {30 if name == "training" else 25}
        assert (thin, "B") not in sizes


def test_sets_from_a_table(real, sets, tmp_path):
    first, second, *rest = sorted(targets_of(real))
    lines = ["My sets", "", "set\tgene", f"Test\t{first}", f"val\t{second}"]
    lines += [f"train\t{gene}" for gene in rest]
    (path := tmp_path / "sets.csv").write_text("\r\n".join(lines), "utf-8-sig")
    _, cells = sets(real, sets=str(path))
    assert [targets_of(cells[name]) for name in SETS] == [set(rest), {second}, {first}]
    for last, cause in [("", "gives no set for 1 target"), (f"spare\t{rest[-1]}", "set 'spare'")]:
        path.write_text("\n".join([*lines[:-1], last]))
        with pytest.raises(InputError, match=cause):
            sets(real, sets=str(path))


def test_labels_with_the_same_genes_stay_together(real, sets):
    labels = real.obs.target_gene.astype(str)
    spelt = np.where(np.arange(real.n_obs) % 2, labels + "+ctrl", "ctrl+" + labels)
    real.obs["target_gene"] = np.where(labels == CONTROL, CONTROL, spelt)
    for own in sets(real, min_cells=5)[1].values():
        assert targets_of(own) == {"+".join(label.split("+")[::-1]) for label in targets_of(own)}


def test_nothing_of_the_hidden_cells_reaches_the_training_set(real, real_file, write, tmp_path):
    plan = Plan(downsample=20)
    given = divide(real_file, plan, tmp_path / "first")["sets"]["training"]["A"]
    altered = with_secrets(real, ~real.obs.target_gene.isin([CONTROL, *given]))
    divide(write(altered[:-3].copy()), plan, tmp_path / "second")
    same = [
        len({(tmp_path / run / f"{name}.h5ad").read_bytes() for run in ("first", "second")}) == 1
        for name in SETS
    ]
    assert same == [True, False, False]


def test_a_survey_lists_labels_and_passes_over_measurements(lab, write):
    real = lab[0]
    real.obs["depth"], real.obs["day"] = np.arange(real.n_obs) / 7, np.resize([3, 7], real.n_obs)
    with h5py.File(path := write(real), "a") as file:  # as anndata stores a name with a slash
        replace(file, "obs/CD4/CD8", np.ones(real.n_obs))
        file["obs"].attrs["column-order"] = [*real.obs, "CD4/CD8"]
    found = survey(path)
    assert (found["cells"], found["genes"], found["layers"]) == (1480, 300, ["counts"])
    assert list(found["columns"]) == ["guide", "line", "day"]
    assert found["columns"]["day"] == {"distinct": 2, "labels": {"3": 740, "7": 740}}
    guides = found["columns"]["guide"]
    assert (guides["distinct"], len(guides["labels"])) == (40, 31)
    assert guides["labels"].items() >= {"NT_1": 200, "safe_1": 200, "multiplet": 1}.items()
    with pytest.raises(InputError, match="no column of labels"):
        survey(write(anndata.AnnData(real.X)))


def test_no_training_label_holds_the_gene_of_a_held_out_single(tmp_path):
    real = needs.data(needs.NORMAN)
    for seed in range(5):
        division = divide(real, Plan("condition", ["ctrl"], seed=seed), tmp_path)
        genes = {
            name: [set(label.split("+")) - {"ctrl"} for label in contexts["all"]]
            for name, contexts in division["sets"].items()
        }
        singles = [own for own in genes["validation"] + genes["final"] if len(own) == 1]
        assert singles
        assert set.union(*singles).isdisjoint(set.union(*genes["training"]))
        assert sum(map(len, genes.values())) == 33


def test_a_table_of_sets_that_trains_on_a_held_out_gene_is_refused(real, sets, tmp_path):
    first, second, *others = sorted(targets_of(real))
    pair = f"{first}+{second}"
    real.obs["target_gene"] = real.obs.target_gene.cat.rename_categories({second: pair})
    table = pd.Series({first: "final", pair: "training"} | dict.fromkeys(others, "training"))
    table.rename("set").to_csv(tmp_path / "sets.csv", index_label="target")
    with pytest.raises(InputError, match=r"trains on 'SIM\d+\+SIM\d+', and holds out"):
        sets(real, sets=str(tmp_path / "sets.csv"))
