from datetime import UTC, datetime, time, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_celery_beat.models import PeriodicTask
from hypothesis import given
from hypothesis import strategies as st

from alerts.accounts.people.models import Team
from alerts.detection.escalation import advance
from alerts.incidents.alerts.models import Alert, Mute
from alerts.incidents.alerts.mutes import end_mute
from alerts.routing.escalation.configure import reconsider
from alerts.routing.escalation.models import Escalation, Policy
from alerts.routing.escalation.schedule import EscalationStep, progress, timetable
from alerts.routing.raising import acknowledge, resolve
from alerts.routing.rerouting import REMOVED
from alerts.routing.rules.editing import save_rule
from alerts.routing.rules.models import Rule
from channels.models import Channel
from channels.provider import Outcome, Result
from config.celery import app
from deliveries.claim import claim
from deliveries.models import QuietHours
from deliveries.record import record
from deliveries.release import release
from tests.support.escalation import handle, notes, reasons, subjects
from tests.support.factories import (
    check,
    deliver,
    heard,
    make_channel,
    make_user,
    make_webhook,
    report,
    run,
    subscribe,
)
from tests.support.rules import mailed

ONE = "Job Failure Alert - 1 Failed Job"


@pytest.fixture
def policy(db, clock, http_receiver):
    make_webhook(http_receiver, send_recovery=True)
    make_webhook(http_receiver, "boss", workflows=(), send_recovery=True)
    steps = [{"after": "1h", "channels": ["boss"]}]
    policy = Policy.objects.create(
        name="On call", remind_every=timedelta(minutes=25), reminders=2, steps=steps
    )
    handle(policy_id=policy.pk)
    return policy


def acknowledge_all():
    acknowledge(list(Alert.objects.values_list("id", flat=True)), "ana@example.com")


def test_the_alert_page_shows_the_next_step(policy, client, wait):
    def shown(alert):
        return [step[1:] for step in client.get(alert.get_absolute_url()).context["escalations"]]

    client.force_login(make_user())
    report(run())
    first, reminder, hour = Alert.objects.get(), timedelta(minutes=25), timedelta(hours=1)
    assert shown(first) == [("Sends a reminder.", reminder, None, None)]
    assert "25m after it is first sent" in client.get(first.get_absolute_url()).text
    check()
    wait(minutes=1)
    began = first.incident.escalations.get().started_at
    assert shown(first) == [("Sends a reminder.", reminder, began + reminder, None)]
    report(run())
    check()
    wait(minutes=50)
    repeat = Alert.objects.latest("id")
    assert shown(first) == [("Tells boss.", hour, began + hour, None)]
    assert shown(repeat) == [("Tells boss.", hour, began + hour, None)]
    acknowledge([first.pk], "ana@example.com")
    assert shown(first) == []
    wait(minutes=1)
    assert shown(repeat) == []


def test_it_reminds_then_tells_the_next_and_all_hear_of_the_recovery_once(policy, http_receiver, wait):
    report(run())
    check()
    wait(minutes=24)
    assert subjects("hook") == [ONE]
    wait(minutes=1)
    assert notes(http_receiver) == [["Reminder: open for 25 minutes, and not acknowledged"]]
    wait(minutes=25)
    assert subjects("boss") == []
    wait(minutes=10)
    wait(hours=5)
    report(run(status="successful"))
    check()
    check()
    resolved = "Resolved - load_orders failed"
    assert subjects("hook") == [ONE, f"Reminder: {ONE}", f"Reminder: {ONE}", resolved]
    assert subjects("boss") == [f"Escalated: {ONE}", resolved]


def test_the_clock_starts_at_the_first_sending_and_not_during_a_mute(policy, wait):
    now = timezone.now()
    Mute.objects.create(name="m", assets=["load_*"], start=now, end=now + timedelta(hours=3))
    report(run())
    check()
    wait(hours=2)
    wait(hours=1)
    wait(minutes=24)
    assert (subjects("hook"), subjects("boss")) == ([ONE], [])


def test_an_alert_that_could_not_be_sent_escalates(policy, wait):
    handle("unheard", policy_id=policy.pk)
    report(run("unheard"))
    check()
    wait(hours=1)
    assert subjects("boss") == [f"Escalated: {ONE}"]


@pytest.mark.parametrize("ends_early", [False, True])
def test_an_alert_with_no_recipients_waits_for_its_mute_too(policy, wait, ends_early):
    now = timezone.now()
    end = now + timedelta(days=9 if ends_early else 2)
    mute = Mute.objects.create(name="m", assets=["unheard"], start=now, end=end)
    handle("unheard", policy_id=policy.pk)
    report(run("unheard"))
    check()
    wait(seconds=1)
    wait(days=2)
    end_mute(mute, timezone.now())
    wait(seconds=1)
    wait(minutes=58)
    assert subjects("boss") == []
    wait(minutes=2)
    assert subjects("boss") == [f"Escalated: {ONE}"]


