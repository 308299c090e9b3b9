"""Queries that are built once. Django takes several times longer to build one than to run it."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache, wraps
from inspect import Parameter, signature
from typing import Any, ParamSpec

from django.db import connection, models
from django.db.models import QuerySet
from django.db.models.utils import create_namedtuple_class

from deliveries.db.sql import Among, Argument, as_array

P = ParamSpec("P")
_Reader = Callable[[Any], Any]
_iterables: Any = models.query


def compiled(build: Callable[P, QuerySet[Any, Any]]) -> Callable[P, list[Any]]:
    """For a function that returns a queryset of models, or a `values_list`. Calling it returns the list.

    It runs once, with stand-ins for its arguments, so it may only pass them to filters, and must read
    nothing else that changes. An argument is a time, a number, a text, or the values for an `among`.
    A keyword-only argument is given as it is, such as for a slice, and each value has its own statement.
    """
    parameters = signature(build).parameters
    names = [name for name, one in parameters.items() if one.kind is not Parameter.KEYWORD_ONLY]

    @lru_cache(maxsize=16)
    def statement(_vendor: str, **constants: Any) -> _Statement:
        return _Statement(build(*map(Argument, names), **constants))  # type: ignore[arg-type]

    @wraps(build)
    def run(*args: P.args, **kwargs: P.kwargs) -> list[Any]:
        constants: Any = kwargs
        return statement(connection.vendor, **constants).run(dict(zip(names, args, strict=True)))

    return run


class _Statement:
    def __init__(self, queryset: Any) -> None:
        self._compiler = compiler = queryset.query.get_compiler(connection.alias)
        self._sql, self._params = compiler.as_sql()
        self._converters = compiler.get_converters([column for column, *_ in compiler.select])
        self._read = _reader(queryset, compiler)
        self._needed = _needed(queryset.query)

    def run(self, arguments: dict[str, Any]) -> list[Any]:
        if not all(arguments[name] for name in self._needed):
            return []
        given = {name: _adapted(value) for name, value in arguments.items()}
        with connection.cursor() as cursor:
            cursor.execute(self._sql, [given[p.name] if isinstance(p, Argument) else p for p in self._params])
            rows = cursor.fetchall()
        if self._converters:
            rows = self._compiler.apply_converters(rows, self._converters)
        return list(map(self._read, rows))


def _needed(query: Any) -> list[str]:
    """The arguments that every row must be among. If one is empty, there is no need to ask."""
    conditions = query.where.children if query.where.connector == "AND" and not query.combinator else ()
    return [one.rhs.name for one in conditions if isinstance(one, Among) and isinstance(one.rhs, Argument)]


def _reader(queryset: Any, compiler: Any) -> _Reader:
    """What makes of a row what the queryset would."""
    is_plain = not (queryset.query.annotations or queryset._prefetch_related_lookups)
    match queryset._iterable_class:
        case _iterables.ValuesListIterable:
            return tuple
        case _iterables.FlatValuesListIterable:
            return lambda row: row[0]
        case _iterables.NamedValuesListIterable:
            return create_namedtuple_class(*queryset._fields)._make
        case _iterables.ModelIterable if is_plain:
            return _model_reader(queryset.model, compiler)
    raise TypeError("Only a `values_list`, or models without annotations or prefetching, can be compiled")


def _model_reader(model: Any, compiler: Any) -> _Reader:
    alias = connection.alias
    names = [compiler.select[i][0].target.attname for i in compiler.klass_info["select_fields"]]
    related: Iterable[Any] = _iterables.get_related_populators(compiler.klass_info, compiler.select, alias)

    def read(row: Any) -> Any:
        instance = model.from_db(alias, names, row[: len(names)])
        for one in related:
            one.populate(row, instance)
        return instance

    return read


def _adapted(value: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value if isinstance(value, int | str) else as_array([one for one in value if one is not None])
