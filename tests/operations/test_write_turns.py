"""On SQLite, a writer gets in between another process's transactions."""

import sqlite3
from contextlib import closing

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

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
