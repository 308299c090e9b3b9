"""Long texts in our tables and the admin's, and pages that their reader cannot change."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from alerts.detection.check.check import run_check
from alerts.facts.catalog.models import Asset
from deliveries.models import Envelope, LogEntry
from deliveries.release import release
from tests.support.browser import PHONE, assert_fits_width
from tests.support.factories import deliver, make_channel, make_user, make_webhook, report, run
from tests.support.rules import make_rule

pytestmark = [pytest.mark.django_db, pytest.mark.one_database]

CUT_OFF = """[...document.querySelectorAll('td[data-label]')].filter(cell => {
  const label = getComputedStyle(cell, '::before'), room = parseFloat(getComputedStyle(cell).paddingLeft);
  const overlaps = cell.matches('.t-table td') && !(parseFloat(label.width) + 12 <= room);
  return cell.checkVisibility() && (overlaps || cell.scrollHeight > cell.clientHeight + 1);
}).map(cell => cell.dataset.label)"""


def test_no_text_is_cut_off_covered_or_squeezed(visit, page):
    reason = "The receiver answered 503, and said at length why it could not take the message just now. " * 2
    LogEntry.objects.create(at=timezone.now(), status="failed", reason=reason, alert_count=1)
    make_rule(name="x" * 100, destinations=[])
    page.set_viewport_size({"width": 1280, "height": 800})
    visit("/rules/", make_user(role="admin"))
    expect(page.locator(".t-table")).to_be_visible()
    name, sentence, _ = (cell.bounding_box()["width"] for cell in page.locator(".t-table td").all())
    assert name < 1.5 * sentence
    assert_fits_width(page)

    page.set_viewport_size(PHONE)
    for path in ("/system/", "/admin/deliveries/logentry/"):
        expect(visit(path).locator("td[data-label]").last).to_be_visible()
        assert page.evaluate(CUT_OFF) == []
    expect(page.locator(".field-why")).to_have_text(reason.strip())


def test_a_viewer_sees_a_channel_and_simulates_without_an_error(visit, page):
    """`visit` fails on whatever the browser logs."""
    viewer = make_user(role="viewer")
    for pace, shown in (("check", 0), ("digest", 1)):
        visit(f"/admin/channels/channel/{make_channel(pace, 'email', pace=pace).pk}/change/", viewer)
        expect(page.get_by_text("Fallback").first).to_be_visible()
        expect(page.get_by_text("Digest time zone").locator("visible=true")).to_have_count(shown)
    visit("/settings/smart-alerts/").get_by_role("button", name="Simulate").click()
    expect(page.get_by_text("Nothing to simulate")).to_be_visible()


def test_a_row_says_once_that_it_was_possibly_sent_twice(client, http_receiver):
    make_webhook(http_receiver)
    report(run())
    run_check("the test")
    release(timezone.now())
    Envelope.objects.update(in_doubt=True)
    deliver()
    client.force_login(make_user())
    entry = LogEntry.objects.get(possibly_repeated=True, status="sent")
    pages = (
        f"/workflows/{Asset.objects.get().pk}/execution/",
        f"/admin/deliveries/logentry/{entry.pk}/change/",
    )
    assert [client.get(path).text.count("Possibly sent twice") for path in pages] == [1, 1]
