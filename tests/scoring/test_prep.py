"""`cellboard prep`: each flag makes the change that it reports, and suggested flags suffice."""

import shlex
import tarfile
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from scoring import EvalConfig, InputError
from scoring.build import build_reference
from scoring.errors import mending
from scoring.h5ad.file import open_h5ad
from scoring.prep import values
from scoring.prep.options import Options
from scoring.prep.packing import prepare
from scoring.reference import kit_folder
from tests.support import forms
from tests.support.screens import SCREEN, logged, score, with_matrix
from tests.support.writers import in_memory


@pytest.fixture
def prep(reference_folder, write, tmp_path):
    """The entry's matrix, and the changes."""

    def packed(cells, reference=reference_folder, **options):
        source = write(cells) if isinstance(cells, anndata.AnnData) else cells
        out = tmp_path / "out" / "entry.vcc"
        changes = prepare(source, kit_folder(reference), out, Options(**options))
        assert list(out.parent.iterdir()) == [out]
        with open_h5ad(out) as file:
            return values.read(file.rows(1), np.arange(file.n_cells)).toarray(), " ".join(changes)

    return packed


@pytest.fixture(scope="module")
def logs_reference(real_file):
    """Of the same screen in log1p, under rules that use an entry's own controls."""
    logged(anndata.read_h5ad(real_file)).write_h5ad(path := real_file.with_name("logs.h5ad"))
    return build_reference(path, "logs", EvalConfig.from_preset("vcc2025"), path.parent)


def means_of(cells):
    means = cells.to_df().groupby([cells.obs.context, cells.obs.target_gene], observed=True).mean()
    obs = means.index.to_frame(index=False).rename(index=str)
    return anndata.AnnData(sparse.csr_matrix(means.to_numpy()), obs, cells.var)


def shares(matrix):
    """Each perturbation's profile, in counts per ten thousand."""
    sums = matrix.reshape(36, -1, matrix.shape[1]).sum(axis=1)
    return 1e4 * sums / sums.sum(axis=1, keepdims=True)


def test_a_valid_file_is_only_packed(pred, prep, tmp_path):
    found, changes = prep(pred)
    assert (found.tolist(), changes) == (pred.X.toarray().tolist(), "")
    with tarfile.open(tmp_path / "out" / "entry.vcc") as archive:
        assert archive.getnames() == ["meta.json", "pred.h5ad.zst"]


def test_other_places_and_names(pred, prep):
    clean, first = pred.X.toarray(), pred.obs.target_gene.iloc[0]
    pred = forms.genes_shuffled(pred)
    pred.layers["raw counts"], pred.X = pred.X.tocsc(), pred.X * 0.5
    pred.var["symbol"], pred.var_names = pred.var_names, [str(i) for i in range(300)]
    pred.obs.columns = ["guide", "line"]
    pred.obs["guide"] = pred.obs["guide"].cat.rename_categories({first: "old"})
    names = {"gene_col": "symbol", "pert_col": "guide", "context_col": "line"}
    found, changes = prep(pred, layer="raw counts", rename={"old": first}, **names)
    assert (found == clean).all()
    for said in ("layers/raw counts", "var['symbol']", "obs['guide']", "obs['line']", "'old'"):
        assert said in changes
    assert "Put the genes in the challenge's order." in changes


@pytest.mark.parametrize("above", ["", "gene\r\n", "\ufeffMy genes;\n;\ngene;note\n"])
def test_some_genes_in_obsm(above, pred, real_file, prep, tmp_path):
    clean, genes = pred.X.toarray(), np.arange(299, 99, -1)
    pred.obsm["X_hvg"] = np.c_[np.ones(1080), clean[:, genes]]
    (tmp_path / "genes.csv").write_text(above + "\n".join(["OTHER", *pred.var_names[genes]]))
    options = {"obsm": "X_hvg", "genes": tmp_path / "genes.csv", "fill_genes": True, "trim": True}
    found, changes = prep(pred, **options)
    assert "Dropped 1 gene not in the challenge. Filled 100 unmodelled genes" in changes
    assert (found[:, 100:] == clean[:, 100:]).all()
    real = anndata.read_h5ad(real_file)
    for context, own in zip("AB", np.split(found, 2), strict=True):
        usual = real[real.obs.context == context].X[:200].toarray().sum(axis=0)
        expected = usual[:100] * own[:, 100:].sum() / usual[100:].sum()
        assert np.abs(own[:, :100].sum(axis=0) - expected).sum() < 0.03 * expected.sum()


