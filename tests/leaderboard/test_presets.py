"""A challenge under any preset, and the same numbers on a participant's own machine."""

import json

import anndata
import numpy as np
import polars as pl
import pytest

from leaderboard.challenges.models import Challenge
from leaderboard.evaluations import rescoring
from scoring import InputError
from scoring.presets import PRESETS
from tests.support.oracle import ours
from tests.support.screens import SCREEN, logged
from tests.support.uploading import send_whole


@pytest.fixture
def enter(open_one, real_file, member, drain, client, tmp_path):
    """Opens a challenge, and gives its board once one entry is scored."""

    def board(preset, changes=None, scale=1.0, **options):
        config = open_one("own", real_file, preset, changes, **options).version.reference.config
        SCREEN.write_prediction(tmp_path / "pred.h5ad", skill=0.7, scale=scale, controls=90)
        if config.version == "v1":
            logged(anndata.read_h5ad(tmp_path / "pred.h5ad")).write_h5ad(tmp_path / "pred.h5ad")
        send_whole(member, tmp_path / "pred.h5ad", "own")
        drain()
        return client.get("/api/v1/challenges/own/leaderboard").json()

    return board


@pytest.mark.parametrize("preset", [name for name in PRESETS if not PRESETS[name].references])
@pytest.mark.slow
def test_the_board_agrees_with_the_local_commands(preset, enter, member, real_file, tmp_path):
    board = enter(preset)
    (entry,) = board["entries"]
    for page in ("", "submit/", "resolution/", "metrics/", "rules/", f"entries/{entry['id']}/"):
        assert member.get(f"/challenges/own/{page}").status_code == 200
    assert ("can be gamed" in member.get("/challenges/own/").text) == (preset == "vcc2025")
    own_controls = "control cells of your own" in member.get("/challenges/own/submit/").text
    assert own_controls == (preset not in ("v2", "vcc2026"))

    settings = member.get("/api/v1/challenges/own").json()["settings"]
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    options = ["-ar", real_file, "--preset", preset, "--config", tmp_path / "settings.json"]
    ours("baseline", *options, "-o", tmp_path)
    ours("run", "-ap", tmp_path / "pred.h5ad", *options, "--anchor", "-o", tmp_path)
    tables = ["--user-agg", tmp_path / "agg_results.csv"]
    tables += ["--baseline-agg", tmp_path / "baseline_agg.csv", "--anchor", tmp_path]
    ours("score", *tables, "-o", tmp_path / "score.csv")
    card = pl.read_csv(tmp_path / "score.csv")
    scale = "from_replicate" if preset == "vcc2026" else "from_baseline"
    assert entry["score"] == pytest.approx(card[scale][-1], abs=5e-5)
    assert set(board["ranked"]) == set(entry["metrics"]) == set(card["metric"]) - {"avg_score"}


def test_vcc2025_floors_every_score_at_zero(enter):
    (entry,) = enter("vcc2025", scale=4)["entries"]
    assert entry["metrics"]["mae"]["margin"] < 0 == entry["metrics"]["mae"]["score"]


def test_any_metric_can_rank_or_be_shown_and_a_rescore_opens_no_upload(enter, client, drain):
    board = enter("vcc2026", rank=["pearson_delta", "de_spearman_sig"], show=["roc_auc"])
    metrics = board["entries"][0]["metrics"]
    assert list(metrics) == ["delta_pearson", "de_wilcoxon_nsig_spearman", "de_wilcoxon_roc_auc"]
    ranked = [metrics[name]["score"] for name in board["ranked"]]
    assert board["entries"][0]["score"] == pytest.approx(np.mean(ranked), abs=1e-4)
    assert np.diff(metrics["de_wilcoxon_nsig_spearman"]["interval"]) > 0.05
    assert client.get("/challenges/own/").text.count("not ranked") == 1

    phase = Challenge.objects.get(slug="own").phases.get()
    phase.submissions.get().path.unlink()
    rescoring.start(rescoring.draft(phase, ranked=["expr_mae"], shown=[]), None, publish=True)
    drain()
    (entry,) = client.get("/api/v1/challenges/own/leaderboard").json()["entries"]
    assert (list(entry["metrics"]), entry["score"]) == (
        ["expr_mae"],
        entry["metrics"]["expr_mae"]["score"],
    )


def test_a_board_says_where_it_leaves_its_preset(enter, client):
    enter("vcc2026", {"de.p_adj_threshold": 0.1})
    assert "<code>de.p_adj_threshold=0.1</code>" in client.get("/challenges/own/").text


@pytest.mark.parametrize(
    ("rank", "cause"),
    [(["expr_mse_unbiased"], "can only be shown"), ([], "At least one"), (["pds"], "no metric")],
)
def test_what_cannot_rank(rank, cause, enter):
    with pytest.raises(InputError, match=cause):
        enter("v2", rank=rank)
