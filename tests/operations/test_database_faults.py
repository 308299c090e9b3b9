"""A fault of the database that passes ends no process."""

import resource
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import OperationalError, connection
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from alerts.common.periodic.built_in import CHECK_TASK
from alerts.system.tasks import start_due_tasks
from config.celery import app
from config.scheduler import Scheduler
from config.storage.startup import await_database
from deliveries.wake import WakeUp
from tests.support.factories import Api
from tests.support.instance import TOCSIN
from tests.support.programs import is_listening, wait_until


def refuse(*_):
    raise OperationalError("the database is restarting")


@pytest.mark.django_db(transaction=True)
def test_the_scheduler_outlasts_a_fault_and_then_wakes_a_worker_for_what_is_due(monkeypatch):
    PeriodicTask.objects.all().delete()
    sent = []
    monkeypatch.setattr(WakeUp, "send", lambda self: sent.append(self._task_name))
    with connection.execute_wrapper(refuse):
        scheduler = Scheduler(app)
        assert scheduler.tick() > 0
    every = IntervalSchedule.objects.create(every=1, period="minutes")
    last = timezone.now() - timedelta(hours=1)
    PeriodicTask.objects.create(name="check", task=CHECK_TASK, interval=every, last_run_at=last)
    scheduler.tick()
    scheduler.close()
    assert sent == [start_due_tasks.name]


@pytest.mark.django_db(transaction=True)
def test_a_start_creates_the_periodic_tasks_that_a_killed_migration_did_not():
    await_database()
    PeriodicTask.objects.exclude(task=CHECK_TASK).update(enabled=False)
    every_task = set(PeriodicTask.objects.values_list("task", flat=True))
    PeriodicTask.objects.filter(task=CHECK_TASK).delete()
    await_database()
    assert sorted(PeriodicTask.objects.values_list("task", flat=True)) == sorted(every_task)
    assert PeriodicTask.objects.get(enabled=True).task == CHECK_TASK


@pytest.mark.django_db
def test_health_and_metrics_answer_503(client):
    viewer = Api("viewer").client
    with connection.execute_wrapper(refuse):
        assert [client.get("/healthz").status_code, viewer.get("/metrics").status_code] == [503, 503]


def test_a_server_that_starts_on_a_full_disk_waits_and_then_works(installation):
    command = [*TOCSIN, "serve", "--port", str(installation.port)]
    with Path("/dev/full").open("w") as full:
        server = installation.processes["web"] = subprocess.Popen(
            command,
            env=installation.environment,
            cwd=installation.home,
            stdout=full,
            stderr=subprocess.PIPE,
            process_group=0,
        )
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    with server.stderr:
        assert b"Waiting to start" in server.stderr.readline()
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, before)
        wait_until(lambda: is_listening(installation.port), "the server")
        wait_until(
            lambda: installation.session.get(f"{installation.url}/healthz").json()["schedulers"], "beat"
        )
    assert server.poll() is None
