"""Settings of the interpreter and the database driver that matter when thousands of rows pass at once."""

import gc
from datetime import UTC, datetime
from typing import Any


def collect_garbage_rarely() -> None:
    """By default every batch of rows sets off collections, and each full one walks all of Django."""
    gc.set_threshold(50_000, 10, 10)


def read_times_quickly(connection: Any, **_: Any) -> None:
    """Django's reader for PostgreSQL's times is written in Python, and was a third of judging a run."""
    if connection.vendor != "postgresql":
        return
    from psycopg.adapt import Buffer, Loader

    class Times(Loader):
        timezone = UTC  # Django checks this, and keeps the connection in UTC

        def load(self, data: Buffer) -> datetime:
            return datetime.fromisoformat(str(data, "ascii"))

    connection.connection.adapters.register_loader("timestamptz", Times)
