"""Slow fragments: their progress, their errors, and what stops them."""

import re
import threading
from contextlib import contextmanager
from itertools import count

import pytest
from django.db import OperationalError
from playwright.sync_api import expect

from alerts.web.backtest import views
from alerts.web.pages import progress
from deliveries import web_threads
from tests.support.browser import PHONE, assert_accessible, assert_fits_width
from tests.support.factories import Api, make_user, make_webhook, make_workflow, report, run
from tests.support.streams import post_and_wait

pytestmark = pytest.mark.one_database


@pytest.fixture
def endless(monkeypatch):
    """Backtests go on until they are stopped, and each then releases the semaphore."""
    stopped = threading.Semaphore(0)

    def compare(history, today, proposed, progress):
        try:
            for turn in count():
                progress.step(0, 1, "Replaying").reach(min(turn / 1_000, 0.9))
                threading.Event().wait(0.01)
        finally:
            stopped.release()

    monkeypatch.setattr(views, "compare", compare)
    return stopped


@pytest.fixture
def url(client, db):
    client.force_login(make_user(role="admin"))
    return f"/backtest/workflow/{make_workflow('load_orders').pk}/"


def test_progress_moves_until_an_edit_or_the_button_or_leaving_stops_the_work(visit, http_receiver, endless):
    make_webhook(http_receiver, "ops")
    page = visit("/workflows/", make_user(role="admin"))
    page.set_viewport_size(PHONE)
    page.locator("[hx-get$='/alerts/']").first.click()
    button, panel = page.get_by_role("button", name="Backtest"), page.locator("#backtest")

    def start():
        button.click()
        expect(panel).to_contain_text("Replaying")
        seen = page.get_by_role("progressbar").evaluate("bar => bar.value")
        page.wait_for_function("seen => document.querySelector('progress').value > seen", arg=seen)

    start()
    assert_accessible(page)
    assert_fits_width(page)
    page.get_by_role("button", name="Stop").click()
    expect(button).to_be_focused()
    assert endless.acquire(timeout=60)

    start()
    page.get_by_role("checkbox", name="ops").click()
    expect(panel).to_be_empty()
    assert endless.acquire(timeout=60)
    page.get_by_role("checkbox", name="ops").click()

    page.route("**/backtest/**", lambda route: route.fulfill(body="<!--0.5 Replaying-->"), times=1)
    button.click()
    expect(panel).to_have_text("The connection was lost. Try again.")

    start()
    page.keyboard.press("Escape")
    assert endless.acquire(timeout=60)


def test_a_backtest_goes_through_its_steps_in_order(client, url, http_receiver, monkeypatch):
    hook, told = make_webhook(http_receiver), []
    report(run(run_id="1", ended_at="2020-01-01T00:00:00Z"), run(run_id="2"))
    real = progress.Progress
    monkeypatch.setattr(
        progress, "Progress", lambda tell: real(lambda *word: told.append(word) or tell(*word))
    )

    answer = post_and_wait(client, f"{url}?whole", {"channel": hook.pk})

    assert re.fullmatch(r"<!--0.000 Working out who would hear-->.*From 1 run.*<!--end-->", answer.text, re.S)
    shares = [round(share, 6) for _, share in told]
    assert (shares, len({title for title, _ in told})) == (sorted(shares), 4)


@pytest.mark.parametrize(
    ("error", "cause"),
    [(KeyError("secret"), progress.FAILED), (OperationalError("secret"), "database is down")],
)
def test_an_error_takes_the_results_place(client, url, monkeypatch, caplog, error, cause):
    def compare(*_):
        raise error

    monkeypatch.setattr(views, "compare", compare)
    text = post_and_wait(client, url).text
    assert (cause in text, "secret" in text, text.endswith(progress.END)) == (True, False, True)
    assert caplog.records[-1].exc_info[1] is error


@contextmanager
def long_requests(number):
    begun, over = threading.Barrier(number + 1), threading.Event()

    def request():
        web_threads.begin_long_request()
        begun.wait()
        over.wait()
        web_threads._end()

    threads = [threading.Thread(target=request) for _ in range(number)]
    for thread in threads:
        thread.start()
    begun.wait()
    try:
        yield
    finally:
        over.set()
        for thread in threads:
            thread.join()


def test_backtests_and_exports_leave_most_web_threads_to_the_rest(client, url):
    api, export = Api(), "/admin/deliveries/logentry/export/"
    assert "report" in post_and_wait(client, url).context  # and it gives its thread back
    with long_requests(web_threads.LONG_REQUESTS):
        assert "busy with other backtests" in post_and_wait(client, url).text
        assert client.get(export).status_code == 503
        assert api.post("configuration", {"text": "{}", "dry_run": True}).status_code == 503
        assert api.post("configuration", {"text": "{}"}).status_code == 200
    assert client.get(export).getvalue()