def test_a_repeat_escalates_once_the_first_has_recovered_without_it(policy, http_receiver, wait):
    report(run(run_id="1"), run(run_id="2"))
    check()
    wait(minutes=1)
    resolve(Alert.objects.filter(run__run_id="1"), timezone.now())
    wait(hours=1)
    assert heard(http_receiver, "boss") == [["2"]]


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("why", ["acknowledged by ana@example.com", "resolved"])
def test_acknowledging_or_recovery_cancels_a_step_that_is_due_or_held(policy, clock, wait, why, held):
    report(run())
    check()
    clock.shift(timedelta(minutes=25))
    advance()
    if held:
        QuietHours.objects.create(name="Lunch", everyone=True, start=time(12), end=time(14), timezone="UTC")
        wait(seconds=1)
    report(run(status="successful")) if why == "resolved" else acknowledge_all()
    wait(hours=3)
    assert (subjects("hook"), subjects("boss")) == ([ONE], [])
    assert reasons("cancelled")[1:] == [f'The escalation "On call" stopped: {why}']


def test_a_page_that_got_no_answer_is_closed_though_it_was_a_step(policy, clock, http_receiver, wait):
    make_channel("pager", "pagerduty", routing_key="k" * 32, url=http_receiver.url("pager"))
    Policy.objects.update(steps=[{"after": "1h", "channels": ["pager"]}])
    report(run())
    check()
    wait(minutes=50)
    clock.shift(timedelta(minutes=10))
    advance()
    release(timezone.now())
    [(step, _)] = claim(1, timezone.now())
    record([(step, Outcome(Result.RETRY, "No answer", in_doubt=True))], timezone.now())
    report(run(status="successful"))
    check()
    wait(minutes=5)
    assert [request.json["event_action"] for request in http_receiver.requests_to("pager")] == ["resolve"]


def test_a_storm_makes_one_message_for_each_step_in_a_fixed_number_of_queries(policy, clock, wait):
    hook, counts = Channel.objects.get(name="hook"), []
    for size in (2, 12):
        names = [f"w{size}-{n}" for n in range(size)]
        for name in names:
            subscribe(name, hook)
            handle(name, policy_id=policy.pk)
        report(*map(run, names))
        check()
        clock.shift(timedelta(hours=1))
        with CaptureQueriesContext(connection) as queries:
            advance()
        counts.append(len(queries))
        wait(seconds=1)
    assert counts[0] == counts[1]
    assert subjects("boss") == [f"Escalated: Job Failure Alert - {n} Failed Jobs" for n in (2, 12)]
    assert len(subjects("hook")) == 4  # two reminders that were overdue together went as one


def test_alerts_sent_seconds_apart_share_a_step(policy, clock, wait):
    handle("other", policy_id=policy.pk)
    for name in ("load_orders", "other"):
        report(run(name))
        check()
        wait(seconds=20)
    wait(minutes=50)
    wait(minutes=9, seconds=25)
    wait(minutes=1)
    assert subjects("boss") == ["Escalated: Job Failure Alert - 2 Failed Jobs"]


def test_repeats_share_one_run_whose_step_speaks_of_the_latest(policy, http_receiver, wait):
    for number in "123":
        report(run(run_id=number))
        check()
        wait(minutes=10)
    wait(minutes=30)
    wait(hours=1)
    assert heard(http_receiver, "boss") == [["3"]]


def test_acknowledging_a_repeat_stops_the_escalation_that_stands_for_it(policy, wait):
    report(run(run_id="1"), run(run_id="2"))
    check()
    wait(minutes=1)
    acknowledge([Alert.objects.get(run__run_id="2").pk], "ana@example.com")
    wait(hours=2)
    assert subjects("boss") == []
    assert reasons("cancelled") == ['The escalation "On call" stopped: acknowledged by ana@example.com']


def test_the_periodic_task_exists_and_is_known_to_workers(db):
    app.loader.import_default_modules()
    assert PeriodicTask.objects.get(name="Escalation", enabled=True).task in app.tasks


def test_a_rule_escalates_to_people_and_teams_and_logs_who_has_left(policy, smtp_receiver, wait):
    team = Team.objects.create(name="Data")
    team.members.add(make_user("bo@example.com"))
    make_user("gone@example.com", is_active=False)
    policy.steps = [{"after": "10m", "teams": ["Data"], "users": ["gone@example.com"]}]
    policy.save()
    team.name = "Platform"
    team.save()
    save_rule(Rule(name="All", sources=["pipeline"], destinations=[{"channel": "hook"}], escalation=policy))
    report(run("by_rule"))
    check()
    wait(minutes=10)
    assert subjects("Installation mail") == [f"Escalated: {ONE}"]
    assert "gone@example.com is no longer an active user" in reasons("skipped")[0]


