"""Queries that are built once. Django takes longer over one with subqueries than the database does."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, wraps
from inspect import signature
from typing import Any, ParamSpec

from django.db import connection
from django.db.models import QuerySet

from deliveries.db.sql import Argument, as_array

P = ParamSpec("P")


def compiled(build: Callable[P, QuerySet[Any, Any]]) -> Callable[P, list[Any]]:
    """For a function that returns a `values_list`. Calling it then returns the rows, as plain tuples.

    It runs once, with stand-ins for its arguments, so it may only pass them to filters, and must read
    nothing else that changes. An argument is a time, a number, a text, or the integers for an `among`.
    """
    parameters = signature(build)

    @cache
    def statement(_vendor: str) -> tuple[Any, str, Any, Any]:
        stand_ins: Any = {name: Argument(name) for name in parameters.parameters}
        compiler = build(**stand_ins).query.get_compiler(connection.alias)  # type: ignore[call-arg]
        sql, params = compiler.as_sql()
        return compiler, sql, params, compiler.get_converters([column for column, *_ in compiler.select])

    @wraps(build)
    def run(*args: P.args, **kwargs: P.kwargs) -> list[Any]:
        compiler, sql, params, converters = statement(connection.vendor)
        given = {name: _adapted(value) for name, value in parameters.bind(*args, **kwargs).arguments.items()}
        with connection.cursor() as cursor:
            cursor.execute(sql, [given[one.name] if isinstance(one, Argument) else one for one in params])
            rows = cursor.fetchall()
        return list(map(tuple, compiler.apply_converters(rows, converters)) if converters else rows)

    return run


def _adapted(value: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value if isinstance(value, int | str) else as_array([one for one in value if one is not None])
