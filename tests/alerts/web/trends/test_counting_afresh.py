import pytest
from django.utils import timezone
from playwright.sync_api import expect

from alerts.insight.overview import tally
from tests.support.factories import make_user, report, run

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.one_database]


def test_count_now_opens_the_page_and_then_fills_it(visit, monkeypatch):
    monkeypatch.setattr(tally, "MANY_ALERTS", 1)
    user = make_user()
    report(run("first"), run("second"))
    tally.keep_tally(timezone.now())
    report(run("third"))
    page = visit("/trends/", user)
    incidents = page.get_by_role("region", name="Incidents", exact=True).locator(".h-number")
    expect(incidents).to_have_text("2")
    page.get_by_role("link", name="Count now").click()
    expect(incidents).to_have_text("3")
    report(run("fourth"))
    page.get_by_role("button", name="Count again").click()
    expect(incidents).to_have_text("4")
    expect(page.get_by_role("progressbar")).to_have_count(0)