def test_log1p_is_undone(pred, prep):
    found, changes = prep(with_matrix(pred.copy(), pred.X.log1p()), from_log1p=True)
    assert (found.tolist(), changes) == (pred.X.toarray().tolist(), "Undid log1p.")
    found, changes = prep(logged(pred), from_log1p=True)
    assert "Scaled each cell to the mean depth of the controls." in changes
    assert found.sum(axis=1) == pytest.approx(SCREEN.depth, rel=0.1)
    assert shares(found) == pytest.approx(shares(np.expm1(logged(pred).X.toarray())), abs=1.5)


def test_rounding_keeps_the_means_and_follows_the_seed(pred, prep):
    given = pred.X.toarray() * 0.3
    given[3, :2] = -1
    cells, options = with_matrix(pred, given), {"round": True, "zero_negative": True}
    found, changes = prep(cells, **options)
    assert changes.startswith("Set 2 negative values to zero. Rounded")
    assert np.abs(found - given.clip(0)).max() < 1
    assert found[given < 0.5].sum() == pytest.approx(given[given < 0.5].sum(), rel=0.03)
    assert (prep(cells, **options)[0] == found).all()
    assert (prep(cells, seed=1, **options)[0] != found).any()


def test_trimming(pred, prep):
    spare = pred[:45].copy()
    spare.obs["target_gene"] = ["non-targeting"] * 9 + ["OTHER"] * 4 + [*pred.obs.target_gene[:32]]
    found, changes = prep(anndata.concat([pred, spare], index_unique="-"), trim=True)
    for said in ("9 control cells", "4 cells, of labels", "32 surplus cells"):
        assert f"Dropped {said}" in changes
    assert (found[60:] == pred.X[60:].toarray()).all()


@pytest.mark.parametrize("as_logs", [False, True])
def test_cells_drawn_around_means_score_well(as_logs, pred, prep, reference_folder, tmp_path):
    means = means_of(pred)
    found, changes = prep(logged(means) if as_logs else means, draw=True, from_log1p=as_logs)
    assert "Drew cells" in changes
    wanted = shares(means.X.toarray())
    assert np.abs(shares(found) - wanted).sum() < 0.08 * wanted.sum()
    assert np.abs(shares(found) - wanted).sum() < 0.3 * np.abs(np.roll(wanted, 1, 0) - wanted).sum()
    result = score(tmp_path / "out" / "entry.vcc", reference_folder, tmp_path / "summaries")
    assert result["views"][0]["score"] > 0.5
    assert result["measured"]["findings"] == []


def test_logs_are_drawn_even_where_the_controls_are_silent(pred, real_file, prep, logs_reference):
    real = logged(anndata.read_h5ad(real_file))
    controls, means = real[real.obs.target_gene == "non-targeting"], means_of(logged(pred))
    wanted = means.X.toarray()
    wanted[:, np.argsort(np.ravel(controls.X.sum(axis=0)))[:40]] = 2
    cells = anndata.concat([with_matrix(means, sparse.csr_matrix(wanted)), controls])
    found, _ = prep(cells, logs_reference, draw=True)
    drawn = found.reshape(2, -1, 300)[:, :540].reshape(36, 30, 300).mean(axis=1)
    assert np.abs(drawn - wanted).mean() < 0.15
    assert drawn[wanted == 2].mean() == pytest.approx(2, rel=0.05)


