"""A database that answers may still take no writes, or be locked by a process that has stopped."""

import logging
import sqlite3
from contextlib import closing
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import connection

logger = logging.getLogger(__name__)

# How long a process may keep others waiting without a word to PostgreSQL. A working one is never so silent.
HOLDER_DEADLINE = timedelta(minutes=1)
LONG_WAIT = timedelta(seconds=90)
_SQLITE_PATIENCE_SECONDS = 1

_WAITING = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
_CONDITION = f"""
    SELECT current_setting('transaction_read_only')::boolean,
           EXISTS (SELECT {_WAITING} AND state_change < clock_timestamp() - make_interval(secs => %s))
"""
# Only Tocsin's own sessions. A timeout of the server would miss one that stopped while reading a result.
_END_SILENT_HOLDERS = f"""
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid IN (SELECT unnest(pg_blocking_pids(pid)) {_WAITING})
      AND usename = session_user AND application_name = current_setting('application_name')
      AND wait_event_type = 'Client' AND state_change < clock_timestamp() - make_interval(secs => %s)
"""


class DatabaseState(NamedTuple):
    read_only: bool = False
    locked: bool = False

    @property
    def takes_reports(self) -> bool:
        """SQLite has one lock for everything. On PostgreSQL a report does not need those of the workers."""
        return not (self.read_only or (self.locked and connection.vendor == "sqlite"))


def read_condition(written_lately: bool) -> DatabaseState:
    if connection.vendor == "sqlite":
        # A busy file is locked most of the time, so the lock means something only once writes have stopped.
        return DatabaseState() if written_lately or connection.in_atomic_block else _try_sqlite_lock()
    with connection.cursor() as cursor:
        cursor.execute(_CONDITION, [LONG_WAIT.total_seconds()])
        condition = DatabaseState._make(cursor.fetchone())
    if condition.read_only:
        postgresql: Any = connection
        postgresql.reconnect_soon()
    return condition


def _try_sqlite_lock() -> DatabaseState:
    try:
        with closing(sqlite3.connect(connection.settings_dict["NAME"], _SQLITE_PATIENCE_SECONDS)) as probe:
            probe.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
        return DatabaseState(read_only=not busy, locked=busy)
    return DatabaseState()


def end_silent_lock_holders() -> None:
    """Their transactions are rolled back, as if they had been killed. SQLite has no way to do this."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(_END_SILENT_HOLDERS, [HOLDER_DEADLINE.total_seconds()])
            for session, _ in cursor.fetchall():
                logger.warning(
                    "Ended the database session %s, which held a lock and had gone silent", session
                )
