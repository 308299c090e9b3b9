from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.detection.escalation import advance
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert
from alerts.insight.explain.chain import Conclusion, Whom
from alerts.insight.explain.explaining import explain_alert
from alerts.routing.escalation.configure import HandlingSettings, save_settings
from alerts.routing.escalation.models import Policy
from alerts.routing.follows import follow, unfollow
from tests.support.builds import build
from tests.support.contacts import add_method, push_url
from tests.support.factories import (
    check,
    deliver,
    heard,
    make_channel,
    make_user,
    make_webhook,
    make_workflow,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.rules import describe, result

CLEO = "cleo@example.com"


@pytest.fixture
def cleo(db, smtp_receiver):
    """Follows revenue, which is built from orders and refunds. The workflow load writes orders."""
    describe("revenue", upstream=["orders", "refunds"])
    describe("report", upstream=["revenue"])
    Asset.objects.get(name="orders").upstream.add(make_workflow("load"))
    user = make_user(CLEO, "viewer")
    follow(user, Asset.objects.get(name="revenue"), timezone.now())
    return user


@pytest.fixture
def after(clock, smtp_receiver):
    """Reports runs, lets an hour and a check pass, and returns how the subjects of Cleo's new mails start."""

    def mails(*runs):
        report(*runs)
        before = len(smtp_receiver.messages_to(CLEO))
        deliver()
        check()
        clock.shift(timedelta(hours=1))
        advance()
        deliver()
        return [str(mail["Subject"]).split(":")[0] for mail in smtp_receiver.messages_to(CLEO)[before:]]

    return mails


def test_one_message_when_it_is_affected_and_one_when_all_is_well(cleo, after, clock):
    assert after(build("reports", failed=["report"])) == []
    assert after(run("load")) == ["revenue affected"]
    assert after(run("load", error="Another error"), build(failed=["refunds", "revenue"])) == []
    left_out = explain_alert(Alert.objects.get(asset__name="refunds"), Whom(CLEO)).answer
    assert left_out.outcome == Conclusion.FOLLOWER
    assert "already know that what they follow is affected" in left_out.because
    clock.shift(timedelta(days=1))
    assert after(run("load")) == []
    assert after(run("load", "successful")) == []
    assert after(build(built=["refunds", "revenue"])) == ["revenue well again"]
    assert after(run("load")) == ["revenue affected"]


def test_a_failed_test_upstream_needs_no_rule_and_a_warning_hides_nothing_critical(cleo, after):
    report_events(result(table="orders", severity="warning"), result(table="elsewhere"))
    assert after() == ["revenue affected"]
    assert Alert.objects.count() == 1
    assert after(run("load")) == ["revenue affected"]
    assert after(run("load", "successful")) == []
    report_events(result(table="orders", status="success"))
    assert after() == ["revenue well again"]


def test_following_what_is_broken_and_stopping(cleo, after):
    revenue = Asset.objects.get(name="revenue")
    unfollow(cleo, revenue)
    assert after(run("load")) == []
    follow(cleo, revenue, timezone.now())
    assert after() == ["revenue affected"]
    assert after(run("load", "successful")) == ["revenue well again"]
    assert after(run("load")) == ["revenue affected"]
    unfollow(cleo, revenue)
    assert after(run("load", "successful")) == []


def test_a_follower_takes_nobodys_place_and_gets_no_reminders(cleo, after, http_receiver):
    make_webhook(http_receiver, workflows=(), fallback=True)
    policy = Policy.objects.create(name="Remind", remind_every=timedelta(minutes=20), reminders=2)
    save_settings({make_workflow("load").pk: HandlingSettings(policy.pk)})
    assert after(run("load", run_id="1")) == ["revenue affected"]
    assert heard(http_receiver)[0] == ["1"]
    assert len(heard(http_receiver)) > 1


def test_someone_who_is_told_anyway_hears_once_and_of_the_end(cleo, after, smtp_receiver):
    subscribe("load", make_channel("mail", "email", **smtp_receiver.channel_settings), CLEO)
    assert after(run("load")) == ["Job Failure Alert - 1 Failed Job"]
    assert after(build(failed=["refunds"])) == []
    report(run("load", "successful"))
    assert after(build(built=["refunds"])) == ["revenue well again"]


def test_it_goes_by_their_first_method_only(cleo, after, http_receiver):
    add_method(cleo, "apprise", url=push_url(http_receiver))
    add_method(cleo, "email", 10)
    assert after(run("load")) + after(run("load", "successful")) == []
    titles = [request.json["title"].split(":")[0] for request in http_receiver.requests_to("push")]
    assert titles == ["revenue affected", "revenue well again"]
