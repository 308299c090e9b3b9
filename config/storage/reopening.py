"""SQLite opens a file that it cannot write for reading only, and never tries again."""

import time
from collections.abc import Callable
from typing import Any

from django.db import OperationalError


def reopen_if_read_only(connection: Any, **_: Any) -> None:
    if connection.vendor == "sqlite" and _noting_refusals not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _noting_refusals)  # temporary ones are popped from the end


def _noting_refusals(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    try:
        return execute(sql, params, many, context)
    except OperationalError as error:
        if getattr(error.__cause__, "sqlite_errorname", "").startswith("SQLITE_READONLY"):
            context["connection"].close_at = time.monotonic()  # after this request or task
        raise
