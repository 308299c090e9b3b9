"""A database that answers, but is read-only or locked."""

import os
import threading
import zlib
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest
from django.db import OperationalError, close_old_connections, connection

from alerts.detection.check.check import run_check
from alerts.system import database, pulse
from alerts.system.models import ProcessRole
from config.doctor import Grade, examine
from tests.support.factories import Api, make_user, run
from tests.support.programs import wait_until

pytestmark = pytest.mark.django_db(transaction=True)
postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="It needs sessions")
sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="It needs one lock for everything")


def health(client):
    response = client.get("/healthz")
    return response.status_code, [name for name in response.json()["problems"] if name.startswith("database")]


def other_session(**options):
    return closing(connection.get_new_connection(connection.get_connection_params() | options))


def sessions(condition):
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND {condition}"
        )
        return cursor.fetchone()[0]


@contextmanager
def check_waiting_for(holder, *ahead_of_it):
    def wait():
        with closing(connection):
            run_check("a test")

    lock = f"SELECT pg_advisory_xact_lock({zlib.crc32(b'alerts')})"
    holder.execute(lock)
    for session in ahead_of_it:
        session.pgconn.send_query(f"BEGIN; {lock}".encode())
    wait_until(lambda: sessions("wait_event_type = 'Lock'") == len(ahead_of_it), "the queue")
    waiting = threading.Thread(target=wait)
    waiting.start()
    try:
        yield waiting
    finally:
        for session in (holder, *ahead_of_it):
            session.close()
        waiting.join()


@postgresql
def test_reports_get_503_while_postgresql_is_read_only_and_then_a_new_session(client, monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "CONN_MAX_AGE", None)
    api = Api("reporter")
    connection.close()
    with connection.cursor() as cursor:
        cursor.execute("SET default_transaction_read_only = on")
    refusal = api.post("runs", run())
    assert (refusal.status_code, refusal["Retry-After"]) == (503, "5")
    assert "send it again" in refusal.json()["detail"]
    assert health(client) == (503, ["database_unwritable"])
    assert dict(examine())["database"].verdict is Grade.FAILED
    close_old_connections()  # as after each request
    assert api.post("runs", run()).status_code < 300
    assert health(client) == (200, [])


@postgresql
@pytest.mark.parametrize("unread", ["SELECT 1", "SELECT repeat('x', 1000) FROM generate_series(1, 100000)"])
def test_a_process_that_stops_with_a_lock_loses_it_at_the_deadline(client, monkeypatch, settings, unread):
    monkeypatch.setattr(database, "_TIMEOUTS_IN_A_LONG_WAIT", 0)
    with (
        other_session(application_name="tocsin@stopped:1") as stopped,
        other_session(application_name="tocsin@stopped:1") as next_in_line,
        check_waiting_for(stopped, next_in_line) as waiting,
    ):
        stopped.pgconn.send_query(unread.encode())
        wait_until(lambda: health(client) == (200, ["database_locked"]), "the problem")
        database.end_silent_lock_holders()
        waiting.join(0.2)
        assert waiting.is_alive()
        settings.DATABASE_TIMEOUT = timedelta()
        wait_until(lambda: sessions("wait_event_type = 'Client' AND xact_start IS NOT NULL"), "its silence")
        database.end_silent_lock_holders()  # once, however many of its threads were waiting
        wait_until(lambda: not waiting.is_alive(), "the check", timeout=20)
        assert health(client) == (200, [])


@postgresql
def test_the_session_of_another_program_is_reported_and_left_alone(client, settings):
    settings.DATABASE_TIMEOUT = timedelta()
    with other_session(application_name="psql") as shell, check_waiting_for(shell):
        wait_until(lambda: health(client) == (200, ["database_locked"]), "the problem")
        database.end_silent_lock_holders()
        assert shell.execute("SELECT 1").fetchone() == (1,)


@sqlite
def test_a_locked_sqlite_file_is_named_as_the_cause(client):
    with other_session() as stopped:
        stopped.execute("BEGIN IMMEDIATE")
        assert health(client) == (503, ["database_locked"])
        assert "holding a lock" in dict(examine())["database"].text
    assert health(client) == (200, [])


@sqlite
def test_a_sqlite_file_that_was_opened_read_only_is_opened_again(client, monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "CONN_MAX_AGE", None)
    api = Api("reporter")
    connection.close()
    with monkeypatch.context() as read_only:  # as SQLite opens a file that it cannot write
        read_only.setitem(
            connection.settings_dict, "NAME", f"file:{connection.settings_dict['NAME']}?mode=ro"
        )
        connection.connect()
    with monkeypatch.context() as read_only:  # root may write whatever the mode is
        read_only.setattr(os, "access", lambda path, mode: mode != os.W_OK)
        assert health(client) == (503, ["database_unwritable"])
    assert api.post("runs", run()).status_code == 503
    close_old_connections()  # as after each request
    assert api.post("runs", run()).status_code < 300


def test_a_web_process_that_cannot_store_its_pulse_is_unavailable(client, monkeypatch):
    def full_disk(execute, sql, *arguments):
        if sql.startswith("INSERT"):
            raise OperationalError("the disk is full")
        return execute(sql, *arguments)

    monkeypatch.setattr(pulse, "refused", threading.Event())
    monkeypatch.setattr(pulse, "keep_doing", lambda name, job, interval: job())
    with pytest.raises(OperationalError), connection.execute_wrapper(full_disk):
        pulse.keep_pulsing(ProcessRole.WEB)
    assert health(client) == (503, ["database_unwritable"])
    pulse.keep_pulsing(ProcessRole.WEB)
    assert health(client) == (200, [])


@pytest.mark.parametrize("headers", [{}, {"HX-Request": "true"}])
def test_a_page_that_cannot_write_says_why(client, headers):
    client.force_login(make_user(role="admin"))
    client.raise_request_exception = False
    read_only = "PRAGMA query_only" if connection.vendor == "sqlite" else "SET default_transaction_read_only"
    with connection.cursor() as cursor:
        cursor.execute(f"{read_only} = on")
    answer = client.post("/workflows/checklist/command/", headers=headers)
    connection.close()
    assert (answer.status_code, answer["Retry-After"]) == (503, "5")
    assert "The database is down, busy or read-only" in answer.text
