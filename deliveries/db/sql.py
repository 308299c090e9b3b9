"""Set-based SQL for both databases: one statement, whatever the number of rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import orjson
from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models import (
    AutoField,
    BigAutoField,
    CharField,
    Expression,
    Field,
    ForeignObject,
    Lookup,
    Model,
    QuerySet,
    TextField,
)
from django.db.models.expressions import RawSQL
from django.db.models.lookups import In

from deliveries.db.fair_lock import FairLock
from deliveries.db.given_rows import Rows, array_literal, given

_sqlite_writer = FairLock()  # what runs on commit may write too


@contextmanager
def writing() -> Iterator[None]:
    """A transaction that writes. SQLite makes waiting writers poll, so a process's threads queue here."""
    queue = connection.vendor == "sqlite" and not connection.in_atomic_block
    with _sqlite_writer if queue else nullcontext(), transaction.atomic(savepoint=False):
        yield


def lock_rows(rows: QuerySet[Any]) -> None:
    """As updating them would, until the caller commits."""
    list(rows.select_for_update(no_key=True).order_by("id").values_list("id"))


@BigAutoField.register_lookup
class IdIn(In):
    """An id too large to store matches no row, as with `id=`. SQLite's driver would raise instead."""

    def process_rhs(self, compiler: Any, connection: Any) -> Any:
        if self.rhs_is_direct_value():
            self.rhs = [
                pk for pk in self.rhs if not isinstance(pk, int) or abs(pk) <= BigAutoField.MAX_BIGINT
            ]
        return super().process_rhs(compiler, connection)


class Argument(Expression):
    """Stands for a value that a `compiled` query is given each time it runs."""

    def __init__(self, name: str) -> None:
        super().__init__(Field())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


@Field.register_lookup
@ForeignObject.register_lookup
class Among(Lookup):
    """`id__among=ids` is `id__in=ids` for any number of integers or strings."""

    lookup_name = "among"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        if isinstance(self.rhs, Argument):
            is_text = isinstance(self.lhs.output_field, CharField | TextField)
            return _in_array(column, of_integers=not is_text), [*params, self.rhs]
        condition, values = _among(column, self.rhs)
        return condition, [*params, values]


def select(model: type[Model], names: Sequence[str], where: str, among: Iterable[int | str]) -> list[Any]:
    """Numbers and text from the matching rows, for paths where building a queryset would cost the most."""
    *columns, key = _columns(_fields(model, [*names, where]))
    condition, values = _among(key, among)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(columns)} FROM {model._meta.db_table} WHERE {condition}", [values])
        return list(cursor.fetchall())


def matching(model: type[Model], names: Sequence[str], rows: Rows) -> RawSQL:
    """For `id__in`: the rows whose named fields equal one of the given tuples."""
    fields = _fields(model, names)
    source, parameters = given(fields, rows)
    equal = " AND ".join(f"stored.{column} = given.{column}" for column in _columns(fields))
    # CROSS JOIN tells SQLite to keep this order, and so to look each tuple up by index.
    return RawSQL(
        f"SELECT stored.id FROM {source} CROSS JOIN {model._meta.db_table} stored WHERE {equal}", parameters
    )


def newest_of_each(model: type[Model], asset_ids: Sequence[int], limit: int) -> RawSQL | list[int]:
    """For `id__in`: each asset's newest rows, for one page of assets."""
    # A short walk of the index for each asset. A window function would read their whole history.
    newest = (
        f"SELECT id FROM (SELECT id FROM {model._meta.db_table} "
        f"WHERE asset_id = %s ORDER BY at DESC, id DESC LIMIT {limit:d}) AS newest"
    )
    return RawSQL(" UNION ALL ".join([newest] * len(asset_ids)), asset_ids) if asset_ids else []


