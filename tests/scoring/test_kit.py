"""A starter kit is enough to write an entry, and holds nothing of the hidden cells."""

import json
import runpy
from dataclasses import replace

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest

from scoring import EvalConfig, InputError, kit
from scoring.build import build_reference
from scoring.checks.entry import check_entry
from scoring.kit.reading import Terms
from scoring.metrics.catalog import select
from scoring.prep.options import Options
from scoring.prep.packing import prepare
from scoring.presets import PRESETS
from scoring.ranking import Ranking
from scoring.reference import kit_folder, load_reference
from scoring.report import top_of
from scoring.resolution import resolve
from scoring.simulate import Simulation
from tests.support.screens import SCREEN, flat, logged, score, with_secrets

PAIRS = Simulation(targets=30, cells=12, controls=60, genes=80, depth=800, strength=0.8)
SMALL_SPECTRA = {"design.genes": 30, "design.levels": [0.1, 0.2], "design.seeds": [42, 44]}


def screen_for(preset, path):
    """Write a screen that suits the preset, and return its settings."""
    config = EvalConfig.from_preset(preset)
    if config.design.kind:
        PAIRS.write_pairs(path, pairs=30, logged=config.design.kind == "gears")
    else:
        replace(SCREEN, targets=6, contexts=("A", "B")[: 1 + (preset != "v1")]).write_real(path)
    if preset == "vcc2025":
        logged(anndata.read_h5ad(path)).write_h5ad(path)
    return config.changed(SMALL_SPECTRA if config.design.kind == "spectra" else {})


@pytest.mark.parametrize("preset", PRESETS)
def test_from_the_kit_to_a_score(preset, tmp_path):
    config = screen_for(preset, tmp_path / "real.h5ad")
    folder = build_reference(tmp_path / "real.h5ad", preset, config, tmp_path)
    own, entry, reference = kit_folder(folder), tmp_path / "entry.h5ad", load_reference(folder)
    assert {path.name for path in own.iterdir()} < set(kit.FILES)
    assert Terms.read(own) == Terms(reference.rules, reference.config)

    runpy.run_path(str(own / "make_entry.py"))["main"](entry)
    names = [metric.name for metric in select(config.metrics, config.dialect) if metric.better]
    ranking = Ranking(preset, names[:1], names[1:])
    result = score(entry, folder, tmp_path / "bare", ranking)
    assert check_entry(entry, Terms.read(own)) == result["measured"]["notes"]
    assert prepare(entry, own, tmp_path / "entry.vcc", Options()) == []
    packed = score(tmp_path / "entry.vcc", folder, tmp_path / "packed", ranking)
    assert flat(packed) == pytest.approx(flat(result), abs=1e-9)

    resolution = resolve(reference, ranking)
    assert len(resolution.tricks) == (0 if config.design.kind else 3)
    assert any(own.detectable for own in resolution.metrics)
    assert top_of(resolution.metrics[0].points) == top_of(result["views"][0]["metrics"][names[0]])


def test_the_tables_give_the_required_cells_and_not_the_real_ones(real_file, write, tmp_path):
    real = anndata.read_h5ad(real_file)[:-7].copy()
    real.obs["batch"] = np.resize(["run 1", "run 2", "run 3"], real.n_obs)
    config = EvalConfig.from_preset("vcc2026")
    own = kit_folder(build_reference(write(real), "uneven", config, tmp_path, cells=11))
    counts = pd.read_csv(own / "pert_counts.csv")
    assert (list(counts), len(counts)) == (["context", "target_gene", "n_cells"], 36)
    assert set(counts.n_cells) == {11}
    assert pd.read_csv(own / "gene_names.csv").gene_name.tolist() == real.var_names.tolist()
    assert json.loads((own / "manifest.json").read_text())["contexts"] == ["A", "B"]
    given = anndata.read_h5ad(own / kit.CONTROLS)
    controls = real[real.obs.target_gene == "non-targeting"]
    assert (given.X != controls.X).nnz == 0
    assert given.obs.to_dict("list") == controls.obs.to_dict("list")


@pytest.mark.parametrize("preset", ["vcc2026", "vcc2025", "norman-de20"])
def test_nothing_of_the_hidden_cells_reaches_the_kit(preset, write, tmp_path):
    config = screen_for(preset, path := tmp_path / "real.h5ad")
    first = build_reference(path, "first", config, tmp_path)
    rules, real = load_reference(first).rules, anndata.read_h5ad(path)
    altered = with_secrets(real, real.obs[rules.pert_col].isin(rules.perturbations))
    second = build_reference(write(altered), "second", config, tmp_path)
    one, other = (
        {p.name: p.read_bytes() for p in kit_folder(f).iterdir()} for f in (first, second)
    )
    assert len(one) >= 6
    assert one == other


def test_a_kit_that_is_absent_or_damaged(tmp_path):
    with pytest.raises(InputError, match=r"has no rules\.json"):
        Terms.read(tmp_path)
    (tmp_path / kit.RULES).write_text('{"rules": {}}')
    with pytest.raises(InputError, match=r"rules\.json is damaged"):
        Terms.read(tmp_path)


def test_a_kit_has_no_nullable_strings_which_anndata_0_12_will_not_write(
    real_file, write, tmp_path
):
    real = anndata.read_h5ad(real_file)
    real.var["gene_name"], real.var_names = real.var_names, "ID" + real.var_names
    folder = build_reference(write(real), "ids", EvalConfig.from_preset("vcc2026"), tmp_path)
    encodings = set()
    with h5py.File(kit_folder(folder) / kit.CONTROLS) as file:
        file.visititems(lambda _, node: encodings.add(node.attrs.get("encoding-type")))
    assert encodings == {None, "array", "string-array", "categorical", "csr_matrix", "dataframe"}
