from typing import Any

import psycopg
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper

_TIMES = psycopg.adapters.types["timestamptz"].oid
_TIME_READER: Any = psycopg.adapters.get_loader(_TIMES, psycopg.pq.Format.TEXT)


class DatabaseWrapper(base.DatabaseWrapper):
    def create_cursor(self, name: str | None = None) -> Any:
        """With the driver's reader of times. Django's is in Python, and would be a third of judging a run."""
        cursor = super().create_cursor(name)
        cursor.adapters.register_loader(_TIMES, _TIME_READER)  # Django keeps the session in UTC
        return cursor

    def chunked_cursor(self) -> CursorWrapper:
        """On the server only in a transaction: outside one, a pooler sends each fetch to another session.

        Django's setting for this would hold for backups too, and would build every row before the first.
        """
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()
