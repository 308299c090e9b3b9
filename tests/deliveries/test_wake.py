import threading
from datetime import timedelta
from queue import SimpleQueue

import pytest
from celery import current_app

from deliveries import wake
from deliveries.wake import OneAtATime, WakeUp

pytestmark = [pytest.mark.django_db, pytest.mark.one_database]
PATIENCE = timedelta(seconds=30).total_seconds()


def test_a_worker_wakes_itself_without_the_broker_unless_it_wants_help(
    settings, monkeypatch, django_capture_on_commit_callbacks
):
    settings.WAKE_WORKERS, woken = True, SimpleQueue()
    monkeypatch.setattr(current_app, "send_task", lambda name, **_: woken.put("broker"))
    monkeypatch.setitem(wake.done_here, "here", lambda: woken.put("itself"))
    for wake_up, expected in [
        (WakeUp("here"), "itself"),
        (WakeUp("here", any_worker=True), "broker"),
        (WakeUp("elsewhere"), "broker"),
    ]:
        with django_capture_on_commit_callbacks(execute=True):
            wake_up.send()
        assert woken.get(timeout=PATIENCE) == expected


def test_a_job_with_a_thread_of_its_own_runs_on_no_other():
    threads = []
    job = OneAtATime(lambda: threads.append(threading.current_thread()))
    job()
    (own := threading.Thread(target=job.on_own_thread)).start()
    own.join()
    job()
    assert threads == [threading.current_thread(), own]
    assert job.wanted.is_set()
