"""Waiting for SQLite's write lock, for which it keeps no queue.

SQLite's own wait soon tries only ten times a second, and so misses the short gaps that another process
leaves between its transactions. Here it waits a moment at a time, and the statement is tried again.
Meanwhile it is marked as the next writer, and other transactions let it go first.
"""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db import OperationalError

_BETWEEN_TRIES = timedelta(milliseconds=1)
_WORTH_WAITING = ("SQLITE_BUSY", "SQLITE_BUSY_RECOVERY")
_TAKES_THE_LOCK = "BEGIN IMMEDIATE"
_GIVING_WAY = timedelta(milliseconds=50)  # at most, since the next writer's process may have been stopped
# Writers queue within a process. Were each to wait in full for a lock that stays, reports would hang.
_AFTER_GIVING_UP = timedelta(seconds=10)
_SHORT_WAIT = timedelta(milliseconds=250)
_impatient_until: dict[str, float] = {}  # by file


def take_turns(connection: Any, **_: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA busy_timeout = 1")
        if _until_free not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, _until_free)  # temporary ones are popped from the end


def _until_free(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    database, began = context["connection"].settings_dict, time.monotonic()
    impatient = began < _impatient_until.get(database["NAME"], 0)
    deadline = began + (_SHORT_WAIT.total_seconds() if impatient else database["OPTIONS"]["timeout"])
    mark = None
    try:
        while sql == _TAKES_THE_LOCK and not (mark := _mark_as_next(context["connection"])):
            if time.monotonic() > began + _GIVING_WAY.total_seconds():
                break
            time.sleep(_BETWEEN_TRIES.total_seconds())
        while True:
            try:
                return execute(sql, params, many, context)
            except OperationalError as error:
                is_busy = getattr(error.__cause__, "sqlite_errorname", "") in _WORTH_WAITING
                if not is_busy or many:  # of many, some may have been written
                    raise
                if time.monotonic() >= deadline:
                    _impatient_until[database["NAME"]] = time.monotonic() + _AFTER_GIVING_UP.total_seconds()
                    raise
            mark = mark or _mark_as_next(context["connection"])
            time.sleep(_BETWEEN_TRIES.total_seconds())
    finally:
        if mark:
            mark.close()


def _mark_as_next(connection: Any) -> ExitStack | None:
    """None while another writer is next. The mark is a lock on the folder, and dies with its process.

    It only orders writers, so where there is no such lock they do without. To open and close the
    database's own file would drop SQLite's locks on it.
    """
    mark = ExitStack()
    if not connection.is_in_memory_db():
        with suppress(ImportError, OSError):
            import fcntl

            folder = os.open(Path(connection.settings_dict["NAME"]).parent, os.O_RDONLY)
            mark.callback(os.close, folder)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                mark.close()
                return None
    return mark
