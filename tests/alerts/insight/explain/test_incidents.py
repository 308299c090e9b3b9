from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from alerts.incidents.alerts.models import Alert, Mute
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question
from alerts.routing.escalation.models import Policy
from alerts.routing.incidents import actions
from channels.models import Channel
from deliveries.models import LogEntry
from tests.support.causes import DOWN, chain
from tests.support.escalation import handle
from tests.support.factories import Api, check, make_webhook, report, run
from tests.support.incidents import Team, incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA = "ana@example.com"


@pytest.fixture
def team(http_receiver):
    chain("load_orders", "report")
    return Team(http_receiver, "load_orders", "report")


@pytest.fixture
def fail(team, wait):
    def fail(error=DOWN, workflow="load_orders", **fields):
        wait(minutes=2)
        report(run(workflow, error=error, **fields))
        for _ in range(3):
            wait(seconds=2)
        return Alert.objects.latest("id")

    return fail


def says(alert, channel, outcome, *words):
    answer = explain(Question(alert=alert.pk, channel=channel), lambda _: True)[1][0].answer
    assert (answer.outcome, [word for word in words if word not in answer.because]) == (outcome, []), answer


def test_a_repeat_names_the_message_that_stands_for_it_or_its_summary(fail, wait):
    first, repeat = fail(), fail()
    says(repeat, "pager", "repeat", "the error is the same", f"about alert {first.pk} was sent at 12:02")
    says(repeat, "chat", "queued", "at 13:02", "in a summary")
    says(repeat, "hook", "sent")
    wait(hours=1)
    says(repeat, "chat", "sent")
    LogEntry.objects.all().delete()
    says(repeat, "pager", "repeat", f"about alert {first.pk} was sent.")


def test_a_different_error_that_comes_too_soon_waits_for_the_hour(fail):
    *_, third = fail(), fail("Disk full"), fail("Permission denied")
    says(third, "pager", "queued", "at 13:04", "when the hour is over")


def test_a_repeat_does_not_claim_that_a_page_has_arrived_while_it_is_retried(fail, http_receiver):
    http_receiver.answer("pager", status=503)
    first, repeat = fail(), fail()
    says(repeat, "pager", "repeat", f"about alert {first.pk} has yet to arrive")


def test_a_page_that_news_has_superseded(fail, http_receiver, wait):
    http_receiver.answer("pager", status=503)
    first, second = fail(), fail("Disk full")
    wait(minutes=5)
    says(first, "pager", "repeat", "A newer page", f"about alert {second.pk}")


def test_followers_and_their_acknowledged_cause(fail):
    cause, follower = fail(), fail("No rows", "report")
    says(follower, "pager", "follower", f"about alert {cause.pk} was sent")
    says(follower, "chat", "queued", "Its cause is known there")
    actions.acknowledge([incident_of().pk], ANA)
    says(follower, "chat", "cause_acknowledged", f"about alert {cause.pk} was sent")  # before it is due
    says(fail("No rows", "report"), "pager", "cause_acknowledged")


def test_a_covered_alert_says_who_took_it_on_also_after_an_undo(fail):
    _, waiting = fail(), fail()
    actions.acknowledge([incident_of().pk], ANA)
    covered, _ = fail(), fail()
    actions.reopen([incident_of().pk], "bo@example.com")
    for alert, channel in [(waiting, "chat"), (covered, "chat"), (covered, "pager")]:
        says(alert, channel, "acknowledged", f"Incident {alert.incident_id} was acknowledged by {ANA}")
    says(covered, "hook", "sent")


def test_nothing_is_promised_for_the_check_or_a_mutes_end_that_will_be_left_out(fail, client, operator):
    Channel.objects.filter(name__in=["chat", "hook"]).update(pace="check")
    fail()
    check()
    Mute.objects.create(name="Repairs", assets=["load_orders"], end=timezone.now() + timedelta(hours=1))
    says(fail(), "pager", "repeat")
    actions.acknowledge([incident_of().pk], ANA)
    alert = fail()
    says(alert, "chat", "acknowledged", ANA)
    says(alert, "hook", "awaits_check")
    page = client.get(alert.get_absolute_url())
    assert [waiting.destination for waiting in page.context["prospect"].waiting] == ["hook"]
    assert sorted(one.destination for one in page.context["prospect"].foreseen.values()) == ["chat", "pager"]
    assert f"was acknowledged by {ANA}" in page.text


def test_a_step_that_spoke_of_a_later_alert_is_the_answer_for_the_first(fail, http_receiver, wait):
    make_webhook(http_receiver, "boss", workflows=())
    policy = Policy.objects.create(name="On call", steps=[{"after": "1h", "channels": ["boss"]}])
    handle(policy_id=policy.pk)
    handle("report", policy_id=policy.pk)
    first, second, follower = fail(), fail(), fail("No rows", "report")
    says(second, "boss", "awaits_escalation", "at 13:02")
    wait(minutes=57)
    wait(minutes=10)
    says(first, "boss", "passed_over", f"about alert {second.pk} was sent")
    says(second, "boss", "sent")
    says(follower, "boss", "follower", "this step for the same cause")


def test_the_pages_the_api_and_the_command_lead_to_the_incident(fail, client, operator):
    Channel.objects.exclude(name="pager").delete()
    _, repeat = fail(), fail()
    url, output = repeat.incident.get_absolute_url(), StringIO()
    [item] = Api().get("explain", alert=repeat.pk).json()["items"]
    assert (item["outcome"], item["incident"]) == ("repeat", repeat.incident_id)
    call_command("explain", alert=repeat.pk, stdout=output)
    assert url in output.getvalue()
    assert f'href="{url}"' in client.get("/explain/", {"alert": repeat.pk}).text
    assert "is not sent by itself" in client.get(repeat.get_absolute_url()).text
    assert check().undelivered == 0
