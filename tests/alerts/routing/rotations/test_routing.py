"""A rotation as a destination, from the file to the mail server."""

from collections import Counter
from datetime import time, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.accounts.models import User
from alerts.detection.escalation import advance
from alerts.incidents.alerts.models import Alert, Mute, alert_rows
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.replay import replay
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question
from alerts.routing.incidents import actions
from alerts.routing.people.warnings import uses_of_rotation
from alerts.routing.resolver.routes import routes_for
from alerts.routing.rotations.configure import add_overrides, save_rotation
from alerts.routing.rotations.models import Override, Rotation
from channels.provider import Outcome, Result
from deliveries.claim import claim
from deliveries.models import LogEntry, QuietHours
from deliveries.record import record
from deliveries.release import release
from tests.support.configuration import assert_survives_a_move
from tests.support.contacts import add_method, push_url
from tests.support.factories import check, deliver, make_token, make_user, report, run
from tests.support.rotations import ANA, BEN, CLEO, PEOPLE, WEEKLY, make_rotation, utc
from tests.support.rules import make_rule

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]

BY_RULE = "rules: [{name: All, sources: [pipeline], triggers: [{pipeline_status: failed}], %s}]\n"
TO_ON_CALL = BY_RULE % "destinations: [{on_call: Data}]"
WAYS = {
    "rule": TO_ON_CALL,
    "workflow": "workflows: [{match: '*', alerts: [{on_call: Data}]}]\n",
    "team": f"teams: [{{name: Squad, on_call: Data, members: [{CLEO}]}}]\n"
    + BY_RULE % "destinations: [{internal: teams, teams: [Squad]}]",
}


@pytest.fixture
def told(smtp_receiver):
    """Who has been mailed since it was last asked."""

    def ask():
        deliver()
        addresses = sorted(address for mail in smtp_receiver.messages for address in mail.recipients)
        smtp_receiver.messages.clear()
        return addresses

    return ask


@pytest.fixture
def on_call(client):
    token = make_token("viewer")

    def ask(at=""):
        return client.get("/api/v1/on-call", {"at": at}, headers={"Authorization": f"Bearer {token}"}).json()[
            "items"
        ][0]

    return ask


def assert_the_backtest_agrees():
    history = History(timezone.now())
    plan = Plan(history)
    replayed = [sent.address for sent in replay(history, Excerpt(history, plan), plan)]
    assert Counter(replayed) == Counter(
        LogEntry.objects.filter(status="sent").values_list("recipient", flat=True)
    )


@pytest.mark.parametrize("way", WAYS)
def test_each_failure_reaches_only_the_person_on_call(tocsin, clock, told, way):
    override = (
        f"    overrides: [{{person: {CLEO}, start: '2027-01-09 09:00', end: '2027-01-10T08:00:00Z'}}]\n"
    )
    tocsin.apply(WEEKLY + override + WAYS[way])
    assert_survives_a_move(tocsin)
    for at, person in [("09 07:50", ANA), ("09 08:01", CLEO), ("11 07:50", ANA), ("11 08:01", BEN)]:
        clock.move_to(utc(f"2027-01-{at}"))
        report(run(f"load {at}"))
        assert told() == [person]
        clock.shift(timedelta(minutes=10, seconds=30))
        check()
        assert told() == []
    assert_the_backtest_agrees()


def test_a_step_goes_to_the_next_person_and_a_reminder_to_whoever_has_taken_over(tocsin, clock, told):
    policy = (
        "escalation_policies: [{name: P, remind_every: 1h, steps: [{after: 15m, next_on_call: [Data]}]}]\n"
    )
    tocsin.apply(WEEKLY + policy + BY_RULE % "escalation: P, destinations: [{on_call: Data}]")
    clock.move_to(utc("2027-01-18 06:30"))
    report(run())
    assert told() == [BEN]
    for at, people in [("06:46", [CLEO]), ("07:31", [BEN, CLEO]), ("08:31", [ANA, CLEO])]:
        advance()
        clock.move_to(utc(f"2027-01-18 {at}"))
        advance()
        assert told() == people
    clock.shift(timedelta(minutes=1))
    assert_the_backtest_agrees()


def test_someone_who_is_named_besides_gets_one_reminder_after_her_shift(tocsin, clock, told):
    tocsin.apply(
        WEEKLY
        + "channels: [{name: mail, type: email, pace: immediate}]\n"
        + "escalation_policies: [{name: P, remind_every: 1h}]\n"
        + "workflows: [{name: load_orders, escalation: P, "
        + f"alerts: [{{on_call: Data}}, {{channel: mail, recipients: [{ANA}]}}]}}]"
    )
    clock.move_to(utc("2027-01-11 07:30"))
    report(run())
    assert told() == [ANA]
    for people in ([ANA, BEN], [ANA, BEN]):
        advance()
        clock.shift(timedelta(minutes=61))
        advance()
        assert told() == people


