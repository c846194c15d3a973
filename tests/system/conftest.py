import pytest
from playwright.sync_api import sync_playwright

from benchmarks.processes import environment, full_stack
from tests.support import needs

QUIET = ["background-networking", "component-update", "sync", "quic"]


@pytest.fixture
def complaints():
    """What any page logged as an error, or asked of another host. A test must leave it empty."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def new_page(complaints):
    """Opens a page of the system's Chromium, with cookies of its own."""

    def opened(**options):
        page = browser.new_page(**options)
        page.on("pageerror", complaints.append)
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(local) or complaints.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    local, chromium = ("http://127.0.0.1:", "blob:", "file:"), needs.program("chromium")
    with sync_playwright() as playwright:
        arguments = [f"--disable-{feature}" for feature in QUIET]
        browser = playwright.chromium.launch(executable_path=chromium, args=arguments)
        yield opened


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def servers():
    for name in ("postgres", "redis-server"):
        needs.program(name)


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def either_site(request, tmp_path):
    """The environment of a site on each database."""
    if request.param == "SQLite":
        yield environment(CELLBOARD_DATA=tmp_path / "data")
    else:
        request.getfixturevalue("servers")
        with full_stack(tmp_path / "data") as (env, _, _):
            yield env
