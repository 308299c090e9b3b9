"""Rows from Python as a table that a statement can read.

They travel as JSON, in one parameter. That is several times faster than `bulk_create`, and meets no
limit on the number of parameters.
"""

from collections.abc import Sequence
from datetime import UTC, timedelta
from functools import cache, partial
from typing import Any

import orjson
from django.db import connection
from django.db.models import DateTimeField, JSONField

Rows = Sequence[Sequence[Any]]
_ITEMS = {"postgresql": "jsonb_array_elements(%s::jsonb) AS item", "sqlite": "json_each(%s) AS item"}


def given(fields: tuple[Any, ...], rows: Rows) -> tuple[str, list[str]]:
    """The table `given`, whose columns are named as the fields' are, and its parameters."""
    return _table(connection.vendor, fields), [_json(fields, rows)]


@cache
def _table(vendor: str, fields: tuple[Any, ...]) -> str:
    named = (f'{_item(vendor, field, position)} AS "{field.column}"' for position, field in enumerate(fields))
    return f"(SELECT {', '.join(named)} FROM {_ITEMS[vendor]}) AS given"


def _item(vendor: str, field: Any, position: int) -> str:
    if vendor == "postgresql":
        return f"item->{position}" if isinstance(field, JSONField) else f"(item->>{position})::{_type(field)}"
    value = f"json_extract(item.value, '$[{position}]')"
    # SQLite compares times as text, so they are spelled exactly as Django does.
    return f"replace(replace({value}, 'T', ' '), '+00:00', '')" if isinstance(field, DateTimeField) else value


def _json(fields: Sequence[Any], rows: Rows) -> str:
    if connection.vendor == "sqlite":
        times = [i for i, field in enumerate(fields) if isinstance(field, DateTimeField)]
        if any(row[i] and row[i].tzinfo is not UTC for i in times for row in rows):
            rows = [[v.astimezone(UTC) if v and i in times else v for i, v in enumerate(row)] for row in rows]
    return orjson.dumps(rows, default=partial(_duration, connection.vendor)).decode()


def _duration(vendor: str, length: timedelta) -> int | str:
    if vendor == "sqlite":
        return length // timedelta.resolution
    return f"{length.days} days {length.seconds}.{length.microseconds:06} seconds"


def _type(field: Any) -> str:
    # A cast to varchar(n) would cut a long value silently.
    return str(field.db_type(connection)).partition("(")[0]