def suggested(refusal, options):
    """The options, with the flags that end a refusal."""
    *_, advice = refusal.problems
    assert advice.startswith("To mend that")
    for part in advice.split("entry.vcc")[-1].split(" --")[1:]:
        name, *given = shlex.split(part)
        value = given[0] if given else True
        if name == "rename":
            value = options.rename | dict([value.split("=")])
        options = replace(options, **{name.replace("-", "_"): value})
    return options


def _with_a_stranger(a):
    stranger = a[:3].copy()
    stranger.obs["target_gene"] = "OTHER"
    return anndata.concat([a, stranger], index_unique="-")


MENDED = {
    name: (forms.REFUSED[name][0], flags)
    for name, flags in {
        "too few cells": "draw",
        "too many cells": "trim",
        "negative": "zero_negative",
        "a large fraction": "round",
        "log1p": "from_log1p",
        "missing genes": "fill_genes",
        "an extra gene": "trim",
        "numbered genes": "gene_col",
        "values in a layer": "layer",
        "values in obsm": "obsm",
        "no label column": "pert_col",
        "misspelt perturbations": "rename",
        "an unknown context": "rename",
    }.items()
} | {
    "a few cells of another label": (in_memory(_with_a_stranger), "trim"),
    "a decoder's": (forms.matrix(lambda x: x.log1p().toarray() - 0.01), "from_log1p zero_negative"),
    "means": (in_memory(means_of), "draw"),
    "means of logs": (in_memory(lambda a: means_of(logged(a))), "draw, from_log1p"),
}


@pytest.mark.parametrize("form", MENDED)
@pytest.mark.slow
def test_the_flags_that_a_refusal_suggests_mend_the_file(form, pred, reference_folder, tmp_path):
    """Those after a comma are suggested by `prep`, once it gets as far as the values."""
    (make, flags), out = MENDED[form], tmp_path / "entry.vcc"
    path, kit = make(pred, tmp_path), kit_folder(reference_folder)
    with pytest.raises(InputError) as refused:
        score(path, reference_folder, tmp_path)
    options = suggested(refused.value, Options())
    if "," in flags:
        with pytest.raises(InputError) as refused, mending(again=True):
            prepare(path, kit, out, options)
        options = suggested(refused.value, options)
    assert {name for name, own in vars(options).items() if own} == {*flags.replace(",", "").split()}
    assert prepare(path, kit, out, options)
    assert score(out, reference_folder, tmp_path)["views"][0]["score"] > 0.4


def test_controls_under_another_name_are_renamed_where_they_are_needed(
    real_file, logs_reference, prep, write, tmp_path
):
    cells = logged(anndata.read_h5ad(real_file))
    cells.obs["target_gene"] = cells.obs.target_gene.cat.rename_categories({"non-targeting": "NT"})
    with pytest.raises(InputError) as refused:
        score(write(cells), logs_reference, tmp_path)
    found, _ = prep(cells, logs_reference, **vars(suggested(refused.value, Options())))
    assert len(found) == cells.n_obs
    with pytest.raises(InputError, match="leave out --from-log1p"):
        prep(cells, logs_reference, from_log1p=True, rename={"NT": "non-targeting"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"layer": "a", "obsm": "b"}, "either --layer or --obsm"),
        ({"layer": "counts"}, r"no layers\['counts'\]; it has none"),
        ({"obsm": "X_pca"}, "5 columns, which var does not name"),
        ({"gene_col": "symbol"}, "var has no column 'symbol'"),
        ({"rename": {"absent": "A"}}, "No cell is labelled 'absent'"),
        ({"from_log1p": True}, "too large to be log1p"),
        ({"genes": "genes.csv"}, "must name the 300 columns.*It has 2 names"),
    ],
)
def test_flags_that_do_not_fit(options, cause, pred, prep, tmp_path):
    pred.obsm["X_pca"] = np.ones((1080, 5))
    pd.Series(pred.var_names[:2], name="gene").to_csv(tmp_path / "genes.csv")
    genes = {"genes": tmp_path / "genes.csv"} if "genes" in options else {}
    with pytest.raises(InputError, match=cause):
        prep(pred, **options | genes)
    assert not list(tmp_path.glob("out/*"))
