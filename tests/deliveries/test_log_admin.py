import csv
from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from alerts.accounts.models import User
from alerts.incidents.alerts.models import Alert
from deliveries import log, log_search
from deliveries.admin import log_export
from deliveries.codes import ReasonCode
from deliveries.db import search_range
from deliveries.models import LogEntry
from tests.support.factories import check, make_channel, make_user, make_workflow, report, run, subscribe

pytestmark = pytest.mark.django_db
LOG = "/admin/deliveries/logentry/"
Status = LogEntry.Status


@pytest.fixture(autouse=True)
def _viewer(client):
    client.force_login(make_user(role="viewer", timezone="Asia/Tokyo"))


def write(*reasons, status=Status.SENT, at=None, **fields):
    log.write(
        [log.Line(status, ReasonCode.DELIVERED, reason, [], **fields) for reason in reasons],
        at or timezone.now(),
    )


def listed(client, query=""):
    return [entry.reason for entry in client.get(LOG + query).context["cl"].result_list]


def exported(client, query=""):
    content = b"".join(client.get(f"{LOG}export/{query}").streaming_content)
    return list(csv.DictReader(StringIO(content.decode("utf-8-sig"), newline="")))


def test_a_row_shows_the_message_as_sent_and_links_to_its_alerts(client, http_receiver):
    subscribe("load_orders", make_channel("hook", url=http_receiver.url()))
    report(run(error="<b>bold</b>"), run("other"))
    check()
    sent = LogEntry.objects.get(status=Status.SENT)
    page = client.get(f"{LOG}{sent.pk}/change/").text
    alert = Alert.objects.get(asset__name="load_orders")
    assert f'href="/alerts/{alert.pk}/"' in page
    assert "&lt;b&gt;bold" in page
    assert "<b>bold" not in page
    assert listed(client, "?q=LOAD_ORD") == [sent.reason]
    assert exported(client, "?status__exact=sent")[0]["Alert IDs"] == str(alert.pk)


def test_filters_and_search_narrow_the_list_and_the_export_alike(client):
    mail = make_channel("mail", "email")
    write("old", at=timezone.now() - timedelta(days=2))
    write("no such mailbox", status=Status.FAILED, channel=mail, recipient="bo@example.com")
    write("fine")
    for query, reasons in {
        "?period=day": ["fine", "no such mailbox"],
        "?status__exact=sent&period=day": ["fine"],
        f"?channel={mail.pk}": ["no such mailbox"],
        "?channel=x": [],
        "?q=such+mail": ["no such mailbox"],
        "?q=bo@": ["no such mailbox"],
    }.items():
        assert listed(client, query) == [row["Reason"] for row in exported(client, query)] == reasons


def test_paging_reaches_each_row_once_and_counts_nothing(client):
    write(*map(str, range(120)))
    seen, query = [], "?status__exact=sent"
    with CaptureQueriesContext(connection) as queries:
        while query:
            rows = client.get(LOG + query).context["cl"]
            seen += [entry.reason for entry in rows.result_list]
            query = rows.older_url
    assert seen == [str(number) for number in reversed(range(120))]
    assert not [query for query in queries if "COUNT(" in query["sql"] or "OFFSET" in query["sql"]]


@pytest.mark.parametrize("headers", [{}, {"HX-Request": "true"}])
def test_a_search_reads_a_range_says_how_far_and_misses_no_row(client, monkeypatch, headers):
    monkeypatch.setattr(search_range, "LONG" if headers else "SHORT", 4)
    start = datetime(2026, 1, 2, tzinfo=UTC)
    for hour in range(9):  # rows that share their time, on both sides of each range's end
        write(f"needle {hour}a", "hay", f"needle {hour}b", at=start + timedelta(hours=hour))
    every = [f"needle {hour}{half}" for hour in reversed(range(9)) for half in "ba"]
    first = client.get(f"{LOG}?q=needle", headers=headers)
    assert [entry.reason for entry in first.context["cl"].result_list] == every[:4]
    assert "Searched back to 2 Jan 2026, 16:00" in first.text
    assert ("Search further back" in first.text) == bool(headers)

    seen, query = [], "?q=needle"
    while query:
        rows = client.get(LOG + query, headers=headers).context["cl"]
        seen += [entry.reason for entry in rows.result_list]
        query = rows.older_url
    assert seen == [row["Reason"] for row in exported(client, "?q=needle")] == every
    assert "Searched back" not in client.get(f"{LOG}?q=needle&status__exact=failed", headers=headers).text


@pytest.mark.parametrize("few", [0, 10])
def test_a_workflows_rows_are_found_whether_they_are_few_or_many(client, monkeypatch, few):
    monkeypatch.setattr(log_search, "FEW_LINKS", few)
    ids = [make_workflow(name).pk for name in ("load_a", "load_b", "other")]
    about = {"both": ids[:2], "one": ids[1:], "neither": ids[2:]}
    lines = [
        log.Line(Status.SENT, ReasonCode.DELIVERED, why, [log.About(pk, pk) for pk in pks])
        for why, pks in about.items()
    ]
    log.write(lines, timezone.now())
    assert listed(client, "?q=load_") == ["one", "both"]


@pytest.mark.parametrize("query", ["?before=x", f"?before={10**30}", "?q=%00", "?o=3", "?p=9", "?period=x"])
def test_a_damaged_address_gives_the_first_page(client, query):
    write("fine")
    assert listed(client, query) in (["fine"], [])


def test_the_export_has_every_row_in_the_users_zone_with_text_kept_as_text(client, monkeypatch):
    monkeypatch.setattr(log_export, "ROWS_AT_ONCE", 2)
    write(
        "=1+1", 'a "b",\nc', "@everyone", "Größe", "-2", at=datetime(2027, 1, 2, 3, tzinfo=UTC), subject="+1"
    )
    rows = exported(client)
    assert [row["Reason"] for row in rows] == ["'-2", "Größe", "'@everyone", 'a "b",\nc', "'=1+1"]
    assert (rows[0]["Time"], rows[0]["Subject"]) == ("2027-01-02 12:00:00+09:00", "'+1")


def test_not_even_an_administrator_changes_the_log(client):
    client.force_login(make_user("root@example.com", role="admin"))
    write("fine")
    for page in ("change", "delete"):
        assert client.post(f"{LOG}{LogEntry.objects.get().pk}/{page}/", {"post": "yes"}).status_code == 403


def test_a_search_goes_on_by_itself_in_the_browser(visit, monkeypatch):
    monkeypatch.setattr(search_range, "SHORT", 1)
    monkeypatch.setattr(search_range, "LONG", 3)
    for hours, reason in enumerate(["hay", "hay", "needle", "hay", "hay", "old needle"]):
        write(reason, at=timezone.now() - timedelta(hours=hours))
    page = visit(f"{LOG}?q=needle", User.objects.get())
    expect(page.locator("#result_list .field-why")).to_have_text(["needle"])
    page.get_by_role("link", name="Search further back").click()
    expect(page.locator("#result_list .field-why")).to_have_text(["old needle"])
    expect(page.get_by_text("Searched back to")).to_have_count(0)
