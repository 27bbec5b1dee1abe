import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ui.visitor import Visitor

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-software-rasterizer",
]
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def new_tab():
    """Opens a tab in a profile of its own. Each costs a process, so tests share the first."""
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "These tests need chromium on PATH."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)

        def new_tab():
            tab = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
            tab.set_default_timeout(PATIENCE_MS)
            return tab

        yield new_tab


@pytest.fixture(scope="module")
def tab(new_tab):
    return new_tab()


@pytest.fixture
def service(shared_service):
    """As a team that has nothing yet."""
    return shared_service.new_team()


@pytest.fixture
def me(tab, service):
    """A new visitor, for whom no script may fail."""
    complaints = []

    def note(message):
        refusal = "Failed to load resource" in message.text  # the page's to show, and tested there
        if message.type == "error" and not refusal:
            complaints.append(message.text)

    listeners = {"console": note, "pageerror": lambda error: complaints.append(str(error))}
    for listener in listeners.items():
        tab.on(*listener)
    yield Visitor(tab, service)
    tab.unroute_all()
    for listener in listeners.items():
        tab.remove_listener(*listener)
    assert complaints == []
