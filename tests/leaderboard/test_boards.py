import gzip
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from leaderboard.boards.rangebar import Mark, bars
from tests.support.screens import RANKED


def test_an_empty_board_shows_its_reference_points(phase, client):
    page = client.get("/challenges/cup/").text
    assert "No entry has been scored yet" in page
    assert page.count("no defensible ceiling") == 5
    assert 'href="/challenges/cup/"' in client.get("/").text
    assert client.get("/challenges/none/").status_code == 404
    assert client.get("/api/v1/challenges/none/leaderboard").status_code == 404


def test_each_teams_best_entry_counts_and_ties_share_a_rank(
    upload, sign_in, drain, entries, poor_file, client
):
    upload(name="good")
    upload(poor_file, name="poor")
    upload(client=sign_in("second", "Red"), name="copy")
    upload(poor_file, client=sign_in("third", "Green"), name="poor")
    drain()
    assert [
        (e["rank"], e["rank_interval"], e["team"], e["name"], e["n_entries"]) for e in entries()
    ] == [
        (1, [1, 2], "Blue", "good", 2),
        (1, [1, 2], "Red", "copy", 1),
        (3, [3, 3], "Green", "poor", 1),
    ]
    assert [own["tied_with_leader"] for own in entries()] == [True, True, False]
    assert client.get("/challenges/cup/").text.count('<tr class="leading">') == 2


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


def test_public_pages_hold_no_perturbation_and_no_fine_number(
    phase, upload, drain, client, sign_in
):
    entry = upload().submission.get_absolute_url()
    upload(client=sign_in("second"))
    drain()
    pages = ["", "board.json", "board.csv", "compare/", "progress/", "resolution/", "rules/"]
    for url in (entry, *(f"/challenges/cup/{own}" for own in pages)):
        text = client.get(url).text
        assert not any(label in text for label in phase.version.reference.rules.perturbations)
        assert not re.search(r"(?<!:\d\d:\d)\d\.\d{5}", text)  # but for the seconds of a time
    assert client.get(entry).text.count('class="plot forest"') == 6


def test_views_of_a_board(upload, sign_in, drain, poor_file, client, entries, monkeypatch):
    def teams(query):
        return re.findall(
            r'class="team"><a [^>]+>(\w+)', client.get(f"/challenges/cup/{query}").text
        )

    upload(poor_file, name="weak")
    upload(client=sign_in("second", "Red"))
    drain()
    monkeypatch.setattr("leaderboard.boards.views.board.PAGE_SIZE", 1)
    assert [teams(own) for own in ("", "?page=2", "?q=WEAK", "?q=none")] == [
        ["Red"],
        ["Blue"],
        ["Blue"],
        [],
    ]
    assert teams("?sort=de_wilcoxon_lfc_nmae&show=what&page=x") == ["Red"]
    assert client.get("/challenges/cup/?scope=panel:Z").status_code == 404
    figure = entries()[0]["metrics"]["pds_cosine"]
    for show, first in (("", f"+{figure['margin']:.1f}"), ("score", f"{figure['score']:.2f}")):
        assert f'">{first[:3]}' in client.get(f"/challenges/cup/?show={show}").text
    by_panel = [entries(f"?scope=panel:{name}")[0]["score"] for name in "AB"]
    assert (by_panel[0] != by_panel[1], sum(by_panel) / 2) == (
        True,
        pytest.approx(entries()[0]["score"], abs=2e-4),
    )


def test_a_small_subgroup_is_flagged_and_gets_no_verdict(upload, drain, client, entries):
    upload()
    drain()
    query = "?scope=subgroup:Strong effects"
    assert "These figures rest on 6 perturbations" in client.get(f"/challenges/cup/{query}").text
    (entry,) = entries(query)
    assert (entry["rank_interval"], entry["metrics"]["pds_cosine"]["verdict"]) == (None, None)


def test_a_comparison_is_paired(upload, sign_in, drain, poor_file, client, entries):
    good, twin, poor = (
        upload(*path, client=sign_in(name)).submission_id
        for name, *path in (["a"], ["b"], ["c", poor_file])
    )
    drain()

    def difference(a, b):
        return client.get(f"/api/v1/challenges/cup/compare?a={a}&b={b}").json()[0]["score"]

    assert difference(good, twin)["interval"] == [0, 0]
    found = difference(poor, good)
    expected = pytest.approx(entries()[2]["score"] - entries()[0]["score"], abs=2e-4)
    assert (found["advantage"], found["verdict"]) == (expected, "below")
    assert "the second is better" in client.get(f"/challenges/cup/compare/?a={poor}").text


def test_the_queries_do_not_grow_and_a_new_score_shows_at_once(upload, sign_in, drain, client):
    def read():
        with CaptureQueriesContext(connection) as queries:
            page = client.get("/challenges/cup/", headers={"Accept-Encoding": "gzip"}).content
        return len(queries), gzip.decompress(page).count(b'<td class="rank">')

    upload()
    drain()
    first, _ = read()
    for name in "abc":
        upload(client=sign_in(name))
    drain()
    assert (read(), read()[0] <= first) == ((first, 4), True)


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