def test_a_mail_that_stands_in_after_the_hand_over_does_not_wake_the_next_person_too(
    tocsin, clock, told, http_receiver
):
    tocsin.apply(WEEKLY + TO_ON_CALL)
    add_method(User.objects.get(email=ANA), "apprise", url=push_url(http_receiver))
    clock.move_to(utc("2027-01-11 07:59:59"))
    report(run())
    release(timezone.now())
    [(push, _)] = claim(1, timezone.now())
    clock.move_to(utc("2027-01-11 08:00:01"))
    record([(push, Outcome(Result.DEAD, "No such topic"))], timezone.now())
    assert told() == [ANA]
    check()
    assert told() == []


@pytest.mark.parametrize("change", ["the clock goes back", "he leaves"])
def test_a_check_wakes_nobody_else_for_what_the_person_on_call_has(tocsin, clock, told, change):
    tocsin.apply(WEEKLY + TO_ON_CALL)
    clock.move_to(utc("2027-01-11 08:30"))
    report(run())
    assert told() == [BEN]
    if change == "he leaves":
        User.objects.filter(email=BEN).update(is_active=False)
    else:
        clock.shift(timedelta(hours=-5))
    check()
    clock.move_to(utc("2027-01-11 08:35"))
    assert told() == []


def test_another_destinations_retry_wakes_nobody_else_while_a_mail_is_on_its_way(
    tocsin, clock, told, http_receiver
):
    hook = f"channels: [{{name: hook, type: webhook, pace: immediate, url: '{http_receiver.url('hook')}'}}]\n"
    tocsin.apply(WEEKLY + hook + "workflows: [{match: '*', alerts: [{on_call: Data}, hook]}]\n")
    clock.move_to(utc("2027-01-11 07:59:55"))
    report(run())
    release(timezone.now())
    post, mail = sorted((one for one, _ in claim(2, timezone.now())), key=lambda one: one.envelope.address)
    record([(post, Outcome(Result.RETRY, "500"))], timezone.now())
    clock.move_to(utc("2027-01-11 08:00:10"))
    assert claim(1, timezone.now())
    record([(mail, Outcome(Result.SENT, "250"))], timezone.now())
    assert told() == []


def test_an_acknowledgement_that_runs_out_after_the_hand_over_wakes_the_next_person(tocsin, clock, told):
    tocsin.apply(WEEKLY + TO_ON_CALL)
    clock.move_to(utc("2027-01-11 07:00"))
    report(run())
    assert told() == [ANA]
    actions.acknowledge([Alert.objects.get().incident_id], ANA)
    report(run())
    assert told() == []
    clock.shift(timedelta(hours=9))
    advance()
    assert told() == [BEN]
    check()
    assert told() == []
    assert_the_backtest_agrees()


@pytest.mark.parametrize("wait", ["mute", "quiet hours", "later method"])
def test_what_still_waits_at_the_hand_over_goes_to_the_next_person(tocsin, clock, told, http_receiver, wait):
    tocsin.apply(WEEKLY + TO_ON_CALL)
    clock.move_to(utc("2027-01-11 07:50"))
    if wait == "mute":
        Mute.objects.create(name="Deploy", assets=["*"], start=timezone.now(), end=utc("2027-01-11 08:10"))
    elif wait == "quiet hours":
        QuietHours.objects.create(name="Night", start=time(1), end=time(8, 10), everyone=True)
    else:
        ana = User.objects.get(email=ANA)
        add_method(ana, "apprise", url=push_url(http_receiver)), add_method(ana, "email", 20)
    report(run())
    assert told() == []
    clock.move_to(utc("2027-01-11 08:11"))
    assert told() == [BEN]
    check()
    assert told() == []
    assert_the_backtest_agrees()


def test_a_step_that_is_still_retried_at_the_hand_over_moves_too(tocsin, clock, told, smtp_receiver):
    policy = "escalation_policies: [{name: P, steps: [{after: 15m, on_call: [Data]}]}]\n"
    tocsin.apply(WEEKLY + policy + BY_RULE % "escalation: P, destinations: [{emails: [room@example.com]}]")
    smtp_receiver.refuse(ANA, "451 Try later")
    clock.move_to(utc("2027-01-11 07:40"))
    report(run())
    assert told() == ["room@example.com"]
    advance()
    clock.shift(timedelta(minutes=16))
    advance()
    assert told() == []
    clock.shift(timedelta(minutes=10))
    deliver()
    clock.shift(timedelta(seconds=5))
    assert told() == [BEN]


