import pytest
from playwright.sync_api import sync_playwright

from tests.support import needs

QUIET = ["background-networking", "component-update", "sync", "quic"]


@pytest.fixture
def page():
    """A page of the system's Chromium, which must log no error and ask no other host."""
    chromium, complaints = needs.program("chromium"), []
    with sync_playwright() as playwright:
        arguments = [f"--disable-{feature}" for feature in QUIET]
        page = playwright.chromium.launch(executable_path=chromium, args=arguments).new_page()
        page.on("pageerror", complaints.append)
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or complaints.append(sent.url))
        yield page
    assert complaints == []
