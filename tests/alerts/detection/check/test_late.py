"""The 24 hours do not run while Tocsin could not know or could not send."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from alerts.common.alert_window import is_history
from alerts.detection.judging import judge_backlog
from alerts.facts.uptime.heartbeat import beat, outages
from alerts.facts.uptime.lateness import Arrival
from alerts.facts.uptime.models import Uptime
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.incidents.alerts.models import Alert
from channels.digest import fit
from deliveries.models import LogEntry
from tests.support.factories import (
    Api,
    check,
    deliver,
    heard,
    make_channel,
    make_user,
    make_webhook,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.messages import message as make_message
from tests.support.silence import ago, be_down, wait

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
KEPT = {"Tocsin-Kept": "true"}


def notes(receiver, name="hook"):
    return [
        alert["notes"] for request in receiver.requests_to(name) for alert in request.json["data"]["alerts"]
    ]


def post(route, body, **headers):
    assert Api().post(route, json.dumps(body, default=str), **headers).status_code == 200
    judge_backlog()


def schema(*names, **fields):
    return {"type": "schema", "table": "orders", "columns": [{"name": name} for name in names], **fields}


@pytest.mark.parametrize("route", ["runs", "dbt"])
def test_a_kept_failure_is_told_once_as_late_in_the_message_and_on_the_page(http_receiver, client, route):
    make_webhook(http_receiver)
    failure = run(run_id="r", ended_at=ago(days=3))
    for _ in range(2):
        post(route, failure if route == "runs" else {"runs": [failure]}, **KEPT)
        check()
    assert notes(http_receiver) == [["Late: this happened 3 days ago"]]
    client.force_login(make_user())
    assert "Late: this happened" in client.get(Alert.objects.get().get_absolute_url()).text


def test_a_templates_wording_is_marked_too():
    message = make_message(body="Our own words")
    assert "Late" not in fit(message, lambda _: True, most=5).as_text()
    message.items[0].late = True
    assert "Late: this alert could not be sent sooner." in fit(message, lambda _: True, most=5).as_text()


def test_an_old_report_to_a_tocsin_that_was_up_stays_quiet(clock):
    wait(clock, days=3)
    post("runs", run(ended_at=ago(hours=25)))
    assert not Alert.objects.exists()


def test_a_report_of_what_failed_during_an_outage_is_late_and_an_import_of_it_is_history(
    http_receiver, clock
):
    make_webhook(http_receiver)
    be_down(clock, hours=60)
    wait(clock, hours=2)
    be_down(clock, minutes=5)  # a later restart must not hide the long outage
    report(run(run_id="during", ended_at=ago(hours=50)), run(run_id="long before", ended_at=ago(hours=90)))
    store_runs(RUN_REPORTS.validate_python([run(ended_at=ago(hours=50))]), arrival=Arrival(imported=True))
    check()
    assert heard(http_receiver) == [["during"]]


@pytest.mark.parametrize("judged", [True, False])
@pytest.mark.parametrize("pace", ["check", "immediate"])
def test_a_failure_accepted_just_before_60_hours_of_downtime_is_told(http_receiver, clock, judged, pace):
    make_webhook(http_receiver, pace=pace)
    store_runs(RUN_REPORTS.validate_python([run()]))
    if judged:
        judge_backlog()
    beat()
    clock.shift(timedelta(hours=60))
    beat()
    deliver()
    check()
    check()
    assert notes(http_receiver) == [["Late: this happened 2 days, 12 hours ago"]]


def refusing_mail(smtp_receiver, **fields):
    subscribe("load_orders", make_channel("mail", "email", **fields), make_user("gone@example.com").email)
    smtp_receiver.refuse("gone@example.com")


def refused_runs():
    run_ids = dict(Alert.objects.values_list("id", "run__run_id"))
    rows = LogEntry.objects.filter(status="failed").order_by("id")
    return [[run_ids[link.alert_id] for link in row.links.all()] for row in rows]


def test_a_check_after_60_hours_tells_only_the_channel_that_waited_for_it(
    http_receiver, smtp_receiver, clock
):
    make_webhook(http_receiver, "now", pace="immediate")
    refusing_mail(smtp_receiver, pace="immediate")
    make_webhook(http_receiver)
    report(run(run_id="r"))
    deliver()
    clock.shift(timedelta(hours=60))
    check()
    assert heard(http_receiver, "now") == refused_runs() == heard(http_receiver) == [["r"]]


def test_an_outage_does_not_use_up_the_day_of_an_undelivered_alert_and_revives_no_other(
    http_receiver, smtp_receiver, clock
):
    refusing_mail(smtp_receiver)
    for run_id, hours in (("given up", 30), ("undelivered", 1)):
        report(run(run_id=run_id), run("unwanted"))
        check()
        wait(clock, hours=hours)
    make_webhook(http_receiver, workflows=["unwanted"])
    be_down(clock, hours=60)
    check()
    assert refused_runs() == [["given up"], ["undelivered"], ["undelivered"]]
    assert heard(http_receiver) == []


def test_old_drift_is_shown_and_never_sent_unless_its_report_was_kept():
    report_events(schema("a", at=ago(days=5)), schema("b", at=ago(days=4)))
    post("events", schema("c", at=ago(days=3)), **KEPT)
    check()
    history, kept = Alert.objects.order_by("id")
    assert (history.withheld_for, history.late_at) == ("It was over 24 hours old when it was reported", None)
    assert (kept.withheld_for, kept.is_history(timezone.now())) == ("", False)


def test_a_clock_that_jumped_ahead_and_back_leaves_no_outage(clock):
    be_down(clock, days=1)
    clock.shift(timedelta(days=-1))
    beat()
    assert (outages(timezone.now()), Uptime.objects.get().back_at) == ([], None)


@given(st.integers(0, 200), st.integers(0, 200))
def test_only_the_hours_before_a_gap_count(age, gap):
    now = timezone.now()
    at = now - timedelta(hours=age)
    late_at = Arrival(unread_since=now - timedelta(hours=gap)).late_at(at, now)
    assert is_history(at, now, late_at) == (age - gap > 24)
