"""Each turn of a periodic task is taken once, from the database, whatever becomes of beat and the broker."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone
from django_celery_beat.models import ClockedSchedule, CrontabSchedule, IntervalSchedule, PeriodicTask

from alerts.common.periodic.built_in import CHECK_TASK, create_missing_tasks
from alerts.common.periodic.models import Turn
from alerts.detection.check.models import Check
from alerts.system import tasks
from alerts.system.models import ProcessRole
from alerts.system.pulse import pulse
from alerts.system.status import read_status
from alerts.system.turns import LEASE, TurnTaker, take_due
from config.celery import app
from tests.support.factories import make_user

pytestmark = pytest.mark.django_db(transaction=True)
MINUTE = timedelta(minutes=1)


@pytest.fixture
def task(clock):
    """The only one: a check every 30 minutes, from noon."""
    PeriodicTask.objects.all().delete()
    every = IntervalSchedule.objects.create(every=30, period="minutes")
    row = PeriodicTask.objects.create(name="check", task=CHECK_TASK, interval=every)
    yield PeriodicTask.objects.filter(pk=row.pk)
    create_missing_tasks()


def work(worker=None):
    threads = (worker or TurnTaker()).start_due()
    for thread in threads:
        thread.join()
    connection.close()
    return len(threads)


def turns_in(minutes, clock):
    """The minutes at which the task ran."""
    found = []
    for minute in range(10, minutes + 1, 10):
        clock.shift(10 * MINUTE)
        found += [minute] * work()
    return found


def problems():
    pulse(ProcessRole.WORKER)
    return {problem.name: problem.text for problem in read_status(timezone.now()).problems}


def test_of_several_workers_one_takes_each_turn(task, clock):
    for turn in (1, 2):
        clock.shift(31 * MINUTE)
        with ThreadPoolExecutor(6) as workers:
            assert sum(workers.map(work, [None] * 6)) == 1
        assert Check.objects.count() == task.get().total_run_count == turn


def test_turns_missed_in_an_outage_become_one(task, clock):
    clock.shift(timedelta(days=3))
    assert [work(), work()] == [1, 0]


def at(hour, minute):
    return datetime(2027, 1, 4, hour, minute, tzinfo=UTC)


def cron(**fields):
    return {"interval": None, "crontab": CrontabSchedule.objects.create(**fields)}


def once(moment):
    return {"interval": None, "one_off": True, "clocked": ClockedSchedule.objects.create(clocked_time=moment)}


@pytest.mark.parametrize(
    ("edit", "minutes"),
    [
        (dict, [30, 60, 90]),
        (lambda: {"enabled": False}, []),
        (lambda: {"one_off": True}, [30]),
        (lambda: {"start_time": at(12, 45)}, [50, 80]),
        (lambda: cron(minute="15", hour="21,22", timezone="Asia/Tokyo"), [20, 80]),
        (lambda: cron(minute="15") | {"start_time": at(12, 45)}, [80]),
        (lambda: cron(day_of_month="31", month_of_year="2"), []),
        (lambda: once(at(12, 35)), [40]),
    ],
)
def test_the_edited_schedule_is_kept(task, clock, edit, minutes):
    task.update(**edit())
    assert turns_in(90, clock) == minutes


def test_the_turn_of_a_worker_that_died_passes_to_another(task, clock):
    clock.shift(31 * MINUTE)
    assert take_due(timezone.now())
    assert work() == 0
    clock.shift(LEASE)
    assert [work(), work(), Check.objects.count()] == [1, 0, 1]


def test_a_long_turn_stays_with_its_worker(task, clock, monkeypatch):
    finish = threading.Event()
    monkeypatch.setattr(tasks, "run_check", lambda started_by: finish.wait(30))
    clock.shift(31 * MINUTE)
    worker = TurnTaker()
    [thread] = worker.start_due()
    for _ in range(6):
        clock.shift(LEASE / 2)
        assert worker.start_due() + TurnTaker().start_due() == []
    finish.set()
    thread.join()
    assert not Turn.objects.exists()


@pytest.mark.parametrize("fault", [OperationalError("restarting"), KeyError("a fault of ours")])
def test_a_turn_that_fails_is_reported_and_tried_until_it_succeeds(task, clock, monkeypatch, fault):
    def fail(started_by):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "run_check", fail)
        for minutes in (31, 3, 3):
            clock.shift(minutes * MINUTE)
            assert work() == 1
    assert "checks_stopped" in problems()
    clock.shift(LEASE)
    assert [work(), work(), Check.objects.count()] == [1, 0, 1]
    assert "checks_stopped" not in problems()


def test_housekeeping_that_keeps_failing_is_a_problem(task, clock):
    task.update(name="Tidy up", task="tocsin.unknown")
    for _ in range(2):
        clock.shift(31 * MINUTE)
        work()
    assert problems()["tasks_stopped"].endswith(": Tidy up.")
    task.update(enabled=False)
    clock.shift(MINUTE)
    work()
    assert "tasks_stopped" not in problems()


def test_running_a_task_from_the_admin_needs_no_broker(task, client):
    task.update(enabled=False)
    client.force_login(make_user(role="admin"))
    choice = {"action": "run_tasks", "_selected_action": task.get().pk}
    for _ in range(2):
        assert client.post("/admin/django_celery_beat/periodictask/", choice).status_code == 302
    assert [work(), work(), Check.objects.count()] == [1, 0, 1]


def test_every_built_in_task_runs_and_only_housekeeping_may_be_switched_off(clock):
    app.loader.import_default_modules()
    create_missing_tasks()
    yesterday = timezone.now() - timedelta(days=1)  # the rows were made by the real clock, which may be ahead
    PeriodicTask.objects.update(last_run_at=yesterday, date_changed=yesterday)
    assert work() == PeriodicTask.objects.filter(total_run_count=1).count() == PeriodicTask.objects.count()
    assert problems() == {}
    noticed = set()
    for name in PeriodicTask.objects.values_list("name", flat=True):
        PeriodicTask.objects.filter(name=name).update(enabled=False)
        if name in problems().get("tasks_off", ""):
            noticed.add(name)
        PeriodicTask.objects.update(enabled=True)
    assert noticed >= {"Stall check", "Run expectations check", "Poll sources", "Escalation"}
    assert not noticed & {"Retention", "Overview figures"}
