import re

import pytest

from leaderboard.boards.rangebar import Mark, bars
from tests.support.screens import RANKED, SCREEN


def test_an_empty_board_shows_its_reference_points(phase, client):
    page = client.get("/challenges/cup/").text
    assert "No entry has been scored yet" in page
    assert page.count("no defensible ceiling") == 5
    assert 'href="/challenges/cup/"' in client.get("/").text
    assert client.get("/challenges/none/").status_code == 404
    assert client.get("/api/v1/challenges/none/leaderboard").status_code == 404


def test_each_teams_best_entry_counts_and_ties_share_a_rank(
    upload, sign_in, drain, entries, tmp_path
):
    poor = tmp_path / "poor.h5ad"
    SCREEN.write_prediction(poor, skill=0.1)
    upload(name="good")
    upload(poor, name="poor")
    upload(client=sign_in("second", "Red"), name="copy")
    upload(poor, client=sign_in("third", "Green"), name="poor")
    drain()
    assert [
        (e["rank"], e["rank_interval"], e["team"], e["name"], e["n_entries"]) for e in entries()
    ] == [
        (1, [1, 2], "Blue", "good", 2),
        (1, [1, 2], "Red", "copy", 1),
        (3, [3, 3], "Green", "poor", 1),
    ]


def test_the_json_gives_each_metric_to_four_decimals(upload, drain, entries):
    evaluation = upload()
    drain()
    evaluation.refresh_from_db()
    (entry,) = entries()
    assert entry["score"] == round(evaluation.score, 4)
    assert entry["score_interval"][0] < entry["score"] < entry["score_interval"][1]
    assert list(entry["metrics"]) == RANKED
    for name, figure in entry["metrics"].items():
        sign = -1 if "mse" in name or "nmae" in name else 1
        assert figure["margin"] == pytest.approx(
            sign * (figure["value"] - figure["baseline"]), abs=2e-4
        )
        assert figure["margin_interval"][0] < figure["margin"] < figure["margin_interval"][1]
        assert (figure["ceiling"] is None) == (name != "pds_cosine")


def test_public_pages_hold_no_perturbation_and_no_fine_number(phase, upload, drain, client):
    entry = upload().submission.get_absolute_url()
    drain()
    for url in (entry, "/challenges/cup/", "/api/v1/challenges/cup/leaderboard"):
        text = client.get(url).text
        assert not any(label in text for label in phase.current().reference.rules.perturbations)
        assert not re.search(r"\d\.\d{5}", text)
    assert client.get(entry).text.count('class="forest"') == 6


def test_names_stay_text(upload, sign_in, drain, client):
    team = sign_in("odd", "<script>alert(1)</script>")
    entry = upload(client=team, name='"><img src=x>').submission.get_absolute_url()
    drain()
    for url in (entry, "/challenges/cup/"):
        page = client.get(url).text
        assert "&lt;script&gt;alert(1)" in page
        assert "<script>alert" not in page
        assert "<img src=x" not in page


def test_bars_run_past_either_end_on_one_scale():
    low, high, missing = bars([Mark(-0.5, [-1, 0]), Mark(2, [1.5, 3], ceiling=1.2), None])
    assert (low.baseline, low.replicate) == (high.baseline, high.replicate) == ("25.0%", "50.0%")
    assert (low.interval, high.dot, high.ceiling, missing) == (
        ["0.0%", "25.0%"],
        "75.0%",
        "55.0%",
        None,
    )


def test_the_rules_and_the_schema_are_public(phase, client):
    rules = client.get("/api/v1/challenges/cup").json()
    assert (rules["cells"], len(rules["genes"]), list(rules["perturbations"])) == (
        30,
        300,
        ["A", "B"],
    )
    assert (
        "/api/v1/challenges/{slug}/leaderboard"
        in client.get("/api/v1/openapi.json").json()["paths"]
    )
