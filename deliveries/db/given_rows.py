"""Rows from Python as a table that a statement can read.

They travel as JSON, or as an array for each column. That is several times faster than `bulk_create`, and
meets no limit on the number of parameters.
"""

from collections.abc import Sequence
from datetime import UTC, timedelta
from functools import cache
from typing import Any, NamedTuple

import orjson
from django.db import connection
from django.db.models import DateTimeField, JSONField

Rows = Sequence[Sequence[Any]]


def given(fields: tuple[Any, ...], rows: Rows) -> tuple[str, list[str | None]]:
    """The table `given`, whose columns are named as the fields' are, and its parameters."""
    if connection.vendor == "sqlite":
        return _sqlite_table(fields), [_sqlite_json(fields, rows)]
    columns = zip(*rows, strict=True) if rows else [()] * len(fields)
    sent = list(map(_column, fields, columns))
    named = ", ".join(f'{one.sql} AS "{field.column}"' for one, field in zip(sent, fields, strict=True))
    if len(rows) > 1 and all(one.is_constant for one in sent):
        named += f" FROM generate_series(1, {len(rows)})"
    return f"(SELECT {named}) AS given", [one.parameter for one in sent]


class _Column(NamedTuple):
    sql: str
    parameter: str | None
    is_constant: bool = False


def _column(field: Any, values: Sequence[Any]) -> _Column:
    """In the form that PostgreSQL reads quickest. Most columns have one value in all the rows."""
    kind, array = _type(field), _json(values)
    if isinstance(field, JSONField):
        return _Column("jsonb_array_elements(%s::jsonb)", array)
    if values and values[0] == values[-1]:
        first = _json(values[0])
        if f"{array[1:-1]}," == f"{first}," * len(values):
            text = orjson.loads(first) if first[0] == '"' or first == "null" else first
            return _Column(f"%s::{kind}", text, is_constant=True)
    if (literal := array_literal(array)) is None:
        return _Column(f"json_array_elements_text(%s::json)::{kind}", array)
    # The subquery hides the array's length, for which the planner would read whole tables.
    return _Column(f"unnest((SELECT %s::{kind}[]))", literal)


def array_literal(json_array: str) -> str | None:
    """JSON and PostgreSQL's arrays differ only in their brackets and in what they escape."""
    return None if "\\" in json_array else f"{{{json_array[1:-1]}}}"


@cache
def _type(field: Any) -> str:
    # A cast to varchar(n) would cut a long value silently.
    return str(field.db_type(connection)).partition("(")[0]


@cache
def _sqlite_table(fields: tuple[Any, ...]) -> str:
    named = (f'{_sqlite_item(field, position)} AS "{field.column}"' for position, field in enumerate(fields))
    return f"(SELECT {', '.join(named)} FROM json_each(%s) AS item) AS given"


def _sqlite_item(field: Any, position: int) -> str:
    value = f"json_extract(item.value, '$[{position}]')"
    # SQLite compares times as text, so they are spelled exactly as Django does.
    return f"replace(replace({value}, 'T', ' '), '+00:00', '')" if isinstance(field, DateTimeField) else value


def _sqlite_json(fields: Sequence[Any], rows: Rows) -> str:
    times = [i for i, field in enumerate(fields) if isinstance(field, DateTimeField)]
    if any(row[i] and row[i].tzinfo is not UTC for i in times for row in rows):
        rows = [[v.astimezone(UTC) if v and i in times else v for i, v in enumerate(row)] for row in rows]
    return _json(rows)


def _json(value: Any) -> str:
    return orjson.dumps(value, default=_duration).decode()


def _duration(length: timedelta) -> int | str:
    if connection.vendor == "sqlite":
        return length // timedelta.resolution
    return f"{length.days} days {length.seconds}.{length.microseconds:06} seconds"
