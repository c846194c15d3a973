import shutil

import anndata
import numpy as np
import pytest

from scoring.build import build_reference
from scoring.config import EvalConfig
from scoring.errors import InputError
from scoring.progress import Progress
from scoring.reference import load_reference
from scoring.report import unsupported
from tests.support import needs
from tests.support.screens import RANKING, SCREEN, VCC2026, flat, score


def test_scoring_needs_neither_the_real_cells_nor_a_second_reading(real_file, pred_file, tmp_path):
    real, pred = (tmp_path / shutil.copy(path, tmp_path) for path in (real_file, pred_file))
    folder = build_reference(real, "hash", VCC2026, tmp_path)
    real.unlink()
    first = score(pred, folder, tmp_path / "summaries")
    pred.unlink()
    assert first["opened"]
    assert score(pred, folder, tmp_path / "summaries") == first | {"opened": False}


def test_a_damaged_summary_is_made_again(pred_file, reference_folder, tmp_path):
    first = score(pred_file, reference_folder, tmp_path)
    next(tmp_path.glob("*/panel-1/3.npy")).write_bytes(b"")
    assert score(pred_file, reference_folder, tmp_path) == first


def test_it_is_built_once_with_rising_progress(real_file, tmp_path):
    seen = []

    def build(**options):
        seen.clear()
        progress = Progress(seen.append)
        return build_reference(real_file, "hash", VCC2026, tmp_path, progress=progress, **options)

    folder = build()
    assert np.diff(seen).min() >= 0
    assert seen[-1] == pytest.approx(1)
    assert (build(), seen) == (folder, [])
    assert load_reference(build(cells=12)).rules.cells == 12
    assert load_reference(folder).rules.cells == 30


def test_each_context_is_scored_as_if_alone(real_file, pred, reference_folder, write, tmp_path):
    both = score(write(pred), reference_folder, tmp_path / "both")
    real, alone = anndata.read_h5ad(real_file), []
    for context in "AB":
        part = write(real[real.obs.context == context], "real.h5ad")
        folder = build_reference(part, context, VCC2026, tmp_path)
        result = score(write(pred[pred.obs.context == context]), folder, tmp_path / context)
        assert result["measured"]["values"][context] == both["measured"]["values"][context]
        alone.append(result["views"][0]["score"])
    assert both["views"][0]["score"] == pytest.approx(np.mean(alone))
    assert [view["score"] for view in both["views"][1:3]] == pytest.approx(alone)


def test_symbols_stand_in_for_ids(real_file, pred_file, reference_folder, write, tmp_path):
    real = anndata.read_h5ad(real_file)
    real.var["gene_name"], real.var_names = real.var_names, "ID" + real.var_names
    folder = build_reference(write(real), "ids", VCC2026, tmp_path)
    by_symbol = flat(score(pred_file, folder, tmp_path / "a"))
    assert by_symbol == pytest.approx(flat(score(pred_file, reference_folder, tmp_path / "b")))


def test_a_perturbation_with_one_real_cell_is_left_out_of_the_halves(real_file, write, tmp_path):
    real = anndata.read_h5ad(real_file)
    folder = build_reference(write(real[:-29]), "thin", VCC2026, tmp_path)
    values = load_reference(folder).anchors["B"].replicates[0]["pds_cosine"]
    assert np.isinf(values).tolist() == [False] * 17 + [True]


def test_a_wrong_control_label_is_answered_with_the_likely_ones(real_file, tmp_path):
    with pytest.raises(InputError, match="commonest labels are 'non-targeting'"):
        build_reference(real_file, "hash", EvalConfig(control="ctrl"), tmp_path)


def test_weak_data_is_reported_as_unsupported(tmp_path):
    real = needs.data(needs.DATLINGER)
    folder = build_reference(real, "weak", EvalConfig(control="control"), tmp_path)
    assert (
        "too weak"
        in unsupported(load_reference(folder), RANKING.metrics, True)[
            "expr_mse_unbiased_capped_norm"
        ]
    )


def test_scores_follow_skill(reference_folder, tmp_path):
    scores = []
    for skill in (0, 0.5, 1):
        SCREEN.write_prediction(tmp_path / "pred.h5ad", skill)
        result = score(tmp_path / "pred.h5ad", reference_folder, tmp_path / str(skill))
        scores.append(result["views"][0]["score"])
    assert scores[0] < 0.1 < scores[1] < 0.9 < scores[2]


def test_the_guides_of_one_gene_are_drawn_together(real_file, reference_folder, tmp_path):
    labels = load_reference(reference_folder).rules.perturbations
    config = VCC2026.changed({"target_gene_map": {labels[5]: labels[0]}})
    draws = load_reference(build_reference(real_file, "hash", config, tmp_path)).draws
    assert (draws[:, 0] == draws[:, 5]).all()
    assert (draws[:, 0] != draws[:, 1]).any()
