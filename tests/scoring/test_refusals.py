"""A file that cannot be scored is refused with a message that names the cause."""

import gzip
import zipfile

import anndata
import h5py
import numpy as np
import pytest

from scoring.errors import InputError
from tests.support.screens import score, with_matrix


@pytest.fixture
def refusal(reference_folder, tmp_path):
    def message(path):
        with pytest.raises(InputError) as raised:
            score(path, reference_folder, tmp_path / "summaries")
        assert not list((tmp_path / "summaries").glob("*"))
        return str(raised.value)

    return message


@pytest.mark.parametrize("layout", ["csr", "csc", "dense"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.nan, "2 NaN or infinite values; the first is nan"),
        (-np.inf, "2 NaN or infinite values; the first is -inf"),
        (-1, "2 negative values; the first is -1"),
        (50000.5, "2 fractional values; the first is 50000.5"),
        (3 + 1e-9, "2 fractional values; the first is 3.000000001"),
    ],
)
def test_bad_values_are_counted_and_the_first_is_named(value, cause, layout, pred, write, refusal):
    dense = pred.X.toarray().astype(float)
    dense[700, 3] = dense[41, 17] = value
    matrix = dense if layout == "dense" else type(pred.X)(dense).asformat(layout)
    message = refusal(write(with_matrix(pred, matrix)))
    assert f"X has {cause}, in cell 'cell-41' at gene 'SIM00017'." in message
    assert len(message.splitlines()) == 1


def test_nan_among_controls_that_are_otherwise_ignored(pred, write, refusal):
    controls = pred[:5].copy()
    controls.obs["target_gene"], controls.X.data[0] = "non-targeting", np.nan
    assert "1 NaN" in refusal(write(anndata.concat([controls, pred], index_unique="-")))


def test_log_values(pred, write, refusal):
    assert "looks log-normalised" in refusal(write(with_matrix(pred, pred.X.log1p())))


def test_a_cell_above_the_cap(pred, write, refusal):
    pred.X.data[0] = 2e6
    assert "1 cell with more than the limit of 1,000,000 counts" in refusal(write(pred))


def test_a_perturbation_that_is_all_zero(pred, write, refusal):
    pred.X.data[: pred.X.indptr[30]] = 0
    label = pred.obs["target_gene"].iloc[0]
    assert f"Every value is zero for 1 perturbation: '{label}'" in refusal(write(pred))


def test_gene_and_label_problems_come_together(pred, write, refusal):
    pred = pred[1:, :-1].copy()
    pred.var_names = ["SIM00001", "TP53", *pred.var_names[1:-1]]
    last = pred.obs["target_gene"].iloc[-1]
    pred.obs["target_gene"] = pred.obs["target_gene"].cat.rename_categories({last: last + "-1"})
    message = refusal(write(pred))
    assert "repeats 1 name: 'SIM00001'" in message
    assert "missing 3 of the 300 expected genes: 'SIM00000', 'SIM00298', 'SIM00299'" in message
    assert "1 unexpected gene: 'TP53'" in message
    assert f"in context 'B' is missing 1 of the 18 perturbations expected: '{last}'" in message
    assert f"The nearest match to '{last}-1' is '{last}'" in message
    assert "has 29. Each needs exactly 30" in message


def test_numbered_genes_with_names_in_a_column(pred, write, refusal):
    pred.var["symbol"], pred.var_names = pred.var_names, [str(i) for i in range(pred.n_vars)]
    message = refusal(write(pred))
    assert "numbered, not named" in message
    assert "The names are in var['symbol']" in message


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda obs: obs.rename(columns={"target_gene": "target"}), "no column 'target_gene'"),
        (lambda obs: obs.drop(columns="context"), "no column 'context'"),
        (lambda obs: obs.assign(context="A"), "missing 1 of the 2 contexts expected: 'B'"),
        (lambda obs: obs.assign(target_gene=obs.target_gene.cat.codes), "holds numbers"),
        (
            lambda obs: obs.assign(target_gene=obs.target_gene.mask(obs.index == "cell-9")),
            "no label for 1 cell, first 'cell-9'",
        ),
    ],
)
def test_labels(edit, cause, pred, write, refusal):
    pred.obs = edit(pred.obs)
    assert cause in refusal(write(pred))


def test_values_in_a_layer_and_none_in_x(pred, write, refusal):
    pred.layers["counts"], pred.X = pred.X, None
    assert "It does have layers['counts']" in refusal(write(pred))


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        ("indices", 9, 300),
        ("indices", 9, -1),
        ("indptr", 5, 0),
        ("indptr", -1, 2**30),
        ("indptr", 0, -5),
    ],
)
def test_corrupt_structure(name, at, value, pred, write, refusal):
    path = write(pred)
    with h5py.File(path, "a") as file:
        file["X"][name][at] = value
    assert "The matrix X is corrupt" in refusal(path)


@pytest.mark.parametrize("kept", [0.999, 0.5, 0.001])
def test_cut_off(kept, pred, write, refusal):
    path = write(pred)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert "cut off" in refusal(path)


def test_a_damaged_compressed_chunk(pred, write, refusal):
    path = write(pred, compression="gzip")
    with h5py.File(path, "a") as file:
        file["X/data"].id.write_direct_chunk((0,), b"not deflated")
    assert "The file is corrupt" in refusal(path)


def test_files_of_other_kinds(tmp_path, refusal):
    path = tmp_path / "upload"
    for content, cause in [
        (b"", "empty"),
        (b"a,b\n1,2\n", "not HDF5"),
        (gzip.compress(b"X\n"), "RDS"),
    ]:
        path.write_bytes(content)
        assert cause in refusal(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("pred.h5ad", "")
    assert "zip archive" in refusal(path)
    h5py.File(path, "w").close()
    assert "not an .h5ad" in refusal(path)


@pytest.mark.parametrize("name", ["X", "X/data", "obs", "obs/target_gene/codes", "var/_index"])
def test_links_to_another_file(name, pred, pred_file, write, refusal):
    path = write(pred)
    with h5py.File(path, "a") as file:
        del file[name]
        file[name] = h5py.ExternalLink(pred_file, name)
    assert f"'{name}' is a link" in refusal(path)


@pytest.mark.parametrize("kind", ["virtual", "external"])
def test_values_stored_in_another_file(kind, pred, pred_file, write, refusal):
    path, shape = write(pred), pred.X.data.shape
    with h5py.File(path, "a") as file:
        del file["X/data"]
        if kind == "virtual":
            layout = h5py.VirtualLayout(shape, "f4")
            layout[:] = h5py.VirtualSource(pred_file, "X/data", shape)
            file.create_virtual_dataset("X/data", layout)
        else:
            file.create_dataset("X/data", shape, "f4", external=[(str(pred_file), 0, 4 * shape[0])])
    assert "not allowed" in refusal(path)


def test_declared_size_past_the_limit(pred, write, refusal):
    path = write(pred)
    with h5py.File(path, "a") as file:
        file["X"].attrs["shape"] = (10**12, 300)
    assert "1,000,000,000,000 cells, and the limit is 1,000,000" in refusal(path)
