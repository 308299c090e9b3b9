"""On SQLite, a writer gets in between another process's transactions."""

import sqlite3
import threading
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from config.storage import write_turns
from deliveries.db.fair_lock import FairLock
from tests.support.programs import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.one_database]


@pytest.fixture
def busy(tmp_path):
    """Our connection, and another that holds the write lock."""
    path = tmp_path / "shared.sqlite3"
    options = {"timeout": 30, "init_command": "PRAGMA journal_mode=WAL; CREATE TABLE t (n)"}
    settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}
    with closing(ConnectionHandler({"default": settings})["default"]) as ours:
        ours.connect()
        with closing(sqlite3.connect(path, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield ours, other


def test_a_write_is_tried_until_the_lock_is_free_and_is_made_once(busy):
    ours, other = busy
    tries = []

    def free_for_the_twentieth(execute, *arguments):
        tries.append(arguments[0])
        if len(tries) == 20:
            other.execute("COMMIT")
        return execute(*arguments)

    with ours.execute_wrapper(free_for_the_twentieth), ours.cursor() as cursor:
        cursor.execute("INSERT INTO t VALUES (1)")
    assert (len(tries), other.execute("SELECT n FROM t").fetchall()) == (20, [(1,)])


def test_the_wait_ends_at_the_timeout_and_other_errors_are_not_tried_again(busy):
    ours, _ = busy
    with ours.cursor() as cursor:
        with pytest.raises(OperationalError, match="no such table"):
            cursor.execute("INSERT INTO absent VALUES (1)")
        ours.settings_dict["OPTIONS"]["timeout"] = 0.02
        with pytest.raises(OperationalError, match="locked"):
            cursor.execute("INSERT INTO t VALUES (1)")


def test_once_a_wait_was_given_up_the_next_writers_do_not_wait_in_full(busy):
    ours, other = busy
    with ours.cursor() as cursor:
        for timeout in (0.02, 86_400):
            ours.settings_dict["OPTIONS"]["timeout"] = timeout
            with pytest.raises(OperationalError, match="locked"):
                cursor.execute("INSERT INTO t VALUES (1)")
        other.execute("COMMIT")
        cursor.execute("INSERT INTO t VALUES (2)")
    assert other.execute("SELECT n FROM t").fetchall() == [(2,)]


def write(like, number, *wrappers):
    with closing(like.copy()) as connection, connection.cursor() as cursor:
        connection.execute_wrappers += wrappers
        for statement in ("BEGIN IMMEDIATE", f"INSERT INTO t VALUES ({number})", "COMMIT"):
            cursor.execute(statement)


@pytest.mark.parametrize(("is_stopped", "order"), [(False, [1, 2]), (True, [2, 1])])
def test_a_writer_that_waits_goes_before_a_newcomer_unless_it_is_stopped(
    busy, monkeypatch, is_stopped, order
):
    ours, other = busy
    ours.settings_dict["OPTIONS"]["init_command"] = ""
    monkeypatch.setattr(write_turns, "_GIVING_WAY", timedelta(days=not is_stopped))
    waits, goes_on, asked = threading.Event(), threading.Event(), []

    def slow_to_try_again(execute, *arguments):
        waits.set()
        goes_on.wait()
        return execute(*arguments)

    first = threading.Thread(target=write, args=[ours, 1, slow_to_try_again])
    first.start()
    waits.wait()
    other.execute("COMMIT")
    mark = write_turns._mark_as_next
    monkeypatch.setattr(write_turns, "_mark_as_next", lambda one: asked.append(one) or mark(one))
    second = threading.Thread(target=write, args=[ours, 2])
    second.start()
    wait_until(lambda: len(asked) > 3 or not second.is_alive(), "the newcomer")
    goes_on.set()
    first.join()
    second.join()
    assert [n for (n,) in other.execute("SELECT n FROM t ORDER BY rowid")] == order


def test_a_thread_that_asks_again_goes_behind_those_that_wait():
    lock, order, threads = FairLock(), [], []

    def take(name):
        with lock, lock:
            order.append(name)

    with lock:
        for name in "abc":
            threads.append(threading.Thread(target=take, args=[name]))
            threads[-1].start()
            wait_until(lambda: len(lock._line) > len(threads), "its place in the line")
        take("holder")
    take("again")
    assert order == ["holder", "a", "b", "c", "again"]
