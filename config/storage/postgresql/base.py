import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper
from django.db.utils import DatabaseErrorWrapper, OperationalError
from django.utils.functional import cached_property

from alerts.common.process import process_name
from config.storage.postgresql.options import server_settings

_TIMES = psycopg.adapters.types["timestamptz"].oid
_TIME_READER: Any = psycopg.adapters.get_loader(_TIMES, psycopg.pq.Format.TEXT)
# The driver calls these internal errors, but they are the server's state, and pass.
_PASSING = (psycopg.errors.ReadOnlySqlTransaction, psycopg.errors.IdleInTransactionSessionTimeout)


class _Errors(DatabaseErrorWrapper):
    wrapper: "DatabaseWrapper"

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if isinstance(error, _PASSING):
            self.wrapper.reconnect_soon()
            raise OperationalError(*error.args) from error
        super().__exit__(kind, error, traceback)


class DatabaseWrapper(base.DatabaseWrapper):
    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _Errors(self)

    def reconnect_soon(self) -> None:
        """After this request or task. The session may stay read-only when a new one would not be."""
        self.close_at = time.monotonic()

    def get_connection_params(self) -> dict[str, Any]:
        """The name tells Tocsin's sessions from those of other programs, and one process's from another's."""
        return {"fallback_application_name": f"tocsin@{process_name()}", **super().get_connection_params()}

    def init_connection_state(self) -> None:
        """Not as options of the connection, which PgBouncer would refuse."""
        super().init_connection_state()
        wanted = server_settings(self.settings_dict["OPTIONS"])
        statement = "SELECT set_config(name, value, false) FROM unnest(%s::text[], %s::text[]) s(name, value)"
        with self.wrap_database_errors:
            self.connection.execute(statement, [list(wanted), list(wanted.values())])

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
