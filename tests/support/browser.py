"""A real browser on a live server. A test fails if its page logs an error or throws."""

import asyncio

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.test import Client
from playwright.sync_api import expect

PHONE = {"width": 390, "height": 844}
expect.set_options(timeout=20_000)
PLAYWRIGHTS_LOOP = pytest.StashKey()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Playwright leaves its event loop marked as running here, so that no later test could start another."""
    if loop := item.config.stash.get(PLAYWRIGHTS_LOOP, None):
        asyncio._set_running_loop(loop if "playwright" in item.fixturenames else None)


@pytest.fixture(scope="session")
def browser(browser, pytestconfig):
    loop = pytestconfig.stash[PLAYWRIGHTS_LOOP] = asyncio.get_running_loop()
    yield browser
    asyncio._set_running_loop(loop)


@pytest.fixture
def console_errors():
    """What the browser complained of. A test that causes an error on purpose checks and clears it."""
    errors = []
    yield errors
    # htmx logs these two when a newer request replaces one. A request that fails adds `htmx:sendError`.
    assert [error for error in errors if error not in ("htmx:afterRequest", "htmx:sendAbort")] == []


@pytest.fixture
def visit(live_server, page, console_errors, settings):
    """`visit(path, user)` opens the page as that user. Without one, the browser stays as it is signed in."""
    page.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
    page.on("pageerror", lambda error: console_errors.append(str(error)))

    def open_page(path, user=None):
        if user:
            client = Client()
            client.force_login(user)
            name = settings.SESSION_COOKIE_NAME
            page.context.add_cookies(
                [{"name": name, "value": client.cookies[name].value, "url": live_server.url}]
            )
        page.goto(live_server.url + path)
        return page

    yield open_page
    page.close()  # or a request still under way would meet the database being emptied


def type_into(field, text, over=""):
    """`over` is what the field must hold first. Playwright's `fill` would wipe whatever is there unseen."""
    expect(field).to_have_value(over)
    field.focus()
    if over:
        field.press("ControlOrMeta+a")
        field.press("Delete")
    field.press_sequentially(text)


def assert_accessible(page):
    """No serious or critical axe finding in what the page shows now."""
    expect(page.locator("body")).to_be_visible()
    findings = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    serious = [
        f"{finding['id']}: {node['html']}: {node['failureSummary']}"
        for finding in findings
        if finding["impact"] in ("serious", "critical")
        for node in finding["nodes"]
    ]
    assert serious == []


def assert_fits_width(page):
    """Nothing makes the page scroll sideways."""
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0
