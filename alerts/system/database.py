"""A database that answers may still take no writes, or be locked by a process that has stopped."""

import logging
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.db import connection

from alerts.common.repeating import keep_doing

logger = logging.getLogger(__name__)

_TIMEOUTS_IN_A_LONG_WAIT = 2  # by when a silent holder of Tocsin's own has been ended
_SQLITE_PATIENCE_SECONDS = 1

_SESSIONS = "FROM pg_stat_activity WHERE datname = current_database()"
_WAITING = f"{_SESSIONS} AND wait_event_type = 'Lock'"
_FOR_LONG = "state_change < clock_timestamp() - make_interval(secs => %(patience)s)"
# While its synchronous standby is away, a server takes writes and never confirms them.
_CONDITION = f"""
    SELECT current_setting('transaction_read_only')::boolean
               OR EXISTS (SELECT {_SESSIONS} AND wait_event = 'SyncRep' AND {_FOR_LONG}),
           EXISTS (SELECT {_WAITING} AND {_FOR_LONG})
"""
# Only Tocsin's own sessions. A timeout of the server would miss one that stopped while reading a result.
# The same process's waiting sessions go too, or each would get the lock in turn and keep it for as long.
_END_SILENT_HOLDERS = f"""
    WITH ours AS (
        SELECT * {_SESSIONS} AND usename = session_user
        AND split_part(application_name, '@', 1) = split_part(current_setting('application_name'), '@', 1)
    ), silent AS (
        SELECT * FROM ours
        WHERE pid IN (SELECT unnest(pg_blocking_pids(pid)) {_WAITING})
          AND wait_event_type = 'Client' AND {_FOR_LONG}
    )
    SELECT application_name, pg_terminate_backend(pid) FROM ours
    WHERE pid IN (SELECT pid FROM silent)
       OR (wait_event_type = 'Lock' AND application_name IN (SELECT application_name FROM silent))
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
        file = Path(connection.settings_dict["NAME"])
        if file.exists() and not os.access(file, os.W_OK):  # SQLite would still let a transaction begin
            return DatabaseState(read_only=True)
        # A busy file is locked most of the time, so the lock means something only once writes have stopped.
        return DatabaseState() if written_lately or connection.in_atomic_block else _try_sqlite_lock()
    with connection.cursor() as cursor:
        long_wait = _TIMEOUTS_IN_A_LONG_WAIT * settings.DATABASE_TIMEOUT
        cursor.execute(_CONDITION, {"patience": long_wait.total_seconds()})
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
    """Their transactions are rolled back, as if they had been killed."""
    with connection.cursor() as cursor:
        cursor.execute(_END_SILENT_HOLDERS, {"patience": settings.DATABASE_TIMEOUT.total_seconds()})
        for process in {name for name, _ in cursor.fetchall()}:
            logger.warning("Ended database sessions of %s, which held a lock and had gone silent", process)


def keep_watching_locks() -> None:
    """Web processes do it too, since reports may be waiting for the only worker. SQLite has no way to."""
    if connection.vendor == "postgresql":
        keep_doing("watch on locks", end_silent_lock_holders, settings.DATABASE_TIMEOUT / 6)
