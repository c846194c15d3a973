"""Files, badges, frozen links and the static export."""

import csv
import io
import re
import zipfile
from xml.etree import ElementTree

import polars as pl
import pytest
from markdown_it import MarkdownIt

from leaderboard.evaluations import rescoring

BOARD = "/challenges/cup/"
NAMES = ["<script>", "=1+1", "a_b & 50%"]


@pytest.fixture
def odd_teams(upload, sign_in, drain):
    made = [upload(client=sign_in(f"u{i}", name), name=name) for i, name in enumerate(NAMES)]
    drain()
    return [own.submission for own in made]


def test_names_stay_text(odd_teams, client, organiser):
    def get(url):
        return client.get(BOARD + url).text

    first = odd_teams[0]
    pages = ["", f"entries/{first.pk}/", "compare/", "progress/", f"teams/{first.team_id}/"]
    for page in [
        *map(get, pages),
        *(organiser.get(f"{BOARD}manage/{n}/").text for n in ("entries", "teams")),
    ]:
        assert ("&lt;script&gt;" in page, "<script>" in page) == (True, False)
    rows = list(csv.DictReader(io.StringIO(get("board.csv").lstrip("\ufeff"))))
    assert [row["team"] for row in rows] == ["<script>", "'=1+1", "a_b & 50%"]
    for escaped in (r"\textless{}script\textgreater{}", r"a\_b \& 50\%"):
        assert escaped in get("board.tex")
    cells = re.findall(
        "<td>([^<]*)</td>", MarkdownIt("gfm-like", {"linkify": False}).render(get("board.md"))
    )
    assert {"&lt;script&gt;", "=1+1", "a_b &amp; 50%"} <= set(cells)
    for own in odd_teams:
        words = "".join(ElementTree.fromstring(get(f"badge.svg?team={own.team_id}")).itertext())
        assert f"{own.team.name}: rank 1" in words


def test_the_files_agree_with_the_api(odd_teams, client, entries, change):
    change(answers_public=True)
    query = "?scope=panel:B"
    table = pl.read_parquet(io.BytesIO(client.get(f"{BOARD}board.parquet{query}").content))
    assert client.get(f"{BOARD}board.json{query}").json()["entries"] == entries(query)
    assert table["team"].to_list() == NAMES
    assert table["score"].to_list() == [own["score"] for own in entries(query)]
    assert (
        table["pds_cosine.margin_low"][0]
        == entries(query)[0]["metrics"]["pds_cosine"]["margin_interval"][0]
    )
    for url in ("", "board.csv", "board.tex", "board.md", "badge.svg"):
        assert "scores can be copied" in client.get(BOARD + url).text


@pytest.mark.parametrize("ending", ["csv", "json", "parquet", "tex", "md"])
def test_an_empty_board_has_files_too(ending, phase, client):
    assert client.get(f"{BOARD}board.{ending}").content


def test_a_frozen_board_never_moves(phase, upload, drain, client, sign_in, entries):
    upload()
    drain()
    before, link = entries(), client.post(f"{BOARD}freeze/")["Location"]
    assert client.post(f"{BOARD}freeze/")["Location"] == link
    query = f"?{link.partition('?')[2]}"
    upload(client=sign_in("late"))
    rescoring.start(rescoring.draft(phase, ranked=["pds_cosine"], shown=[]), None, publish=True)
    drain()
    assert (entries(query), len(entries())) == (before, 2)
    for page in (client.get(BOARD + query).text, client.get(link).text):
        assert "phase Main. Scoring version 1, preset vcc2026. Each team&#x27;s best entry" in page


def test_the_static_export_has_every_file_that_it_links(odd_teams, organiser):
    archive = zipfile.ZipFile(io.BytesIO(organiser.get(f"{BOARD}manage/export.zip").getvalue()))
    names = {name.removeprefix("cup/") for name in archive.namelist()}
    assert {"index.html", "board.html", "board.csv", f"entries-{odd_teams[0].pk}.html"} <= names
    for name in (own for own in names if own.endswith(".html")):
        page = archive.read(f"cup/{name}").decode()
        assert set(re.findall(r'(?:href|src)="([^"#]+)', page)) <= names
        assert not any(own in page for own in ("<form", "csrf", "Sign in", "Not public"))
