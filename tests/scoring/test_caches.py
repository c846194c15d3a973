"""A cache never gives a stale or a damaged answer, and a hit reads no cells."""

import os
import shutil

import anndata
import pytest

from scoring import EvalConfig, InputError, compute_metrics, precompute_cache, store
from scoring.h5ad import matrix
from tests.support.screens import SCREEN


@pytest.fixture
def caches(tmp_path):
    return {"cache_real": tmp_path / "real", "cache_pred": tmp_path / "pred"}


def test_a_hit_reads_no_cells_whatever_the_metrics(pred_file, real_file, caches, monkeypatch):
    plain = compute_metrics(pred_file, real_file)
    precompute_cache(pred_file, side="pred", real=real_file, config=EvalConfig("pds", **caches))
    checksum_of = store.checksum_of

    def of_cache_alone(path):
        assert path.suffix == ".npy"
        return checksum_of(path)

    monkeypatch.setattr(store, "checksum_of", of_cache_alone)
    monkeypatch.delattr(matrix.Matrix, "of")
    assert compute_metrics(pred_file, real_file, **caches).equals(plain)


@pytest.mark.parametrize("side", [0, 1])
def test_a_changed_file_with_its_old_size_and_time(side, pred_file, real_file, caches, tmp_path):
    paths = [tmp_path / shutil.copy(path, tmp_path) for path in (pred_file, real_file)]
    first, before = compute_metrics(*paths, **caches), paths[side].stat()
    cells = anndata.read_h5ad(paths[side], backed="r+")
    cells.file["X/data"][-1] += 500
    cells.file.close()
    os.utime(paths[side], ns=(before.st_atime_ns, before.st_mtime_ns))
    second = compute_metrics(*paths, **caches)
    assert second.equals(compute_metrics(*paths))
    assert not second.equals(first)


@pytest.mark.parametrize("edit", ["value", "label"])
def test_an_anndata_changed_in_place(edit, pred, real_file, caches):
    first = compute_metrics(pred, real_file, **caches)
    if edit == "value":
        pred.X.data[7] += 500
    else:
        pred.obs.iloc[0, 0] = pred.obs.iloc[-1, 0]
    second = compute_metrics(pred, real_file, **caches)
    assert second.equals(compute_metrics(pred, real_file))
    assert not second.equals(first)


def test_changed_settings(real_file, caches, tmp_path):
    pred, seen = tmp_path / "pred.h5ad", set()
    SCREEN.write_prediction(pred, skill=0.5, controls=80)
    for changes in [
        {},
        {"target_sum": 100, "de.epsilon": 1},
        {"filter.filter_gene_min_cpm_cell": 900},
        {"de.fdr_scope": "global"},
        {"control_source": "pred"},
        {"target_gene_map": {"*": None}},
    ]:
        config = EvalConfig().changed(changes)
        rows = compute_metrics(pred, real_file, config=config, **caches)
        assert rows.equals(compute_metrics(pred, real_file, config=config))
        seen.add(rows.write_csv())
    assert len(seen) == 6
    with pytest.raises(InputError, match="more than the limit of 10 counts"):
        compute_metrics(pred, real_file, max_counts_per_cell=10, **caches)


@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
@pytest.mark.slow
def test_damage_to_any_file_is_mended(damage, pred_file, real_file, caches, tmp_path):
    plain = compute_metrics(pred_file, real_file, metrics="vcc2026", **caches)
    stored = [path for path in tmp_path.rglob("*.*") if "panel-0" not in path.parts]
    assert len(stored) > 40
    for path in stored[["flip", "cut", "delete"].index(damage) :: 3]:
        content = bytearray(path.read_bytes())
        content[-30 if path.suffix == ".json" else -1] ^= 0x40
        path.write_bytes(content if damage == "flip" else content[:50])
        if damage == "delete":
            path.unlink()
        assert compute_metrics(pred_file, real_file, metrics="vcc2026", **caches).equals(plain)
        assert len(path.read_bytes()) == len(content)
        assert path.read_bytes() != content
