import sys
from datetime import time, timedelta

import pytest
from cryptography.fernet import Fernet
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.detection.escalation import advance
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Mute, alert_rows
from alerts.insight.explain.chain import Conclusion, Whom
from alerts.insight.explain.explaining import explain_alert
from alerts.routing.contacts.messages import tell
from alerts.routing.escalation.models import Policy
from alerts.routing.incidents import actions
from alerts.routing.resolver.routes import routes_for
from channels.encryption import unseal
from channels.models import Channel
from channels.provider import Result
from config.storage.keys import reseal
from deliveries.models import QuietHours
from deliveries.outbox import channel_changed
from tests.support.contacts import add_method, make_bot, push_url
from tests.support.escalation import handle
from tests.support.factories import (
    check,
    deliver,
    make_channel,
    make_user,
    make_webhook,
    make_workflow,
    report,
    run,
    subscribe,
)
from tests.support.incidents import incident_of
from tests.support.rotations import make_rotation
from tests.support.rules import make_rule

ANA = "ana@example.com"
TO_ANA = {"internal": "users", "users": [ANA]}


class Ana:
    def __init__(self, http, smtp, clock):
        self.http, self.smtp, self._clock = http, smtp, clock
        self.user, self.bot = make_user(slack_id="U012ANA"), make_bot(http)
        self.rule = make_rule(destinations=[TO_ANA], triggers=[{"pipeline_status": ["failed"]}])

    def slack(self, minutes=0, **fields):
        return add_method(self.user, "slack", minutes, bot=self.bot, **fields)

    def push(self, minutes=0, **fields):
        return add_method(self.user, "apprise", minutes, push_url(self.http), **fields)

    def email(self, minutes=0, **fields):
        return add_method(self.user, "email", minutes, **fields)

    def after(self, minutes=0):
        """How many direct messages, pushes and mails she has had by then."""
        self._clock.shift(timedelta(minutes=minutes))
        advance()
        deliver()
        posts = [one.json["channel"] for one in self.http.requests_to("slack/chat.postMessage")]
        assert set(posts) <= {"U012ANA", "D1"}
        return len(posts), len(self.http.requests_to("push")), len(self.smtp.messages_to(ANA))

    def sleeps(self):
        QuietHours.objects.create(name="nap", start=time(11), end=time(14)).people.add(self.user)

    def explanation(self):
        found = explain_alert(Alert.objects.filter(kind="run_failed").latest("id"), Whom(ANA))
        return found.answer, " ".join(step.text for step in found.chain)


@pytest.fixture
def ana(db, http_receiver, smtp_receiver, clock):
    return Ana(http_receiver, smtp_receiver, clock)


def test_methods_go_in_turn_and_those_that_told_tell_of_the_end(ana):
    ana.slack(), ana.push(5), ana.email(15)
    report(run())
    assert ana.after() == (1, 0, 0)
    check()
    assert [ana.after(4), ana.after(2)] == [(1, 0, 0), (1, 1, 0)]
    assert ana.http.requests_to("push")[0].json["title"].startswith("Unanswered: ")
    report(run(status="successful"))
    assert [ana.after(2), ana.after(60)] == [(2, 2, 0)] * 2
    assert "Resolved before the time of this method" in ana.explanation()[1]


def test_an_acknowledgement_stops_later_methods_until_it_runs_out(ana):
    ana.email(), ana.push(5)
    report(run())
    assert ana.after() == (0, 0, 1)
    actions.acknowledge([incident_of().pk], ANA, length=timedelta(minutes=30))
    report(run())
    assert [ana.after(10), ana.after(21), ana.after(6)] == [(0, 0, 1), (0, 0, 2), (0, 1, 2)]


def test_what_was_over_before_it_was_routed_takes_no_later_method(ana):
    ana.email(), ana.push(5)
    earlier = (timezone.now() - timedelta(minutes=1)).isoformat()
    report(run(ended_at=earlier), run(status="successful"))
    assert [ana.after(), ana.after(10)] == [(0, 0, 1)] * 2


def test_the_first_method_for_a_severity_goes_at_once_and_email_takes_the_rest(ana):
    ana.slack(severities=["info"])
    push = ana.push(5, severities=["critical"])
    report(run())
    assert ana.after() == (0, 1, 0)
    push.severities = []
    push.save()
    report(run("export"))
    assert ana.after(2) == (0, 1, 1)
    assert "None of their methods is for the severity critical, so it goes by email" in ana.explanation()[1]


