import random
from datetime import UTC, datetime, time, timedelta
from io import StringIO
from unittest.mock import Mock

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_celery_beat.models import CrontabSchedule, PeriodicTask

from alerts.common.periodic.built_in import CHECK_TASK
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from alerts.insight.backtest import excerpt, recoveries
from alerts.insight.backtest.checks import CheckTimes
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.report import MessageCount, tallies
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.models import Subscription
from deliveries.models import QuietHours
from tests.support.factories import (
    make_channel,
    make_user,
    make_webhook,
    make_workflow,
    report,
    run,
    subscribe,
)
from tests.support.history import store_runs
from tests.support.streams import post_and_wait

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
RULE = {"name": "All", "active": "on", "source": "pipeline", "destination": "0"}
RULE |= {"destination-0-kind": "emails", "destination-0-addresses": "ana@example.com"}


def fail(*hours_ago, workflow="load_orders"):
    report(*(run(workflow, ended_at=(timezone.now() - timedelta(hours=h)).isoformat()) for h in hours_ago))


def counted(**proposal):
    history = History(timezone.now())
    plan = Plan(history, **proposal)
    return tallies(history, Excerpt(history, plan), plan)


def test_imported_history_counts_at_its_own_times_and_only_within_30_days(http_receiver):
    make_webhook(http_receiver, pace="immediate")
    fail(48, 58, 31 * 24)  # at noon, at 02:00, and too long ago

    assert counted() == {"hook": MessageCount(messages=2, at_night=1, alerts=2)}


def test_what_quiet_hours_hold_on_a_holiday_is_one_message_after_it(http_receiver):
    make_webhook(http_receiver, workflows=["a", "b"], pace="immediate")
    hours = QuietHours.objects.create(name="Rest", start=time(22), end=time(7), everyone=True)
    fail(72, workflow="a")  # on New Year's Day
    fail(70, workflow="b")
    assert counted() == {"hook": MessageCount(messages=2, at_night=0, alerts=2)}
    hours.holidays = ["IT"]
    hours.save()
    assert counted() == {"hook": MessageCount(messages=1, at_night=0, alerts=2)}


def test_imported_repeats_are_summarised_for_chat_and_page_again_only_with_another_error():
    subscribe("load_orders", make_channel("chat", "slack", pace="immediate", url="https://example.com/chat"))
    subscribe("load_orders", make_channel("pager", "pagerduty", pace="immediate", routing_key="k" * 32))
    start = timezone.now() - timedelta(hours=48)
    errors = dict.fromkeys((0, 10, 20, 30), "exit code 1") | {90: "exit code 137"}
    report(*(run(error=e, ended_at=(start + timedelta(minutes=m)).isoformat()) for m, e in errors.items()))

    assert counted() == {
        "chat": MessageCount(messages=3, at_night=0, alerts=5),  # news, a summary of three, news
        "pager": MessageCount(messages=3, at_night=0, alerts=2),  # trigger, resolve, trigger
    }


@pytest.mark.parametrize("pace", ["check", "digest"])
def test_a_failure_whose_message_is_still_to_come_is_counted(http_receiver, clock, pace):
    make_webhook(http_receiver, pace=pace)
    PeriodicTask.objects.update(date_changed=timezone.now())
    clock.shift(timedelta(minutes=1))
    fail(0)
    clock.shift(timedelta(minutes=1))

    assert counted() == {"hook": MessageCount(messages=1, at_night=0, alerts=1)}


def test_checks_follow_todays_schedule(http_receiver):
    make_webhook(http_receiver)
    fail(48, 50)
    assert counted()["hook"].messages == 2

    task = PeriodicTask.objects.filter(task=CHECK_TASK)
    task.update(interval=None, crontab=CrontabSchedule.objects.create(minute="0", hour="23"))
    assert counted() == {"hook": MessageCount(messages=1, at_night=1, alerts=2)}

    task.update(enabled=False)
    assert counted() == {}


@pytest.mark.parametrize(
    ("fields", "first"),
    [
        ({"hour": "22-2"}, datetime(2027, 1, 5, 21, tzinfo=UTC)),
        ({"hour": "9", "day_of_month": "8-14", "day_of_week": "sun"}, datetime(2027, 1, 10, 8, tzinfo=UTC)),
        ({"day_of_month": "31", "month_of_year": "2"}, None),
    ],
)
def test_the_checks_crontab_is_read_as_the_workers_read_it(fields, first):
    crontab = CrontabSchedule.objects.create(minute="0", timezone="Europe/Rome", **fields)
    PeriodicTask.objects.filter(task=CHECK_TASK).update(interval=None, crontab=crontab)
    times = CheckTimes(datetime(2027, 1, 20, tzinfo=UTC))
    assert times.first_from(datetime(2027, 1, 5, 12, tzinfo=UTC)) == first


