from datetime import UTC, datetime, time, timedelta

import pytest
from django.core.exceptions import ValidationError

from alerts.accounts.people.models import Team
from alerts.facts.catalog.models import Asset
from alerts.insight.reports.configure import save_report
from alerts.insight.reports.models import Copy, WeeklyReport
from alerts.insight.reports.sending import send_now, send_reports
from alerts.routing.contacts.errands import LEASE, claim
from deliveries.models import LogEntry
from tests.support.factories import make_channel, make_user, report, run
from tests.support.rules import mailed

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
NEXT_MONDAY = datetime(2027, 1, 11, 8, tzinfo=UTC)  # 09:00 in Rome


def test_each_reader_gets_one_report_a_week_through_failures_and_outages(clock, smtp_receiver, http_receiver):
    ana, chat = make_user(), make_channel("chat", "slack", url=http_receiver.url("chat"))
    team = Team.objects.create(name="Finance")
    weekly = WeeklyReport(name="Finance week", team=team, channel=chat, timezone="Europe/Rome")
    save_report(weekly, [ana])
    report(run(), run(), run("not_theirs"))
    Asset.objects.filter(name="load_orders").update(owners=["Finance"])
    clock.move_to(NEXT_MONDAY - timedelta(minutes=1))
    send_reports()
    assert not LogEntry.objects.exists()

    smtp_receiver.refuse(ana.email, "451 4.3.0 Try later")
    clock.move_to(NEXT_MONDAY)
    send_reports()
    smtp_receiver.accept(ana.email)
    weekly.at = time(9, 5)  # later on the same day
    save_report(weekly, [ana])
    for _ in range(2):
        clock.shift(timedelta(minutes=10))
        send_reports()
    [posted] = http_receiver.requests_to("chat")
    assert mailed(smtp_receiver) == [ana.email]
    assert "Incidents: 1 (1 critical)" in str(posted.json)
    assert "load_orders: 1 incident, 2 alerts" in str(posted.json)
    assert sorted(LogEntry.objects.values_list("status", "subject")) == [
        (status, "Finance week: 4 Jan to 10 Jan") for status in ("failed", "sent", "sent")
    ]

    clock.shift(timedelta(days=23))
    send_reports()
    send_reports()
    assert (
        list(LogEntry.objects.order_by("id").values_list("subject", flat=True))[3:]
        == ["Finance week: 25 Jan to 31 Jan"] * 2
    )


def test_a_copy_outlives_the_worker_that_claimed_it(clock, smtp_receiver):
    save_report(weekly := WeeklyReport(name="Week"), [make_user()])
    send_now(weekly)
    send_now(weekly)
    assert len(claim(Copy.objects.all())) == 1
    send_reports()
    assert mailed(smtp_receiver) == []
    clock.shift(LEASE)
    send_reports()
    assert (mailed(smtp_receiver), Copy.objects.count()) == (["ana@example.com"], 0)


def test_a_worker_that_stood_still_past_its_lease_sends_no_second_copy(clock, smtp_receiver, monkeypatch):
    def freezing_after(rows):
        claimed = claim(rows)
        patch.undo()
        clock.shift(LEASE)
        send_reports()
        return claimed

    save_report(weekly := WeeklyReport(name="Week"), [make_user()])
    send_now(weekly)
    with monkeypatch.context() as patch:
        patch.setattr("alerts.routing.contacts.errands.claim", freezing_after)
        send_reports()
    assert mailed(smtp_receiver) == ["ana@example.com"]


@pytest.mark.parametrize("status", [400, 404])
def test_a_refused_report_is_tried_calmly_until_the_receiver_is_mended(clock, http_receiver, status):
    room = make_channel("room", "slack", url=http_receiver.url("room"))
    save_report(weekly := WeeklyReport(name="Weekly", channel=room), [])
    send_now(weekly)
    http_receiver.answer("room", status=status, body="invalid_blocks" if status == 400 else "no_service")
    for _ in range(3):
        send_reports()
        tried = len(http_receiver.requests)
        send_reports()
        assert len(http_receiver.requests) == tried
        clock.shift(timedelta(hours=2))
    http_receiver.answer("room")
    send_reports()
    assert LogEntry.objects.filter(status="sent").count() == 1
    assert not Copy.objects.exists()


def test_a_report_needs_a_reader_and_pages_nobody(http_receiver):
    pager = make_channel("pager", "pagerduty", routing_key="a" * 32, url=http_receiver.url("pager"))
    for channel, fault in [
        (None, "at least one user"),
        (make_channel("mail", "email"), "at least one user"),
        (pager, "no chat"),
    ]:
        with pytest.raises(ValidationError, match=fault):
            save_report(WeeklyReport(name="Week", channel=channel), [])
