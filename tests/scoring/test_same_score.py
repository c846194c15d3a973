"""However a prediction is stored, it gets the clean file's score."""

import anndata
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from scoring import rows
from scoring.h5ad import spool
from scoring.h5ad.file import open_h5ad
from tests.support import needs
from tests.support.screens import flat, score, with_matrix

RNG = np.random.default_rng(0)


def shuffled(a):
    return a[RNG.permutation(a.n_obs)].copy()


def untidy(a):
    """Every entry split in two (one part sometimes a zero), and each row's entries out of order."""
    x, part = a.X, np.floor(a.X.data / 2)
    row = np.tile(np.repeat(np.arange(a.n_obs), np.diff(x.indptr)), 2)
    order = np.lexsort((RNG.random(len(row)), row))
    arrays = np.r_[part, x.data - part][order], np.tile(x.indices, 2)[order], 2 * x.indptr
    return with_matrix(a, sparse.csr_matrix(arrays, shape=a.shape))


def wide_indices(a):
    a.X.indices, a.X.indptr = a.X.indices.astype(np.int64), a.X.indptr.astype(np.int64)
    return a


def relabelled(change):
    def edit(a):
        a.obs["target_gene"] = change(a.obs["target_gene"])
        return a

    return edit


def with_controls(a):
    controls = with_matrix(a[:40].copy(), a.X[:40] * 1.5)
    controls.obs["target_gene"] = "non-targeting"
    return anndata.concat([controls, a], index_unique="-")


FORMS = {
    "csc": lambda a: with_matrix(a, a.X.tocsc()),
    "dense": lambda a: with_matrix(a, a.X.toarray()),
    "dense, shuffled": lambda a: shuffled(with_matrix(a, a.X.toarray())),
    "dense float16": lambda a: with_matrix(a, a.X.toarray().astype(np.float16)),
    "dense int64": lambda a: with_matrix(a, a.X.toarray().astype(np.int64)),
    "float64": lambda a: with_matrix(a, a.X.astype(np.float64)),
    "uint16": lambda a: with_matrix(a, a.X.astype(np.uint16)),
    "untidy": untidy,
    "untidy, shuffled": lambda a: untidy(shuffled(a)),
    "64-bit indices": wide_indices,
    "shuffled": shuffled,
    "genes reordered": lambda a: a[:, RNG.permutation(a.n_vars)].copy(),
    "unused categories": relabelled(lambda labels: labels.cat.add_categories(["spare"])),
    "spaces and case": relabelled(lambda labels: [f" {x.lower()} " for x in labels]),
    "controls present": with_controls,
}


@pytest.fixture(scope="module")
def clean(pred_file, reference_folder, tmp_path_factory):
    return flat(score(pred_file, reference_folder, tmp_path_factory.mktemp("clean")))


@pytest.fixture
def same(clean, reference_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_VALUES", 7000)
    monkeypatch.setattr(spool, "_STRIPE_VALUES", 50_000)

    def check(path):
        result = score(path, reference_folder, tmp_path)
        assert flat(result) == pytest.approx(clean, abs=1e-9)
        return result

    return check


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("form", FORMS)
def test_form(form, compression, pred, write, same):
    assert pred.X.max() < 2048  # so that float16 holds it
    notes = same(write(FORMS[form](pred), compression=compression))["notes"]
    assert any("aligned by name" in note for note in notes) == (form == "genes reordered")


@pytest.mark.parametrize("compression", ["lzf", hdf5plugin.Zstd(), hdf5plugin.LZ4()])
def test_compression(compression, pred, write, same):
    same(write(pred, compression=compression))


@pytest.mark.parametrize("kind", ["object", "bytes", "nullable"])
def test_labels_that_are_not_categorical(kind, pred, write, same):
    path, labels = write(pred), pred.obs["target_gene"].to_numpy(object)
    column = {"object": labels, "bytes": labels.astype("S"), "nullable": pd.array(labels, "string")}
    with h5py.File(path, "a") as file, anndata.settings.override(allow_write_nullable_strings=True):
        del file["obs/target_gene"]
        anndata.io.write_elem(file["obs"], "target_gene", column[kind])
    same(path)


@pytest.mark.filterwarnings("ignore")
def test_files_of_every_writer_read_as_anndata_reads_them():
    compared = 0
    for path in sorted(needs.data("h5ad-writers").iterdir()):
        theirs = anndata.read_h5ad(path)
        if theirs.X is None:
            continue
        with open_h5ad(path) as file:
            assert file.gene_names() == list(theirs.var_names), path
            for column in theirs.obs.select_dtypes(["category", "object"]):
                expected = ["" if pd.isna(x) else str(x) for x in theirs.obs[column]]
                assert file.labels(column).values() == expected, (path, column)
            source = file.rows(1)
            for part in rows.blocks(source, np.arange(file.n_cells)):
                arrays = source.take(part).csr(np.arange(len(part)))
                ours = sparse.csr_array(arrays, shape=(len(part), file.n_genes))
                assert (ours != sparse.csr_array(theirs.X[part])).nnz == 0, path
        compared += 1
    assert compared >= 10
