"""The demo, in a browser: its boards, every kind of page, and what can be taken away."""

import re
import zipfile

import httpx
import psutil
import pytest

from benchmarks.processes import cellboard, environment, serving
from tests.support.browsing import (
    follow,
    password_in,
    press,
    reaches,
    serious_findings,
    sign_in,
    upload,
)

pytestmark = pytest.mark.slow

PAGES = """overview/ rules/ metrics/ resolution/ progress/ teams/2/ entries/1/ compare/ share/
    entries/1/perturbations/ submit/ submissions/ team/ manage/ manage/queue/ manage/entries/
    manage/teams/ manage/settings/ manage/log/ manage/screens/1/ manage/phases/main/
    manage/phases/main/rescore/ ?show=score&scope=panel:A ../demo-de20/ ../demo-auspc/
    ../../ ../../account/ ../../people/ ../../new/ ../../api/v1/docs
    ../../accounts/2fa/totp/activate/"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with serving(environment(CELLBOARD_DATA=tmp_path_factory.mktemp("demo")), "demo") as web:
        web.board = f"{web.address}/challenges/demo/"
        yield web


def curve_names(page):
    page.locator(".curves .legendtext").last.wait_for()
    return page.locator(".curves .legendtext").all_text_contents()


def test_it_is_filled_and_safe(demo):
    entries = httpx.get(f"{demo.board}board.json").json()["entries"]
    assert len(entries) >= 9
    assert all(entry["simulated"] and "(simulated)" in entry["team"] for entry in entries)
    assert entries[0]["score"] > 0.7 > 0.1 > entries[-1]["score"]
    assert {c.laddr.ip for c in psutil.Process(demo.process.pid).net_connections()} == {"127.0.0.1"}
    assert "DEBUG" not in httpx.get(f"{demo.address}/nowhere").text
    assert httpx.get(demo.board, headers={"Host": "elsewhere.example"}).status_code == 400
    policy = httpx.get(demo.board).headers["Content-Security-Policy"]
    assert (policy.startswith("default-src 'self';"), "script-src" in policy) == (True, False)


def test_a_sample_scores_on_each_board(demo, page):
    sign_in(page, demo.board, "demo", password_in(demo.output))
    first, de20, auspc = re.findall(r"A board: +(.+)\nTo upload: +(.+)", demo.output)
    upload(page, *first, "sample")
    reaches(page, "scored")
    page.locator(".forest .main-svg").last.wait_for()
    assert page.locator(".forest").first.locator(".ytick").all_text_contents() == [
        "All (96)",
        *(f"Context {name} (96)" for name in "ABC"),
        *(f"{strength} effects (32)" for strength in ("Weak", "Medium", "Strong")),
    ]
    for kind, start in (("SVG", b"<svg"), ("PNG", b"\x89PNG")):
        with page.expect_download() as saved:
            press(page, f"Save Discrimination as {kind}")
        assert saved.value.path().read_bytes().startswith(start)

    upload(page, *de20, "sample")
    assert "Pearson delta, DE20" in reaches(page, "scored")
    page.locator(".forest .main-svg").last.wait_for()
    assert (page.locator(".forest").count(), page.locator(".curves").count()) == (5, 0)
    rows = [text.split()[0] for text in page.locator(".forest .ytick").all_text_contents()[:5]]
    assert rows == ["All", "combo_seen0", "combo_seen1", "combo_seen2", "unseen_single"]

    upload(page, *auspc, "<b>sample</b>")
    assert "standard error" in reaches(page, "scored")
    assert curve_names(page) == ["<b>sample</b>", "Real cells", "MLP", "Training mean", "Mean"]
    assert page.locator(".curves .errorbar").count() == 7 * 5
    assert page.locator(".splits tbody tr").count() == 21
    page.goto(auspc[0])
    assert curve_names(page)[:2] == ["Aspen (simulated)", "Visitor (simulated)"]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_no_page_has_a_serious_finding(scheme, width, demo, new_page):
    page = new_page(color_scheme=scheme, viewport={"width": width, "height": 900})
    page.goto(f"{demo.address}/accounts/signup/")
    findings = serious_findings(page)
    sign_in(page, demo.board, "demo", password_in(demo.output))
    for path in ["", *PAGES.split()]:
        assert page.goto(demo.board + path).ok
        findings += serious_findings(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert page.evaluate("'Plotly' in window") == bool(page.locator(".plot").count()), path
    assert findings == []


def test_the_board_works_by_keyboard_without_scripts(demo, new_page):
    def tab_to(words):
        while words not in page.locator(":focus").all_text_contents():
            page.keyboard.press("Tab")
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page, sizes = new_page(java_script_enabled=False), []
    page.on("response", lambda response: sizes.append(len(response.body())))
    page.goto(demo.board)
    assert sum(sizes) < 300_000
    for words in ("Context B", "Raw value", "Direction fidelity"):
        tab_to(words)
    assert page.locator(".board tbody .team a").first.inner_text() == "Larch (simulated)"
    page.get_by_role("searchbox").fill("birch")
    tab_to("Search")
    assert page.locator(".board tbody tr").count() == 1
    assert all(own in page.url for own in ("scope=panel%3AB", "show=value", "sort=de_", "q=birch"))


def test_the_static_export_opens_from_files(demo, page, tmp_path):
    cellboard("export", "demo", "-o", tmp_path / "demo.zip", env=demo.options["env"])
    zipfile.ZipFile(tmp_path / "demo.zip").extractall(tmp_path)
    page.goto((tmp_path / "demo" / "index.html").as_uri())
    follow(page, "Board", "Context A", "Aspen (simulated)")
    page.locator(".forest .main-svg").last.wait_for()
    assert page.locator(".forest.js-plotly-plot").count() == 6