@pytest.mark.parametrize("loss", ["deleted", "inactive", "no id"])
@pytest.mark.parametrize("is_held", [False, True])
def test_without_its_bot_a_direct_message_becomes_an_email(ana, loss, is_held):
    ana.slack()
    if is_held:
        ana.sleeps()
        report(run())
        assert ana.after() == (0, 0, 0)
    if loss == "deleted":
        ana.bot.delete()
    elif loss == "inactive":
        ana.bot.active = False
        ana.bot.save()
    else:
        ana.user.slack_id = ""
        ana.user.save()
    if not is_held:
        report(run())
    ana.after()
    assert ana.after(125) == (0, 0, 1)
    answer, chain = ana.explanation()
    assert answer.outcome == Conclusion.SENT
    assert {"deleted": "no Slack bot", "inactive": "is inactive", "no id": "no Slack ID"}[loss] in chain


def test_a_direct_message_follows_its_bots_token(ana):
    ana.slack()
    ana.bot.settings = ana.bot.settings.model_copy(update={"token": "xoxb-2"})
    ana.bot.save()
    report(run())
    assert ana.after() == (1, 0, 0)
    assert ana.http.requests[0].headers["Authorization"] == "Bearer xoxb-2"


def test_a_failing_method_hands_over_to_the_next_and_the_last_to_email(ana):
    ana.slack(), ana.push(30)
    ana.http.answer("slack/chat.postMessage", body={"ok": False, "error": "channel_not_found"})
    ana.http.answer("push", status=503)
    report(run())
    assert ana.after() == (1, 1, 0)  # one 503 may be a blip
    assert [ana.after(1)[2], ana.after(10)[2], ana.after(60)[2]] == [1, 1, 1]
    answer, chain = ana.explanation()
    assert answer.outcome == Conclusion.SENT
    assert "channel_not_found" in chain
    assert "An email goes in its place" in chain
    assert not hasattr(Channel.objects.get(), "health")  # the bot's own channel is not blamed

    report(run("export"))  # both are known to fail by now
    assert ana.after(1)[2] == 2
    assert "is not delivering, so it goes by email" in ana.explanation()[1]


def test_a_later_method_that_fails_repeats_nothing(ana):
    ana.slack(), ana.push(5)
    ana.http.answer("push", status=404)
    report(run())
    assert [ana.after(), ana.after(6)] == [(1, 0, 0), (1, 1, 0)]


def test_a_refused_email_hands_over_to_the_next_method(ana):
    ana.email(), ana.push(30)
    ana.smtp.refuse(ANA)
    report(run())
    assert ana.after() == (0, 1, 0)


def test_without_the_extra_a_push_becomes_an_email(ana, monkeypatch):
    ana.push()
    monkeypatch.setitem(sys.modules, "apprise", None)
    report(run())
    assert ana.after() == (0, 0, 1)
    assert "Apprise is not installed" in ana.explanation()[1]


def test_a_deleted_method_hands_over_what_waited_for_it(ana):
    push = ana.push()
    ana.sleeps()
    report(run())
    assert ana.after() == (0, 0, 0)
    push.delete()
    assert [ana.after(1), ana.after(125)] == [(0, 0, 0), (0, 0, 1)]
    assert not Channel.with_built_in.filter(type="apprise").exists()


def test_a_phone_gets_a_message_a_minute_and_no_repeats(ana):
    ana.push()
    for number in range(10):
        report(run(f"job_{number}"))
        ana.after(0.05)
    assert [ana.after(), ana.after(1)] == [(0, 1, 0), (0, 2, 0)]
    assert "(+8 more)" in ana.http.requests_to("push")[1].json["title"]
    report(run("job_0"))
    assert [ana.after(2), ana.after(300)] == [(0, 2, 0)] * 2


@pytest.mark.parametrize("hold", ["quiet hours", "a mute that is ended early"])
def test_what_was_held_goes_by_her_methods_in_turn(ana, hold):
    ana.slack(), ana.push(5), ana.email(130)
    now = timezone.now()
    if hold == "quiet hours":
        ana.sleeps()
    else:
        Mute.objects.create(name="m", assets=["load_orders"], start=now, end=now + timedelta(days=1))
    report(run())
    assert [ana.after(), ana.after(30)] == [(0, 0, 0)] * 2
    if mute := Mute.objects.first():
        mute.delete()
    assert [ana.after(95), ana.after(4), ana.after(2)] == [(1, 0, 0), (1, 0, 0), (1, 1, 0)]
    assert [ana.after(120), ana.after(5)] == [(1, 1, 0), (1, 1, 1)]


