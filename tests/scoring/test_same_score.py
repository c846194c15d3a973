"""However a prediction is stored, it gets the clean file's score."""

from contextlib import ExitStack

import anndata
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from scoring import rows
from scoring.checks.entry import check_entry
from scoring.datasets.dataset import GEARS_LISTS
from scoring.h5ad import spool
from scoring.h5ad.file import open_h5ad
from scoring.kit.reading import Terms
from scoring.reference import kit_folder
from tests.support import forms, needs
from tests.support.oracle import assert_same_rows, ours
from tests.support.screens import flat, score, with_matrix
from tests.support.writers import anndata_0_6, anndata_0_7, anndata_0_14, on_disk, replace

NOTED = {"genes shuffled": "aligned by name", "controls present": "control cells were ignored"}


@pytest.fixture(scope="module")
def clean(pred_file, reference_folder, tmp_path_factory):
    return flat(score(pred_file, reference_folder, tmp_path_factory.mktemp("clean")))


@pytest.fixture
def same(clean, reference_folder, tmp_path, monkeypatch):
    """In blocks so small that these few cells take many."""
    monkeypatch.setattr(rows, "BLOCK_VALUES", 7000)
    monkeypatch.setattr(spool, "_PIECE_VALUES", 50_000)

    def check(path):
        result = score(path, reference_folder, tmp_path)
        assert flat(result) == pytest.approx(clean, abs=1e-9)
        monkeypatch.undo()
        return result["measured"]["notes"]

    return check


@pytest.fixture(scope="module")
def run(real_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")

    def results(path):
        options = ["--preset", "vcc2026", "--cache-real", out / "cache", "-o", out]
        ours("run", "-ap", path, "-ar", real_file, *options)
        return pl.read_csv(out / "results.csv")

    return results


@pytest.fixture(scope="module")
def clean_rows(run, pred_file):
    return run(pred_file)


@pytest.mark.parametrize("form", forms.SAME)
def test_form(form, pred, same, run, clean_rows, reference_folder, tmp_path):
    notes = same(path := forms.SAME[form](pred, tmp_path))
    assert len(notes) == (form in NOTED)
    assert all(NOTED[form] in note for note in notes)
    assert check_entry(path, Terms.read(kit_folder(reference_folder))) == notes
    assert_same_rows(run(path), clean_rows, 1e-9)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.slow
def test_layout_type_order_and_compression_drawn_together(seed, pred, same, tmp_path):
    rng = np.random.default_rng(seed)

    def either(*options):
        return options[rng.integers(len(options))]

    for change in (forms.shuffled, forms.genes_shuffled):
        pred = change(pred, seed) if either(False, True) else pred
    kind = either("f2", "f4", "f8", ">f8", "i2", "i4", "i8", "u2", "u4", "u8")
    packing = either(None, "gzip", "lzf", hdf5plugin.Zstd(), hdf5plugin.Bitshuffle())
    x = either(pred.X, pred.X.tocsc(), pred.X.toarray())
    if sparse.issparse(x):
        x = either(x, forms.untidy(x, 20))
        parts = {"X/data": x.data.astype(kind), "X/indices": x.indices.astype(either("u2", "i8"))}
    else:
        parts = {"X": x.astype(kind)}

    def store(file):
        for name, values in parts.items():
            chunks = either(None, tuple(rng.integers(30, values.shape).tolist()))
            del file[name]
            file.create_dataset(name, data=values, chunks=chunks, compression=packing)

    write = on_disk(store)
    same(either(write, forms.vcc(first=write))(with_matrix(pred, x), tmp_path))


def test_a_scratch_copy_keeps_values_that_float32_would_round():
    dense = np.arange(24.0).reshape(6, 4) % 5
    dense[3, 1] = 2**24 + 1
    pieces = [sparse.csr_array(dense[:3], dtype="f4"), sparse.csr_array(dense[3:])]
    with ExitStack() as cleanup:
        found = spool.Stacked(pieces, spool.Scratch(cleanup)).take(np.array([0, 2, 3, 5]))
    assert (spool.as_scipy(found, 4).toarray() == dense[[0, 2, 3, 5]]).all()


def test_rows_beyond_two_billion_entries(pred, tmp_path):
    """Zeros that take no room pad the first rows. `benchmarks.layouts` scores such a file."""
    x, padded = pred.X[540:], np.arange(540) * 4_000_000

    def pad(file):
        replace(file, "X/indptr", np.r_[padded, 540 * 4_000_000 + x.indptr.astype(np.int64)])
        for part in ("data", "indices"):
            del file["X"][part]
            shape, values = (file["X/indptr"][-1],), getattr(x, part)
            file["X"].create_dataset(part, shape, values.dtype, chunks=(1 << 16,))
            file["X"][part][-x.nnz :] = values

    with open_h5ad(on_disk(pad)(pred, tmp_path)) as file:
        assert file.n_stored - x.nnz > 2**31
        found = spool.as_scipy(file.rows(1).take(np.arange(539, 1080)), 300)
    assert (found[1:] != sparse.csr_array(x)).nnz == found[:1].nnz == 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("writer", "version"), [(anndata_0_6, "0.5.0"), (anndata_0_7, "0.7.8")])
def test_the_old_layouts_are_those_of_anndata(writer, version, pred, tmp_path):
    path, theirs = writer(pred, tmp_path), needs.data(f"h5ad-writers/anndata-v{version}.h5ad")
    with h5py.File(path) as file, h5py.File(theirs) as model:
        assert type(file["obs"]) is type(model["obs"])
    assert anndata.read_h5ad(path).obs.to_dict() == pred.obs.to_dict()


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


def test_the_layers_and_gene_lists_of_anndata_0_14(pred, tmp_path):
    pred.layers["doubled"], pred.uns[GEARS_LISTS] = 2 * pred.X, {"A+B": ["C", "D"]}
    with open_h5ad(anndata_0_14(pred, tmp_path), "layers/doubled") as file:
        assert file.layers() == ["doubled"]
        assert file.gene_lists()["A+B"]() == ["C", "D"]
        assert file.rows(1).take(np.array([0])).totals[0] == 2 * pred.X[0].sum()