@pytest.mark.parametrize("channels", [[], ["mail"]])
def test_a_user_who_is_also_an_admin_gets_one_mail_from_a_step(policy, smtp_receiver, wait, channels):
    ana = make_user(role="admin").email
    make_channel("mail", "email")
    policy.steps = [{"after": "10m", "channels": channels, "users": [ana], "roles": ["admins"]}]
    policy.save()
    report(run())
    check()
    wait(minutes=10)
    assert mailed(smtp_receiver) == [ana]


def test_a_held_step_does_not_go_to_a_channel_that_was_taken_out_of_it(policy, http_receiver, wait):
    make_webhook(http_receiver, "deputy", workflows=())
    night = QuietHours.objects.create(name="Afternoon", days=["mon"], start=time(12), end=time(18))
    night.channels.add(Channel.objects.get(name="boss"))
    report(run())
    check()
    wait(minutes=61)
    assert len(reasons("held")) == 1
    policy.steps = [{"after": "1h", "channels": ["deputy"]}]
    policy.save()
    reconsider(policy)
    wait(hours=6)
    assert (subjects("boss"), reasons("cancelled")) == ([], [REMOVED])


def test_the_steps_of_several_transactions_share_a_message(policy, clock, http_receiver, monkeypatch):
    monkeypatch.setattr("alerts.detection.escalation.INCIDENTS_AT_ONCE", 2)
    for name in "abc":
        subscribe(name, Channel.objects.get(name="hook"))
        handle(name, policy_id=policy.pk)
    report(*(run(name, run_id=name, error="Connection refused by db.example.com") for name in "abc"))
    check()
    clock.shift(timedelta(minutes=61))
    for _ in range(3):
        advance()
        deliver()
    assert heard(http_receiver, "boss") == [["a", "b", "c"]]


def test_an_edit_applies_to_escalations_under_way_and_detaching_ends_them(policy, wait):
    report(run())
    check()
    wait(minutes=1)
    policy.steps = [{"after": "5m", "channels": ["boss"]}]
    policy.save()
    reconsider(policy)
    wait(minutes=5)
    handle()
    wait(hours=1)
    assert (subjects("hook"), subjects("boss")) == ([ONE], [f"Escalated: {ONE}"])


@pytest.mark.parametrize(("sent_at", "seen_at"), [(0, 48), (-48, 0)], ids=["outage", "clock behind"])
def test_an_alert_escalates_however_long_ago_it_seems_to_have_been_sent(
    policy, clock, wait, sent_at, seen_at
):
    advance()
    clock.shift(timedelta(hours=sent_at))
    report(run())
    check()
    wait(hours=seen_at - sent_at)
    assert subjects("boss") == [f"Escalated: {ONE}"]


def test_a_run_that_began_while_the_clock_was_behind_is_not_started_again_by_its_own_steps(
    policy, clock, wait
):
    clock.shift(timedelta(days=-2))
    report(run())
    check()
    advance()
    clock.shift(timedelta(days=2))
    report(run())
    check()
    wait(seconds=1)
    wait(seconds=1)
    assert Escalation.objects.get().due_at is None
    report(run())
    check()
    wait(seconds=1)
    assert Escalation.objects.get().due_at


def test_a_reopened_incident_escalates_though_the_clock_goes_back_before_it_is_sent(policy, clock, wait):
    for status in ("failed", "successful"):
        report(run(status=status))
        check()
        wait(minutes=1)
    report(run())
    clock.shift(timedelta(seconds=-25))
    check()
    wait(hours=2)
    assert subjects("boss") == [f"Escalated: {ONE}"]


def test_attaching_a_policy_leaves_old_alerts_alone(policy, wait):
    handle()
    report(run())
    check()
    wait(days=2)
    handle(policy_id=policy.pk)
    wait(hours=2)
    assert subjects("boss") == []


@given(st.sets(st.integers(1, 300), max_size=5), st.integers(1, 90), st.lists(st.integers(0, 400)))
def test_each_step_is_taken_once_and_never_early_whenever_workers_look(delays, every, looks):
    start, done, taken = datetime(2027, 1, 4, tzinfo=UTC), timedelta(), []
    steps = [EscalationStep(timedelta(minutes=delay), channels=["boss"]) for delay in sorted(delays)]
    table = timetable(steps, timedelta(minutes=every), 3)
    for minutes in [*sorted(looks), 400]:
        moved = progress(table, start, done, start + timedelta(minutes=minutes))
        assert all(step.after <= timedelta(minutes=minutes) for step in moved.steps)
        done, taken = moved.done, taken + moved.steps
    assert [step for step in taken if not step.is_reminder] == steps
    assert moved.due_at is None
