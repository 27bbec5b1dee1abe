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
]
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def playwright():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def chromium(playwright):
    program = shutil.which("chromium")
    assert program, "These tests need chromium on PATH."
    return playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def service(shared_service):
    """As a team that has nothing yet."""
    return shared_service.new_team()


@pytest.fixture
def visit():
    """Makes a `Visitor` with a browser profile of their own. No script may fail meanwhile."""
    contexts, complaints = [], []

    def note(message):
        refusal = "Failed to load resource" in message.text  # the page's to show, and tested there
        if message.type == "error" and not refusal:
            complaints.append(message.text)

    def visit(browser, service):
        contexts.append(context := browser.new_context(viewport={"width": 1280, "height": 800}))
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", note)
        context.on("weberror", lambda error: complaints.append(str(error.error)))
        return Visitor(context.new_page(), service)

    yield visit
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture
def me(visit, chromium, service):
    return visit(chromium, service)