def insert_rows(
    model: type[Model],
    names: Sequence[str],
    rows: Rows,
    *,
    shared: dict[str, Any] | None = None,
    on_conflict: str = "DO NOTHING",
    returning: Sequence[str] = (),
) -> list[tuple[Any, ...]]:
    """Insert rows of the named fields. Other fields take their value from `shared`, or their default.

    Where no row can conflict, an empty `on_conflict` saves PostgreSQL a fifth of its time.
    """
    if not rows:
        return []
    start, fields, others = _start_of_insert(model, tuple(names))
    shared = shared or {}
    constants = [f.get_db_prep_save(shared.get(f.name, f.get_default()), connection) for f in others]
    source, parameters = given(fields, rows)
    sql = f"{start} FROM {source}"
    if on_conflict:  # without a WHERE, SQLite would take it for the start of a join condition
        sql += f" WHERE true ON CONFLICT {on_conflict}"
    if returning:
        sql += f" RETURNING {', '.join(_columns(_fields(model, returning)))}"
    with _cursor_for_rows() as cursor:
        cursor.execute(sql, [*constants, *parameters])
        return list(cursor.fetchall()) if returning else []


@cache
def _start_of_insert(model: type[Model], names: tuple[str, ...]) -> tuple[str, tuple[Any, ...], list[Any]]:
    """Also the named fields, and the others, which it takes as parameters."""
    fields = _fields(model, names)
    # Not `_meta.auto_field`, which a proxy model lacks.
    others = [f for f in model._meta.concrete_fields if f not in fields and not isinstance(f, AutoField)]
    columns = ", ".join(_columns([*fields, *others]))
    values = ", ".join(["given.*"] + ["%s"] * len(others))
    return f"INSERT INTO {model._meta.db_table} ({columns}) SELECT {values}", fields, others


def append_rows(model: type[Model], names: Sequence[str], rows: Rows, **shared: Any) -> list[int]:
    """Insert rows that cannot conflict, and return their ids in the same order."""
    # Ids are drawn in the rows' order, though RETURNING promises none.
    ids = insert_rows(model, names, rows, shared=shared, on_conflict="", returning=["id"])
    return sorted(pk for (pk,) in ids)


def upsert_rows(
    model: type[Model],
    names: Sequence[str],
    rows: Rows,
    key_fields: int = 1,
    *,
    shared: Mapping[str, Any] = {},
    if_new: Mapping[str, Any] = {},
) -> None:
    """Insert or overwrite rows by the first named fields, which must be unique together."""
    columns = _columns(_fields(model, [*names, *shared]))
    key, rest = ", ".join(columns[:key_fields]), columns[key_fields:]
    assignments = ", ".join(f"{column} = excluded.{column}" for column in rest)
    insert_rows(
        model, names, rows, shared={**shared, **if_new}, on_conflict=f"({key}) DO UPDATE SET {assignments}"
    )


def update_rows(model: type[Model], names: Sequence[str], rows: Rows) -> None:
    """Update rows, each found by the first named field."""
    if not rows:
        return
    fields = _fields(model, names)
    source, parameters = given(fields, rows)
    key, *rest = _columns(fields)
    table = model._meta.db_table
    with _cursor_for_rows() as cursor:
        cursor.execute(
            f"UPDATE {table} SET {', '.join(f'{column} = given.{column}' for column in rest)} "
            f"FROM {source} WHERE {table}.{key} = given.{key}",
            parameters,
        )


def _cursor_for_rows() -> CursorWrapper:
    """Sends parameters apart from the statement, so that a megabyte is neither quoted nor scanned as SQL.

    Django has a setting for this, but under it no query may have over 65,535 parameters.
    """
    cursor = connection.cursor()
    if connection.vendor == "postgresql":
        from psycopg import Cursor

        cursor.cursor = Cursor(connection.connection)
    return cursor


def _among(column: str, wanted: Iterable[int | str]) -> tuple[str, Any]:
    values = [value for value in wanted if value is not None]
    if len(values) == 1:
        return f"{column} = %s", values[0]
    return _in_array(column, of_integers=bool(values) and isinstance(values[0], int)), as_array(values)


def _in_array(column: str, *, of_integers: bool) -> str:
    if connection.vendor == "sqlite":
        return f"{column} IN (SELECT value FROM json_each(%s))"
    return f"{column} = ANY(%s::bigint[])" if of_integers else f"{column} = ANY(%s)"


def as_array(values: list[Any]) -> Any:
    """The parameter of an `among`. Made here, because the driver's list adapter is slow."""
    array = orjson.dumps(values).decode()
    if connection.vendor == "sqlite":
        return array
    return array_literal(array) or values


def _fields(model: type[Model], names: Sequence[str]) -> tuple[Any, ...]:
    return tuple(map(model._meta.get_field, names))


def _columns(fields: Sequence[Any]) -> list[str]:
    return [f'"{field.column}"' for field in fields]
