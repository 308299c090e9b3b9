from datetime import timedelta

import pytest
from django.utils import timezone
from django_celery_beat.models import CrontabSchedule, IntervalSchedule, PeriodicTask, PeriodicTasks

from alerts.accounts.models import AuditEntry
from alerts.common.periodic.built_in import CHECK_TASK
from alerts.detection.check.models import Check
from alerts.system.status import read_status
from tests.support.factories import deliver, make_channel, make_user, report, run, subscribe

pytestmark = pytest.mark.django_db
BEAT = "/admin/django_celery_beat"


@pytest.fixture
def task(client):
    client.force_login(make_user(role="admin"))
    return PeriodicTask.objects.get(task=CHECK_TASK)


def reschedule(client, task, **fields):
    form = {"name": task.name, "enabled": "on", "period": "minutes"} | fields
    return client.post(f"{BEAT}/periodictask/{task.pk}/change/", form)


def test_run_check_now_sends_what_waits(client, http_receiver):
    subscribe("load_orders", make_channel("hook", url=http_receiver.url()))
    report(run())
    client.force_login(make_user())
    page = client.post("/admin/routing/check/run/", follow=True).text
    assert "found 1 new alert and queued 1 notice" in page
    assert "every 30 minutes" in page
    assert Check.objects.get().started_by == "ana@example.com"
    deliver()
    assert len(http_receiver.requests) == 1


def test_a_viewer_is_not_offered_the_button(client):
    client.force_login(make_user(role="viewer"))
    assert "Run check now" not in client.get("/admin/routing/check/").text


def test_the_interval_is_typed_in_place_and_beat_is_told(client, task):
    before = PeriodicTasks.last_change()
    assert reschedule(client, task, every=5).status_code == 302
    assert str(PeriodicTask.objects.get(pk=task.pk).interval) == "every 5 minutes"
    assert IntervalSchedule.objects.get(pk=task.interval_id).every == 30
    assert PeriodicTasks.last_change() != before
    assert "interval" in AuditEntry.objects.get(object_repr__startswith="Failure check").changes


def test_a_cron_schedule_can_replace_the_interval(client, task):
    hourly = CrontabSchedule.objects.create(minute="0")
    assert "Give either" in reschedule(client, task, every=5, crontab=hourly.pk).text
    reschedule(client, task, crontab=hourly.pk)
    assert PeriodicTask.objects.get(pk=task.pk).scheduler == hourly
    assert "Every hour" in client.get(f"{BEAT}/periodictask/").text


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({}, "Give either"),
        ({"every": 2, "period": "days"}, "looks back 24 hours"),
        ({"every": 5, "one_off": "on"}, "must run every day"),
    ],
)
def test_a_schedule_that_would_lose_failures_is_refused(client, task, fields, error):
    assert error in reschedule(client, task, **fields).text


@pytest.mark.parametrize("days", [{"day_of_week": "1-5"}, {"day_of_month": "1-30"}, {"month_of_year": "*/2"}])
def test_a_crontab_that_skips_days_is_refused_however_it_comes(client, task, days):
    rare = CrontabSchedule.objects.create(minute="0", **days)
    assert "must run every day" in reschedule(client, task, crontab=rare.pk).text
    copy = PeriodicTask.objects.create(name="Another check", task=CHECK_TASK, interval=task.interval)
    assert reschedule(client, copy, crontab=rare.pk).status_code == 302

    daily = CrontabSchedule.objects.create(minute="0", hour="8", day_of_week="0-6")
    assert reschedule(client, task, crontab=daily.pk).status_code == 302
    form = dict.fromkeys(["hour", "day_of_week", "day_of_month", "month_of_year"], "*")
    form |= {"minute": "5", "timezone": "UTC"}
    assert "must run every day" in client.post(f"{BEAT}/crontabschedule/{daily.pk}/change/", form | days).text
    assert client.post(f"{BEAT}/crontabschedule/{daily.pk}/change/", form).status_code == 302
    assert client.post(f"{BEAT}/crontabschedule/{rare.pk}/change/", form | days).status_code == 302


def test_a_task_whose_next_turn_is_days_away_is_a_problem(client, task):
    def problems():
        return {problem.name for problem in read_status(timezone.now()).problems} - {"no_worker"}

    assert problems() == set()
    PeriodicTask.objects.update(start_time=timezone.now() + timedelta(days=3))
    assert problems() == {"checks_off", "tasks_off"}


def test_no_built_in_task_can_be_deleted_but_a_copy_can(client, task):
    built_in = list(PeriodicTask.objects.order_by("id"))
    assert len(built_in) > 5
    for each in built_in:
        assert "disabled, but not deleted" in client.get(f"{BEAT}/periodictask/{each.pk}/change/").text
        assert client.post(f"{BEAT}/periodictask/{each.pk}/delete/", {"post": "yes"}).status_code == 403
    chosen = {"action": "delete_selected", "_selected_action": [each.pk for each in built_in]}
    assert "untick “Enabled”" in client.post(f"{BEAT}/periodictask/", chosen).text
    assert "untick “Enabled”" in client.get(f"{BEAT}/intervalschedule/{task.interval_id}/delete/").text
    copy = PeriodicTask.objects.create(name="Another check", task=CHECK_TASK, interval=task.interval)
    client.post(f"{BEAT}/periodictask/{copy.pk}/delete/", {"post": "yes"})
    assert list(PeriodicTask.objects.order_by("id")) == built_in


def test_the_check_cannot_be_deleted_even_through_its_interval(client, task):
    for page in (f"periodictask/{task.pk}", f"intervalschedule/{task.interval_id}"):
        assert client.post(f"{BEAT}/{page}/delete/", {"post": "yes"}).status_code == 403
