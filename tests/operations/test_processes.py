"""Real processes, with parts of production missing, and as they are stopped."""

import signal
import sqlite3
from contextlib import closing

from tests.support.instance import Instance
from tests.support.programs import free_port, wait_until
from tests.support.receivers import Answer

CONFIGURATION = """
channels:
  - {{name: hook, type: webhook, url: "{url}", pace: {pace}}}
workflows:
  - {{name: load, alerts: [hook]}}
"""
HURRY = """
from django_celery_beat.models import IntervalSchedule
IntervalSchedule.objects.filter(every=30, period="minutes").update(every=1, period="seconds")
"""
STORE = """
from alerts.facts.workflows import reports, store
store.store_runs(reports.RUN_REPORTS.validate_python([{}]))
"""
FAILURE = {"workflow": "load", "run_id": "1", "status": "failed"}


def test_scheduled_work_is_done_with_neither_redis_nor_beat(tmp_path, http_receiver):
    with Instance(tmp_path, REDIS_URL=f"redis://127.0.0.1:{free_port()}/0", WEB_CONCURRENCY="1") as tocsin:
        tocsin.migrated().serve()
        tocsin.apply(CONFIGURATION.format(url=http_receiver.url("hook"), pace="check"))
        tocsin.command("shell", "-c", HURRY)
        tocsin.sign_in()
        tocsin.start_worker()
        tocsin.api("runs", FAILURE)
        wait_until(lambda: http_receiver.requests_to("hook"), "the scheduled check's message")
        assert tocsin.session.get(f"{tocsin.url}/healthz").json()["problems"] == ["no_broker"]


def test_any_number_of_sigterms_stop_the_server_once_its_message_is_through(tmp_path, http_receiver):
    http_receiver.answer("hook", Answer(delay=2))
    with Instance(tmp_path).migrated() as tocsin:
        tocsin.serve()
        tocsin.apply(CONFIGURATION.format(url=http_receiver.url("hook"), pace="immediate"))
        tocsin.sign_in()
        tocsin.api("runs", FAILURE)
        wait_until(lambda: http_receiver.requests_to("hook"), "the message to be in flight")
        server = tocsin.processes["web"]

        def has_ended():
            for _ in range(20):
                server.send_signal(signal.SIGTERM)
            return server.poll() is not None

        wait_until(has_ended, "the server to end")
        assert server.returncode == 0
        with closing(sqlite3.connect(tmp_path / "tocsin.sqlite3")) as database:
            assert database.execute("SELECT state FROM deliveries_envelope").fetchall() == [("sent",)]


def test_a_worker_stops_once_its_message_is_through(tmp_path, http_receiver):
    http_receiver.answer("hook", Answer(delay=3))
    with Instance(tmp_path).migrated() as tocsin:
        tocsin.apply(CONFIGURATION.format(url=http_receiver.url("hook"), pace="immediate"))
        tocsin.command("shell", "-c", STORE.format(FAILURE))
        tocsin.start_worker()
        wait_until(lambda: http_receiver.requests_to("hook"), "the message to be in flight")
        tocsin.processes["worker"].terminate()
        wait_until(lambda: tocsin.processes["worker"].poll() is not None, "the worker to end")
        with closing(sqlite3.connect(tmp_path / "tocsin.sqlite3")) as database:
            assert database.execute("SELECT state FROM deliveries_envelope").fetchall() == [("sent",)]
