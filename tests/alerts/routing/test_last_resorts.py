"""What would otherwise be told to nobody: Tocsin's own faults, and runs without a working destination."""

from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Alert, Kind, Mute
from alerts.insight.overview.unheard import shortfalls
from alerts.routing.escalation.configure import HandlingSettings, save_settings
from alerts.routing.raising import Finding, acknowledge, raise_alerts
from alerts.routing.workflows.subscriptions import save_choices
from tests.support.factories import (
    check,
    deliver,
    heard,
    log_rows,
    make_channel,
    make_user,
    make_webhook,
    make_workflow,
    report,
    run,
    subscribe,
)
from tests.support.sources import make_source, poll_now

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


@pytest.fixture
def fallback(http_receiver):
    return make_webhook(http_receiver, "fallback", workflows=(), fallback=True)


def checks(clock, count=3):
    for _ in range(count):
        check()
        clock.shift(timedelta(minutes=30))


def told_of(kind):
    ids = set(Alert.objects.filter(kind=kind).values_list("id", flat=True))
    rows = log_rows("status", "channel_name", "recipient", "links__alert_id")
    return sorted(who or channel for status, channel, who, pk in rows if status == "sent" and pk in ids)


def lose_source(http_receiver):
    make_source("dagster", url=http_receiver.url("tool"))
    http_receiver.answer("tool/graphql", status=503)
    for _ in range(3):
        poll_now()


def make_room(http_receiver, name):
    return make_channel(name, "slack", url=http_receiver.url(name))


def test_an_unreachable_source_is_told_to_the_channels_of_its_workflows(http_receiver, clock):
    make_user("root@example.com", "admin")
    make_channel("serverless mail", "email")
    make_room(http_receiver, "bystander")
    theirs = make_webhook(http_receiver, "theirs", workflows=())
    save_choices({make_workflow(name, "prod").pk: {theirs.pk: []} for name in "ab"})
    lose_source(http_receiver)
    checks(clock)
    assert told_of(Kind.SOURCE_UNREACHABLE) == ["theirs"]
    [request] = http_receiver.requests_to("theirs")
    assert Alert.objects.get().summary not in str(request.json)


def test_else_it_is_told_to_one_chat_room_and_never_to_a_pager_or_a_webhook(http_receiver, clock):
    make_channel("a pager", "pagerduty", routing_key="k" * 32, url=http_receiver.url("pager"))
    make_webhook(http_receiver, "a-webhook")
    for name in ("first room", "second room"):
        make_channel(name, "slack", url=http_receiver.url("room"))
    lose_source(http_receiver)
    checks(clock)
    assert told_of(Kind.SOURCE_UNREACHABLE) == ["first room"]


def test_administrators_and_the_fallback_spare_everyone_else(http_receiver, smtp_receiver, fallback, clock):
    make_user("root@example.com", "admin")
    make_room(http_receiver, "bystander")
    lose_source(http_receiver)
    checks(clock)
    assert told_of(Kind.SOURCE_UNREACHABLE) == ["fallback", "root@example.com"]


@pytest.mark.parametrize("status", [410, 503])
def test_a_failing_channel_is_told_to_its_workflows_other_channels(http_receiver, clock, status):
    make_room(http_receiver, "bystander")
    make_webhook(http_receiver, "broken")
    make_webhook(http_receiver, "other")
    http_receiver.answer("broken", status=status)
    report(run())
    checks(clock)
    assert told_of(Kind.CHANNEL_FAILING) == ["other"]
    assert str(status) not in http_receiver.requests_to("other")[-1].json["data"]["alerts"][0]["summary"]


def test_the_fallback_hears_only_of_runs_that_nobody_else_would(http_receiver, fallback, clock):
    make_webhook(http_receiver, "own", ["watched"])
    make_webhook(http_receiver, "off", ["switched_off"], active=False)
    subscribe("serverless", make_channel("mail", "email"), make_user().email)
    names = ["watched", "unwatched", "switched_off", "serverless"]
    report(*(run(name, run_id=name) for name in names))
    check()
    check()
    assert heard(http_receiver, "own") == [["watched"]]
    assert [sorted(ids) for ids in heard(http_receiver, "fallback")] == [sorted(names[1:])]


@pytest.mark.parametrize(("kind", "told"), [(Kind.RUN_MISSED, ["fallback"]), (Kind.RUN_OVERLONG, [])])
def test_it_hears_of_missed_runs_and_of_no_lesser_finding(fallback, kind, told):
    now = timezone.now()
    raise_alerts([Finding("key", make_workflow("daily").pk, kind, "late", "critical", "Late", "", now)], now)
    check()
    assert told_of(kind) == told


def test_it_hears_when_every_recipient_has_left(http_receiver, smtp_receiver, fallback):
    ana = make_user()
    subscribe("load_orders", make_channel("mail", "email", pace="immediate"), ana.email)
    ana.is_active = False
    ana.save()
    report(run())
    deliver()
    check()
    assert told_of(Kind.RUN_FAILED) == [ana.email, "fallback"]


def test_it_never_hears_of_muted_acknowledged_or_withheld_failures(http_receiver, fallback, clock):
    Mute.objects.create(name="Works", assets=["muted"], end=timezone.now() + timedelta(days=1))
    save_settings({make_workflow("flaky").pk: HandlingSettings(None, 3, None)})
    report(run("muted"), run("flaky"), run("taken"))
    acknowledge([Alert.objects.get(asset__name="taken").pk], "ana@example.com")
    checks(clock)
    assert http_receiver.requests == []


def test_an_email_fallback_tells_the_administrators(smtp_receiver):
    make_channel("mail", "email", fallback=True)
    make_user("root@example.com", "admin")
    make_user("ana@example.com")
    report(run())
    check()
    assert told_of(Kind.RUN_FAILED) == ["root@example.com"]


def test_no_workflow_is_unheard_while_a_fallback_works(http_receiver, fallback, clock):
    report(run())
    assert shortfalls(timezone.now()).unheard == []
    http_receiver.answer("fallback", status=410)
    check()
    assert [workflow.name for workflow in shortfalls(timezone.now()).unheard] == ["load_orders"]
