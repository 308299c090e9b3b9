"""Rows from Python as a table that a statement can read.

They travel as JSON, in a few parameters. That is several times faster than `bulk_create`, and meets no
limit on the number of parameters.
"""

from collections.abc import Sequence
from datetime import UTC
from functools import cache
from typing import Any

import orjson
from django.db import connection
from django.db.models import CharField, DateTimeField, JSONField, TextField

Rows = Sequence[Sequence[Any]]
Sql = tuple[str, list[str]]

# From here on, what is saved on each row outweighs planning a longer statement.
MANY = 40
_ITEMS = {"postgresql": "jsonb_array_elements(%s::jsonb) AS item", "sqlite": "json_each(%s) AS item"}


def given(fields: tuple[Any, ...], rows: Rows) -> Sql:
    """The table `given`, whose columns are named as the fields' are, and its parameters."""
    vendor = connection.vendor
    if len(rows) < MANY:
        return _row_by_row(vendor, fields), [_json(fields, rows)]
    values: list[str] = []
    varying: dict[Any, Sequence[Any]] = {}
    parameters = []
    for field, column in zip(fields, zip(*rows, strict=True), strict=True):
        # The first always varies, to give the number of rows. JSON that differs can be equal, as 1 and true.
        if values and not isinstance(field, JSONField) and column.count(column[0]) == len(column):
            value = f"(SELECT {_item(vendor, field, 0)} FROM {_ITEMS[vendor]})"
            parameters.append(_json([field], [column[:1]]))
        elif vendor == "postgresql":
            value, parameter = _whole_column(field, column)
            parameters.append(parameter)
        else:
            value = _item(vendor, field, len(varying))
            varying[field] = column
        values.append(value)
    if varying:
        parameters.append(_json(list(varying), list(zip(*varying.values(), strict=True))))
    return _table(fields, values, f"FROM {_ITEMS[vendor]}" if varying else ""), parameters


def array_of(values: Sequence[Any]) -> str:
    """A PostgreSQL array of anything but text. The driver's list adapter is slow."""
    return f"{{{orjson.dumps(values).decode()[1:-1]}}}"


@cache
def _row_by_row(vendor: str, fields: tuple[Any, ...]) -> str:
    values = [_item(vendor, field, position) for position, field in enumerate(fields)]
    return _table(fields, values, f"FROM {_ITEMS[vendor]}")


def _table(fields: Sequence[Any], values: Sequence[str], source: str) -> str:
    named = (f'{value} AS "{field.column}"' for field, value in zip(fields, values, strict=True))
    return f"(SELECT {', '.join(named)} {source}) AS given"


def _item(vendor: str, field: Any, position: int) -> str:
    if vendor == "postgresql":
        return f"item->{position}" if isinstance(field, JSONField) else f"(item->>{position})::{_type(field)}"
    value = f"json_extract(item.value, '$[{position}]')"
    # SQLite compares times as text, so they are spelled exactly as Django does.
    return f"replace(replace({value}, 'T', ' '), '+00:00', '')" if isinstance(field, DateTimeField) else value


def _whole_column(field: Any, column: Sequence[Any]) -> tuple[str, str]:
    if isinstance(field, JSONField):
        return "jsonb_array_elements(%s::jsonb)", orjson.dumps(column).decode()
    if isinstance(field, CharField | TextField):
        return "json_array_elements_text(%s::json)", orjson.dumps(column).decode()
    # The SELECT hides their number, for which PostgreSQL would read a whole table instead of its index.
    return f"unnest((SELECT %s::{_type(field)}[]))", array_of(column)


def _json(fields: Sequence[Any], rows: Rows) -> str:
    if connection.vendor == "sqlite":
        times = [i for i, field in enumerate(fields) if isinstance(field, DateTimeField)]
        if any(row[i] and row[i].tzinfo is not UTC for i in times for row in rows):
            rows = [[v.astimezone(UTC) if v and i in times else v for i, v in enumerate(row)] for row in rows]
    return orjson.dumps(rows).decode()


def _type(field: Any) -> str:
    # A cast to varchar(n) would cut a long value silently.
    return str(field.db_type(connection)).partition("(")[0]
