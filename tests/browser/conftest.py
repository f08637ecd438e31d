import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require

PATIENCE = 120_000  # milliseconds; a first training on a loaded machine may have to wait for compilation
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    chromium = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def browser_context(browser, server):
    """Shared, so that the scripts are fetched and compiled once."""
    context = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(PATIENCE)
    return context


@pytest.fixture
def console_errors():
    """A test that provokes an error on purpose checks this list and clears it."""
    return []


@pytest.fixture
def page(browser_context, server, console_errors):
    page, requested = browser_context.new_page(), []
    page.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
    page.on("pageerror", lambda error: console_errors.append(str(error)))
    page.on("request", lambda request: requested.append(request.url))
    yield page
    errors = list(console_errors)
    if page.url.startswith(server.url):
        page.evaluate("localStorage.clear()")
    page.close()
    assert errors == []
    assert [url for url in requested if not url.startswith(("http://127.0.0.1:", "blob:", "data:"))] == []
