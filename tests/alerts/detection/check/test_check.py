from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from alerts.detection.check.check import run_check
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert, Mute
from alerts.routing.workflows.subscriptions import save_choices
from config.celery import app
from deliveries.models import LogEntry, Notice
from deliveries.release import release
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

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def ago(**length):
    return timezone.now() - timedelta(**length)


def test_the_check_is_scheduled_every_30_minutes_after_migrating():
    task = PeriodicTask.objects.get(name="Failure check")
    app.loader.import_default_modules()
    assert task.enabled
    assert task.schedule.run_every == timedelta(minutes=30)
    assert task.task in app.tasks


def test_one_check_sends_one_message_and_the_next_sends_nothing(http_receiver):
    make_webhook(http_receiver, workflows=["a", "b"])
    report(run("a", run_id="1"), run("b", run_id="2"), run("b", "running"))
    deliver()
    assert heard(http_receiver) == []
    check()
    check()
    assert heard(http_receiver) == [["1", "2"]]
    assert log_rows("status", "subject") == [("sent", "Job Failure Alert - 2 Failed Jobs")]


def test_only_the_four_bad_statuses_alert(http_receiver):
    make_webhook(http_receiver)
    bad = ["failed", "aborted", "running_error", "partial_success"]
    report(
        *(
            run(status=status, run_id=status)
            for status in ["pending", "running", "successful", "skipped", *bad]
        )
    )
    check()
    assert heard(http_receiver) == [bad]


def test_each_recipient_gets_one_email_with_only_their_workflows(smtp_receiver):
    make_user("ana@example.com")
    make_user("ben@example.com")
    mail = make_channel("mail", "email")
    subscribe("orders", mail, "ana@example.com", "ben@example.com")
    subscribe("payroll", mail, "ana@example.com")
    report(run("orders"), run("payroll"))
    check()
    mails = {mail.recipients[0]: mail for mail in smtp_receiver.messages}
    assert len(smtp_receiver.messages) == 2
    assert mails["ana@example.com"]["Subject"] == "Job Failure Alert - 2 Failed Jobs"
    assert mails["ben@example.com"]["Subject"] == "Job Failure Alert - 1 Failed Job"
    assert "payroll" not in mails["ben@example.com"].get_body(["html"]).get_content()


def test_failures_found_by_different_checks_come_in_different_messages(http_receiver):
    make_webhook(http_receiver)
    for run_id in "12":
        report(run(run_id=run_id))
        run_check("a test")
    deliver()
    assert heard(http_receiver) == [["1"], ["2"]]


def test_a_run_is_alerted_once_and_a_new_attempt_anew(http_receiver):
    make_webhook(http_receiver)
    for attempt in (1, 1, 2, 1, 2):
        report(run(run_id="r", attempt=attempt))
        check()
    assert heard(http_receiver) == [["r"], ["r"]]


def test_a_try_that_will_be_retried_is_no_failure_until_a_report_says_it_is_final(http_receiver):
    make_webhook(http_receiver)
    report(run(run_id="r", will_retry=True))
    check()
    assert heard(http_receiver) == []
    report(run(run_id="r"))
    check()
    assert heard(http_receiver) == [["r"]]


def test_a_month_of_old_failures_is_stored_and_only_the_last_day_is_sent(http_receiver):
    make_webhook(http_receiver)
    report(*(run(run_id=str(day), ended_at=ago(days=day, hours=1)) for day in range(30)))
    check()
    assert Run.objects.count() == 30
    assert heard(http_receiver) == [["0"]]


def test_after_an_outage_failures_that_no_check_has_seen_are_sent_once(http_receiver, clock):
    make_webhook(http_receiver)
    for run_id, hours in (("late", 23), ("1", 1), ("2", 1)):
        report(run(run_id=run_id))
        clock.shift(timedelta(hours=hours))
    check()
    check()
    assert heard(http_receiver) == [["late", "1", "2"]]
    assert [alert.run.run_id for alert in Alert.objects.exclude(late_at=None)] == ["late"]


def test_a_run_with_errors_without_an_end_counts_from_its_report(http_receiver):
    make_webhook(http_receiver)
    report(run(status="Running Error", run_id="r", started_at=ago(days=9)))
    check()
    assert heard(http_receiver) == [["r"]]


def test_a_reporter_whose_clock_is_ahead_is_alerted_once(http_receiver, clock):
    make_webhook(http_receiver)
    failure = run(run_id="r", ended_at=ago(minutes=-5))
    for _ in range(2):
        report(failure)
        check()
        clock.shift(timedelta(minutes=30))
    assert heard(http_receiver) == [["r"]]


def test_a_workflow_without_an_alert_is_skipped_once_and_sent_when_it_gets_one(http_receiver):
    report(run(run_id="r"))
    check()
    check()
    assert log_rows("status", "reason") == [("skipped", "No alert recipients configured")]
    make_webhook(http_receiver)
    check()
    assert heard(http_receiver) == [["r"]]


def test_a_channel_removed_before_the_check_hears_nothing(http_receiver):
    make_webhook(http_receiver)
    report(run())
    save_choices({make_workflow("load_orders").pk: {}})
    check()
    assert heard(http_receiver) == []


