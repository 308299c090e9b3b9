"""Finding a column's rare values by an index that leaves out its usual one, and so costs a storm nothing."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Index, Q


def rare_index(name: str, fields: list[str], usual: Any) -> Index:
    """Of the rows whose first field is not the usual value."""
    return Index(fields=fields, condition=~Q((fields[0], usual)), name=name)


def equal(field: str, value: Any, usual: Any) -> Q:
    """SQLite uses that index only for a query that repeats its condition."""
    return Q((field, value)) if value == usual else Q((field, value)) & ~Q((field, usual))


def among(field: str, values: Iterable[Any], usual: Any) -> Q:
    """Any of them, or anything if there are none."""
    return Q(*(equal(field, value, usual) for value in values), _connector=Q.OR)