def test_without_email_url_she_is_mailed_through_an_email_channels_server(ana, settings):
    settings.EMAIL_URL = ""
    report(run())
    assert ana.after() == (0, 0, 0)
    mail = make_channel("mail", "email", pace="digest", **ana.smtp.channel_settings)
    channel_changed(mail, new_settings=True)
    assert ana.after() == (0, 0, 1)
    assert tell(ana.user, "You are on call", "Nothing is open.", "https://t.example/").result is Result.SENT
    subscribe("export", mail, ANA)
    report(run("export"))
    assert [ana.after(1), ana.after(24 * 60)][-1] == (0, 0, 3)
    assert not unseal(Channel.installation_mail().sealed_settings)


@pytest.mark.parametrize("severity", ["critical", "warning"])
def test_quiet_hours_hold_no_critical_page_from_when_she_is_on_call(ana, severity):
    ana.push(), ana.email(45)
    ana.sleeps()
    make_rotation(people=[make_user("ben@example.com").email, ANA], timezone="UTC", start="2026-12-28 12:30")
    Asset.objects.filter(pk=make_workflow("load_orders").pk).update(severity=severity)
    report(run())
    told = int(severity == "critical")
    assert [ana.after(), ana.after(31), ana.after(46)] == [(0, 0, 0), (0, told, 0), (0, told, told)]


@pytest.mark.parametrize("channels", [[], ["mail"]])
def test_a_step_goes_by_her_methods(ana, channels):
    ana.rule.delete()
    ana.push(), ana.email(5)
    make_channel("mail", "email", pace="digest")
    make_webhook(ana.http, pace="immediate")
    handle(
        policy_id=Policy.objects.create(
            name="wake", steps=[{"after": "10m", "users": [ANA], "channels": channels}]
        ).pk
    )
    report(run())
    assert [ana.after(), ana.after(1), ana.after(10), ana.after(6)] == [
        (0, 0, 0),
        (0, 0, 0),
        (0, 1, 0),
        (0, 1, 1),
    ]


def test_a_held_step_keeps_the_method_of_a_severity_that_was_set_by_hand(ana):
    ana.rule.delete()
    ana.push(severities=["warning"])
    ana.sleeps()
    make_webhook(ana.http, pace="immediate")
    handle(policy_id=Policy.objects.create(name="wake", steps=[{"after": "10m", "users": [ANA]}]).pk)
    report(run())
    actions.change_severity([incident_of().pk], "warning", ANA)
    assert [ana.after(minutes) for minutes in (0, 1, 10, 120)][-2:] == [(0, 0, 0), (0, 1, 0)]


def test_a_url_outlives_its_key(ana, settings):
    ana.push()
    settings.ENCRYPTION_KEYS = [new := Fernet.generate_key().decode(), *settings.ENCRYPTION_KEYS]
    reseal()
    settings.ENCRYPTION_KEYS = [new]
    report(run())
    assert ana.after() == (0, 1, 0)


def test_an_email_channels_recipient_is_mailed_whatever_she_chose(ana):
    ana.push(), ana.email(20)
    subscribe("load_orders", make_channel("mail", "email", pace="immediate"), ANA)
    report(run())
    assert [ana.after(), ana.after(30)] == [(0, 1, 1)] * 2


def test_an_assignment_and_a_plain_message_take_her_first_method(ana):
    ana.rule.delete()
    ana.slack(), ana.push(5)
    report(run())
    actions.assign([incident_of().pk], ana.user, "ben@example.com")
    assert [ana.after(), ana.after(10)] == [(1, 0, 0)] * 2

    def hand_over():
        return tell(ana.user, "You are on call", "Nothing is open.", "https://tocsin.example/").result

    assert (hand_over(), ana.after()) == (Result.SENT, (2, 0, 0))
    assert b"Nothing is open." in ana.http.requests[-1].body
    ana.http.answer("slack/chat.postMessage", status=500)
    assert (hand_over(), ana.after()) == (Result.SENT, (3, 1, 0))
    ana.http.answer("push", status=500)
    assert (hand_over(), ana.after()) == (Result.SENT, (4, 2, 1))
    ana.sleeps()
    assert (hand_over(), ana.after()) == (Result.RETRY, (4, 2, 1))


def test_routing_makes_as_many_queries_for_many_people_and_alerts(ana):
    ana.slack(), ana.push(5)

    def queries(people):
        for number in range(people):
            add_method(make_user(f"{people}.{number}@example.com", "admin"), "apprise", 0, push_url(ana.http))
        report(*(run(f"job_{number}") for number in range(people * 5)))
        alerts = alert_rows(Alert.objects.all())
        with CaptureQueriesContext(connection) as made:
            assert len(routes_for(alerts, timezone.now())) >= len(alerts) * (people + 2)
        return len(made)

    make_rule("Admins", destinations=[{"internal": "admins"}])
    assert queries(1) == queries(8)
