"""Measured alerts on their pages and in mail."""

import json
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert
from channels.providers.email.chart import HEIGHT
from tests.support.browser import PHONE, assert_accessible, assert_fits_width
from tests.support.factories import check, make_channel, make_user, make_workflow, report_events, subscribe
from tests.support.rules import make_rule
from tests.support.silence import ago, batch, feed, wait
from tests.support.smart import DRIFTED
from tests.support.tables import TUESDAY, history, learn, load

pytestmark = pytest.mark.django_db
RAW = re.compile(r"\d\.\d{4}|\d{4}-\d\d-\d\dT\d")


def words(response):
    assert response.status_code == 200
    return re.sub(r"(?s)<script.*?</script>|<style.*?</style>|<[^>]*>", " ", response.text)


def every_kind(clock):
    clock.move_to(TUESDAY)
    save_terms({make_workflow("hourly").pk: Terms("0 * * * *")})
    learn()
    learn("shop.late")
    report_events(load(rows_written=4_100))
    usual = {"latency_ms": 850.123456, "source_rows": 997, "target_rows": 997}
    feed(*(batch(at=ago(seconds=30 * n), rows=1000 + n % 7, **usual) for n in range(1, 120)))
    feed(batch(rows=100, latency_ms=987_654.321, source_rows=997, target_rows=901))
    wait(clock, hours=1)
    wait(clock, hours=12)


def test_every_page_has_round_numbers_and_a_chart_with_the_band_that_applied(clock, client):
    every_kind(clock)
    client.force_login(make_user(role="viewer"))
    found = {}
    for alert in Alert.objects.all():
        for path in (alert.get_absolute_url(), alert.incident.get_absolute_url()):
            text = words(client.get(path))
            assert not RAW.search(text)
            assert "This was expected" not in text
        chart = client.get(f"/alerts/{alert.pk}/chart/")
        assert not RAW.search(words(chart))
        for data in re.findall(r'application/json">(.*?)</script', chart.text):
            points = json.loads(data)["points"]
            [point] = [point for point in points if point["note"] == alert.summary]
            assert len(points) > 30
            assert not (point["low"] or 0) <= point["value"] < point["high"]
            found[alert.kind] = point["text"][0]
    assert found.pop("table_stale").startswith("1d ")
    assert found.pop("DATA_FLOW_STALL_DETECTED")
    assert found == {
        "table_volume": "4,100 rows",
        "THROUGHPUT_ANOMALY_DETECTED": "100 rows",
        "LATENCY_ANOMALY_DETECTED": "16m 28s",
        "REPLICATION_LATENCY_THRESHOLD_EXCEEDED": "16m 28s",
        "ROW_COUNT_DRIFT_DETECTED": "9.63 %",
    }


def test_a_tables_page_rounds_its_metrics(client):
    report_events(load(rows_written=1_234_567, metrics={"rate": 0.41234567891, "mean": 994.5482626023152}))
    client.force_login(make_user())
    text = words(client.get(Asset.objects.get().get_absolute_url()))
    assert all(part in text for part in ("Rows written: 1,234,567.", "rate: 0.4123.", "mean: 994.55."))


def html_of(mail):
    return mail.get_body(["html"]).get_content()


def test_a_mail_charts_its_first_three_alerts_without_images(clock, smtp_receiver):
    clock.move_to(TUESDAY)
    make_rule(sources=["table"], triggers=[{"table_monitors": []}], destinations=[{"internal": "owners"}])
    subscribe("orders_cdc", make_channel("mail", "email"), make_user("bo@example.com").email)
    tables, owner = [f"shop.t{n}" for n in range(8)], make_user().email
    report_events(*({"type": "asset", "name": name, "owners": [owner]} for name in tables))
    report_events(*(one for name in tables for one in history(name)))
    report_events(*(load(name, rows_written=4_100) for name in tables))
    feed(*(batch(at=ago(seconds=n), source_rows=100, target_rows=100) for n in range(1, 9)), batch(**DRIFTED))
    clock.shift(timedelta(minutes=5))
    check()
    mails = {mail.recipients[0]: html_of(mail) for mail in smtp_receiver.messages}
    assert {to: html.count('class="chart"') for to, html in mails.items()} == {owner: 3, "bo@example.com": 1}
    assert mails[owner].count("4,100 rows; Tuesdays usually have") >= 8
    # The alert's bar is as much lower than the dashes before it as its load was.
    bar = int(re.search(r'height="(\d+)" bgcolor="#ef4444"', mails[owner])[1])
    assert bar == pytest.approx(HEIGHT * 4_100 / 10_000, abs=3)
    assert not re.search(r"<(img|svg|script)", "".join(mails.values()))


def test_someone_sees_the_chart_and_says_that_it_was_expected(clock, visit):
    learn()
    report_events(load(rows_written=4_100))
    alert = Alert.objects.get()
    page = visit(alert.get_absolute_url(), make_user())
    chart = page.get_by_role("img", name=re.compile("Rows written.*4,100 rows"))
    expect(chart).to_be_visible()
    assert_accessible(page)
    page.get_by_text("Show as a table").click()
    with page.expect_response(lambda response: response.url.endswith(alert.get_absolute_url())):
        page.evaluate("htmx.trigger('#live', 'refresh')")
    page.wait_for_function("() => !document.querySelector('.htmx-request, .htmx-settling')")
    expect(page.locator(".t-chart table")).to_be_visible()
    page.set_viewport_size(PHONE)
    page.get_by_label("Note").fill("A bank holiday")
    page.get_by_role("button", name="This was expected").click()
    expect(page.locator(".timeline")).to_contain_text("Marked as expected by ana@example.com")
    expect(page.locator(".timeline")).to_contain_text("A bank holiday")
    expect(chart).to_have_accessible_name(re.compile("Marked as expected"))
    expect(page.get_by_label("Note")).to_have_value("")
    assert_fits_width(page)
    page = visit(alert.asset.get_absolute_url())
    expect(page.locator(".t-chart")).to_have_count(2)
    assert_fits_width(page)