def test_a_forms_backtest_only_reads_and_counts_the_night_in_the_recipients_zone(client):
    client.force_login(make_user("root@example.com", "admin"))
    make_user(timezone="Pacific/Auckland")
    fail(48)
    with CaptureQueriesContext(connection) as queries:
        [row] = post_and_wait(client, "/backtest/rule/", RULE).context["report"].changed

    assert row == ("Installation mail (ana@example.com)", MessageCount(), MessageCount(1, 1, 1))
    assert {query["sql"].split()[0] for query in queries} <= {"SELECT", "DECLARE"}


def test_a_form_that_could_not_be_saved_says_why(client, smtp_receiver):
    client.force_login(make_user(role="admin"))

    assert "Pick at least one source" in client.post("/backtest/rule/").text
    answer = client.post(f"/backtest/workflow/{make_workflow('a').pk}/", {"channel": "999"})
    assert "no longer exists" in answer.text


def test_more_history_takes_no_more_queries(http_receiver):
    rule = Rule(name="All", sources=["pipeline"], destinations=[{"channel": "hook"}])
    make_webhook(http_receiver)
    counts = []
    for size in (2, 20):
        for number in range(size):
            fail(48 + number, workflow=f"load_{number}")
        with CaptureQueriesContext(connection) as queries:
            assert counted(rule=rule)["hook"].alerts >= size
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_only_routed_failures_and_the_successes_that_end_them_are_read(http_receiver, monkeypatch):
    subscribe("heard", make_webhook(http_receiver, pace="immediate"))
    store_runs("heard", ["successful"] * 20 + ["failed"] * 2 + ["successful"] * 20)
    store_runs("unheard", ["failed", "successful"] * 20)
    spy = Mock(wraps=recoveries.heard_at)  # every run that is read goes through it
    for module in (excerpt, recoveries):
        monkeypatch.setattr(module, "heard_at", spy)

    assert counted()["hook"].alerts == 2
    assert spy.call_count == 3


@pytest.mark.parametrize("model", [Run, Event])
def test_a_failure_ends_when_any_later_success_is_first_heard_of(http_receiver, model):
    make_webhook(http_receiver)
    chance, now, facts = random.Random(1), timezone.now().replace(microsecond=0), []
    success = "successful" if model is Run else "success"
    for asset in [make_workflow(f"load_{number}") for number in range(40)]:
        for _ in range(8):  # some at one moment, some late, some imported, and some after the period
            at, key = now - timedelta(hours=chance.randint(-1, 8)), str(len(facts))
            own = {"run_id": key, "statuses_seen": 0}
            if model is Event:
                own = {"key": key, "type": "test_result", "data": {}}
            reported_at = at + timedelta(hours=chance.choice([0, 0, 0, 0, 3, 100]))
            status = chance.choice(["failed", "aborted", success])
            facts.append(model(asset=asset, status=status, at=at, reported_at=reported_at, **own))
    model.objects.bulk_create(facts)
    rule = Rule(name="All", sources=["pipeline"], destinations=[{"channel": "hook"}])
    history = History(now)
    items = Excerpt(history, Plan(history, rule)).items
    ended = {item.key: item.resolved_at for item in items}

    heard = {fact: recoveries.heard_at(fact) for fact in facts if fact.at <= now}
    assert len(ended) == len(items) == len(heard)
    for failure in (fact for fact in heard if fact.status != success):
        passes = [f for f in heard if (f.asset, f.status) == (failure.asset, success) and f.at > failure.at]
        expected = min((max(heard[failure], heard[fact]) for fact in passes), default=None)
        assert ended[f"{model.__name__.lower()}:{failure.pk}"] == expected


def test_a_dry_run_backtests_channels_that_exist_only_in_the_file(http_receiver, tmp_path):
    make_webhook(http_receiver, pace="immediate")
    fail(48, 58)
    (file := tmp_path / "tocsin.yaml").write_text(
        f"channels: [{{name: new, type: webhook, pace: immediate, url: '{http_receiver.url()}'}}]\n"
        "workflows: [{name: load_orders, alerts: [new]}]\n"
    )
    call_command("apply", str(file), "--dry-run", stdout=(printed := StringIO()))

    assert "hook: messages 2 -> 0, at night 1 -> 0, alerts 2 -> 0" in printed.getvalue()
    assert "new: messages 0 -> 2, at night 0 -> 1, alerts 0 -> 2" in printed.getvalue()
    assert Subscription.objects.get().channel.name == "hook"
    assert http_receiver.requests == []