def test_a_gap_or_a_leaver_falls_to_the_next_person_and_then_to_the_admins(tocsin, clock, told, on_call):
    make_user("root@example.com", "admin")
    tocsin.apply(WEEKLY + "    days: [mon, tue, wed, thu, fri]\n" + TO_ON_CALL)
    clock.move_to(utc("2027-01-10 12:00"))
    report(run("on Sunday"))
    assert told() == [BEN]
    assert on_call() == {
        "rotation": "Data",
        "people": [],
        "until": "2027-01-11T08:00:00Z",
        "alerts_go_to": [BEN],
        "backup": None,
    }

    clock.move_to(utc("2027-01-12 12:00"))
    for leaver, person in [(BEN, CLEO), (CLEO, ANA), (ANA, "root@example.com")]:
        User.objects.get(email=leaver).delete()
        clock.shift(timedelta(minutes=1))
        report(run(f"without {leaver}"))
        assert told() == [person]
    assert on_call("2027-01-11T12:00:00Z")["people"] == [BEN]


def test_edits_and_renames_leave_the_past_as_it_was(tocsin, clock, told, on_call):
    tocsin.apply(WEEKLY + WAYS["workflow"] + TO_ON_CALL)
    clock.move_to(utc("2027-01-06 12:00"))
    report(run())
    assert told() == [ANA]
    clock.move_to(utc("2027-01-07 12:00"))
    tocsin.apply(WEEKLY.replace(f"[{ANA}, {BEN}, {CLEO}]", f"[{CLEO}, {BEN}, {ANA}]"))
    assert on_call("2027-01-04T10:00:00Z")["people"] == on_call("2027-01-07T11:59:00Z")["people"] == [ANA]
    assert (on_call()["people"], on_call()["until"]) == ([CLEO], "2027-01-11T08:00:00Z")
    answer = explain(Question(alert=Alert.objects.get().pk, person=CLEO), lambda permission: True)
    assert f'It went to {ANA}, on call for "Data"' in str(answer)

    rotation, cleo = Rotation.objects.get(), User.objects.get(email=CLEO)
    rotation.name, cleo.email = "Platform", "c@example.com"
    save_rotation(rotation)
    cleo.save()
    report(run("load_users"))
    assert told() == ["c@example.com"]
    assert "Data" not in tocsin.export()


def test_a_rotation_that_only_a_pattern_names_is_in_use(tocsin):
    tocsin.apply(WEEKLY + WAYS["workflow"])
    assert uses_of_rotation(Rotation.objects.get()) == 'the workflow pattern "*"'
    tocsin.apply("{rotations: [], workflows: []}", "--prune")
    assert not Rotation.objects.exists()


def test_apply_keeps_the_overrides_that_people_made_and_a_rotation_that_is_used(tocsin, on_call):
    tocsin.apply(WEEKLY + TO_ON_CALL)
    cover = Override(person=BEN, start=timezone.now(), end=utc("2027-01-05 12:00"), made_by=ANA)
    add_overrides(Rotation.objects.get(), [cover])
    assert tocsin.apply(WEEKLY, "--prune") == tocsin.apply(tocsin.export().encode()) == "No changes.\n"
    assert on_call()["people"] == [BEN]
    assert 'kept the rotation "Data", because it is named in the rule "All"' in tocsin.apply(
        "rotations: []", "--prune"
    )


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("every: 7d", "every: 5m", "A turn lasts at least an hour."),
        ("every: 7d", "hours: mornings", "Expected two times of day"),
        ('start: "2027-01-04 09:00"', "days: mon", "Say when the first turn starts"),
        (f"people: [{ANA}", "people: [anna@example.com", f'Did you mean "{ANA}"?'),
        ("every: 7d", "ical: calendar.ics", "Give an address that starts with https://"),
        (
            "every: 7d",
            f"overrides: [{{person: {ANA}, start: 2027-02-02, end: 2027-02-01}}]",
            "ends after its start",
        ),
        ("name: Data", "name: Date", 'rotation "Data"'),
    ],
)
def test_a_fault_in_the_file_is_named(tocsin, old, new, fault):
    [refusal] = tocsin.refusal(WEEKLY.replace(old, new) + TO_ON_CALL)
    assert fault in refusal


def test_routing_many_alerts_to_many_rotations_takes_no_more_queries(smtp_receiver):
    for address in PEOPLE:
        make_user(address)
    for number in range(50):
        make_rotation(f"R{number}", PEOPLE[number % 3 :], start=f"2027-01-03 {number % 24:02}:00")
        make_rule(
            f"Rule {number}", destinations=[{"on_call": f"R{number}"}], filters=[{"name": [f"w{number}"]}]
        )
    report(*(run(f"w{number}") for number in range(50)))
    stored = sorted(alert_rows(Alert.objects.all()), key=lambda alert: alert.id)

    def queries(count):
        alerts = [stored[number % 50]._replace(id=stored[0].id + number) for number in range(count)]
        with CaptureQueriesContext(connection) as made:
            assert len(routes_for(alerts, timezone.now())) == count
        return len(made)

    assert queries(10_000) == queries(100)
