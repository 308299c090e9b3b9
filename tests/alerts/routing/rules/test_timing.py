"""When a rule's messages go, and how long they wait for an answer."""

from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Alert
from alerts.routing.raising import acknowledge
from channels.network import client
from tests.support.factories import check, deliver, log_rows, make_channel, report, report_events, run
from tests.support.rules import deliver_after_the_window, make_hook, make_rule, result, schema, titles

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def sizes(receiver):
    return sorted(map(len, titles(receiver)))


@pytest.mark.parametrize("pace", ["check", "immediate"])
def test_results_share_a_message_by_table_severity_and_window(http_receiver, clock, pace):
    make_hook(http_receiver, pace=pace)
    make_rule(sources=["test_case"])
    report_events(result("a"), result("b"), result("mild", "warn"), result("a", table="shop.refunds"))
    clock.shift(timedelta(minutes=4))
    report_events(result("c"))
    check()
    assert sizes(http_receiver) == []
    clock.shift(timedelta(minutes=1))
    report_events(result("next window"))
    deliver()
    assert sizes(http_receiver) == [1, 1, 3]
    deliver_after_the_window(clock)
    check()
    assert sizes(http_receiver) == [1, 1, 1, 3]


def test_one_report_is_not_split_by_a_windows_edge(http_receiver, clock):
    make_hook(http_receiver)
    make_rule(sources=["test_case"])
    report_events(*(result(f"t{n}", at=timezone.now() - timedelta(minutes=4 * n)) for n in range(3)))
    deliver_after_the_window(clock)
    assert sizes(http_receiver) == [3]


def test_an_alert_names_table_check_column_rows_and_time_and_no_row_data(http_receiver, smtp_receiver, clock):
    make_hook(http_receiver)
    make_rule(sources=["test_case"], destinations=[{"channel": "hook"}, {"emails": ["ana@example.com"]}])
    quoting = "Key (email)=(private@example.com) is duplicated"
    report_events(
        result("unique", column="email", affected_rows=1200, message=quoting, at="2027-01-04T11:58Z")
    )
    deliver_after_the_window(clock)
    text = smtp_receiver.messages[0].get_body(["plain"]).get_content()
    for fact in (
        "unique failed on shop.orders",
        "Affected rows: 1,200. Column: email.",
        "2027-01-04 11:58:00",
    ):
        assert fact in text
    assert "private" not in text + http_receiver.requests[0].body.decode()


def test_acknowledging_withdraws_a_result_from_its_window(http_receiver, clock):
    make_hook(http_receiver)
    make_rule(sources=["test_case"])
    report_events(result("a"), result("b"))
    acknowledge([Alert.objects.get(details__test="a").pk], "Ana")
    deliver_after_the_window(clock)
    assert titles(http_receiver) == [["Test b failed on shop.orders"]]


def test_results_that_a_later_check_takes_up_come_as_one_message(http_receiver, clock):
    make_rule("Nobody", ["test_case"], [{"internal": "owners"}])
    for table in ("a", "b", "c"):
        report_events(result(table=table))
        clock.shift(timedelta(minutes=20))
    make_hook(http_receiver)
    make_rule(sources=["test_case"])
    check()
    assert sizes(http_receiver) == [3]


def test_a_pager_does_not_wait_for_the_window(http_receiver):
    make_channel("hook", "pagerduty", pace="immediate", routing_key="k" * 32, url=http_receiver.url("hook"))
    http_receiver.answer("hook", status=202)
    make_rule(sources=["test_case"])
    report_events(result())
    deliver()
    assert [request.json["event_action"] for request in http_receiver.requests] == ["trigger"]


def test_other_messages_follow_the_channels_pace(http_receiver):
    make_hook(http_receiver, pace="check")
    make_rule()
    report(run("a"), run("b"))
    deliver()
    assert sizes(http_receiver) == []
    check()
    assert sizes(http_receiver) == [2]


def test_drift_that_is_reported_over_a_day_late_is_recorded_and_never_sent(http_receiver):
    make_hook(http_receiver)
    make_rule(sources=["table"])
    for table, hours in (("old", 25), ("recent", 23)):
        before, after = (timezone.now() - timedelta(hours=age) for age in (48, hours))
        report_events(schema("id", "total", table=table, at=before), schema("id", table=table, at=after))
    check()
    check()
    assert (Alert.objects.count(), titles(http_receiver)) == (2, [["The schema of recent changed"]])


def test_a_rules_read_timeout_ends_its_request(http_receiver):
    make_hook(http_receiver, read_timeout=60)
    http_receiver.answer("hook", delay=3)
    make_rule(read_timeout=0.2)
    report(run())
    deliver()
    [(status, reason)] = log_rows("status", "reason")
    assert status == "retrying"
    assert "timed out" in reason


def test_a_shared_message_waits_as_long_as_its_most_patient_rule(http_receiver, monkeypatch):
    used, request = [], client.request
    monkeypatch.setattr(client, "request", lambda *a, **k: used.append(k["timeouts"]) or request(*a, **k))
    make_hook(http_receiver, pace="check")
    make_rule("All", connect_timeout=2, read_timeout=3)
    make_rule("Slow", filters=[{"name": ["b"]}], connect_timeout=1, read_timeout=40)
    report(run("a"), run("b"))
    check()
    assert [(timeouts.connect.seconds, timeouts.read.seconds) for timeouts in used] == [(2, 40)]
