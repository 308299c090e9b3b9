from typing import Any

from django.db.models import FloatField, Func, IntegerField


class Epoch(Func):
    """A time as seconds since 1970. Django's own sums with times call Python for each row on SQLite."""

    template = "EXTRACT(EPOCH FROM %(expressions)s)::float8"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "ROUND((julianday(%(expressions)s) - 2440587.5) * 86400, 3)"
        return self.as_sql(compiler, connection, template=template, **extra)


class Whole(Func):
    """A number of at least 0, rounded down. On SQLite, `Floor` may call Python for each row."""

    template = "FLOOR(%(expressions)s)::integer"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="CAST(%(expressions)s AS INTEGER)", **extra)