def test_replacing_a_channel_does_not_repeat_what_it_delivered(http_receiver):
    old = make_webhook(http_receiver, "old")
    report(run())
    check()
    old.delete()
    make_webhook(http_receiver, "new")
    check()
    assert heard(http_receiver, "new") == []
    assert log_rows() == [("sent", "old")]


def settle(clock):
    for _ in range(2):
        clock.shift(timedelta(seconds=1))
        deliver()


def test_an_inactive_channel_fails_once_by_name_and_sends_when_switched_on(http_receiver, clock):
    channel = make_webhook(http_receiver, active=False)
    report(run(run_id="r"))
    check()
    check()
    assert log_rows("status", "reason") == [("failed", 'The channel "hook" is inactive')]
    channel.active = True
    channel.save()
    check()
    assert heard(http_receiver) == [["r"]]


@pytest.mark.parametrize(("answer", "logged"), [(200, "skipped"), (410, "failed")])
def test_an_inactive_channel_is_skipped_only_if_another_delivered(http_receiver, clock, answer, logged):
    make_webhook(http_receiver, "off", active=False)
    make_webhook(http_receiver, "on")
    http_receiver.answer("on", status=answer)
    report(run())
    for _ in range(2):
        check()
        settle(clock)
    assert [status for status, channel in log_rows() if channel == "off"] == [logged]
    assert heard(http_receiver, "off") == []


def test_an_undelivered_run_is_taken_up_again_until_its_day_ends(smtp_receiver, clock):
    subscribe("load_orders", make_channel("mail", "email"), make_user("gone@example.com").email)
    smtp_receiver.refuse("gone@example.com")
    for run_id, hours in (("1", 20), ("2", 5)):
        report(run(run_id=run_id))
        check()
        clock.shift(timedelta(hours=hours))
    check()
    tried = LogEntry.objects.filter(status="failed").order_by("id")
    run_ids = dict(Alert.objects.values_list("id", "run__run_id"))
    assert [sorted(run_ids[link.alert_id] for link in row.links.all()) for row in tried] == [
        ["1"],
        ["1", "2"],
        ["2"],
    ]


def test_administrators_hear_by_email_of_a_channel_that_stays_dead(http_receiver, smtp_receiver, clock):
    make_user("root@example.com", "admin")
    make_webhook(http_receiver)
    http_receiver.answer("hook", status=410)
    report(run())
    for _ in range(3):
        check()
        clock.shift(timedelta(minutes=30))
    assert [mail["Subject"] for mail in smtp_receiver.messages] == [
        'Data Alert - The channel "hook" is not delivering'
    ]
    http_receiver.answer("hook", status=200)
    check()
    check()
    assert Alert.objects.get(kind="channel_failing").state == "resolved"


def test_judging_and_checking_5_000_failures_makes_as_many_queries_as_100(http_receiver):
    workflows = [f"w{number}" for number in range(20)]
    for number in range(4):
        make_webhook(http_receiver, f"hook{number}", workflows[number::5])

    def queries_for(failures):
        Alert.objects.update(acknowledged_at=timezone.now())  # or the check would take up the unheard too
        with CaptureQueriesContext(connection) as queries:
            report(*(run(workflows[number % 20]) for number in range(failures)))
            assert run_check("a test").notices == failures * 4 // 5
            release(timezone.now())
        return len(queries)

    queries_for(20)
    assert queries_for(100) == queries_for(5_000)


def test_a_failure_that_has_recovered_is_stored_as_resolved_and_still_queued(http_receiver):
    make_webhook(http_receiver)
    with CaptureQueriesContext(connection) as queries:
        report(run(run_id="1"), run(status="successful"), run(run_id="2"))
        run_check("a test")
    assert list(Alert.objects.order_by("id").values_list("state", flat=True)) == ["resolved", "open"]
    assert list(Notice.objects.values_list("state", flat=True)) == ["waiting", "waiting"]
    assert not [q for q in queries if q["sql"].startswith('UPDATE "inbox_alert" SET "state"')]


def test_a_check_tells_of_an_earlier_recovery_before_the_next_failure(http_receiver):
    make_webhook(http_receiver, send_recovery=True)
    report(run())
    check()
    report(run(status="successful"), run())
    check()
    assert [request.json["type"] for request in http_receiver.requests_to("hook")] == [
        "alerts.raised",
        "alerts.resolved",
        "alerts.raised",
    ]


def test_a_muted_workflow_holds_up_neither_its_channel_nor_another(http_receiver):
    make_webhook(http_receiver, "shared", ["a", "b"])
    make_webhook(http_receiver, "other", ["b"])
    Mute.objects.create(name="Repairs", assets=["a"], end=timezone.now() + timedelta(hours=1))
    report(run("a", run_id="1"), run("b", run_id="2"), run("b", run_id="3"))
    assert check().notices == 5
    assert heard(http_receiver, "shared") == heard(http_receiver, "other") == [["2", "3"]]
    assert ("held", "shared") in log_rows()
