"""A database in memory, with the configuration and no history, to which a dry run writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.models import Field, JSONField, Model, TextField
from django.db.models.functions import Cast

from alerts.accounts.audit.coverage import AUDITED

# What saving or routing reads besides the audited models and their many-to-many tables.
_ALSO_COPIED = (
    "accounts.FormerAddress",
    "contenttypes.ContentType",
    "deliveries.ChannelHealth",
    "deliveries.Installation",
    "django_celery_beat.PeriodicTasks",
    "rotations.RotationVersion",
    "system.Turn",
    "workflows.Subscription",
)
# SQLite takes values of these types as they are.
_PLAIN = ("AutoField", "BigAutoField", "BooleanField", "CharField", "ForeignKey", "JSONField", "TextField")

Tables = dict[type[Model], list[tuple[Any, ...]]]


def read_configuration() -> Tables:
    models = [apps.get_model(label) for label in (*AUDITED, *_ALSO_COPIED)]
    links: list[Any] = [field.remote_field.through for m in models for field in m._meta.many_to_many]
    return {
        model: list(model._base_manager.order_by().values_list(*map(_column, model._meta.concrete_fields)))
        for model in (*models, *links)
    }


def _column(field: "Field[Any, Any]") -> Any:
    return Cast(field.attname, TextField()) if isinstance(field, JSONField) else field.attname


@contextmanager
def private_copy(tables: Tables) -> Iterator[None]:
    """This thread's queries go to the copy. It never commits, so nothing that waits for a commit runs."""
    schema = _schema()
    with _in_memory() as copy:
        copy.connection.executescript(schema)
        with transaction.atomic():
            for model, rows in tables.items():
                _fill(copy, model, rows)
            yield
            transaction.set_rollback(True)


def _fill(copy: DatabaseWrapper, model: type[Model], rows: list[Any]) -> None:
    fields = model._meta.concrete_fields
    if adapted := [(i, f) for i, f in enumerate(fields) if f.get_internal_type() not in _PLAIN]:
        rows = list(map(list, rows))
        for position, field in adapted:
            prepared = cache(lambda value, field=field: field.get_db_prep_save(value, copy))
            for row in rows:
                row[position] = prepared(row[position])
    columns, places = ", ".join(f'"{f.column}"' for f in fields), ", ".join("?" * len(fields))
    copy.connection.executemany(f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({places})", rows)


@cache
def _schema() -> str:
    with _in_memory() as empty, empty.schema_editor(collect_sql=True) as editor:
        for model in apps.get_models():
            if not model._meta.proxy:
                editor.create_model(model)
    return "\n".join(editor.collected_sql)


@contextmanager
def _in_memory() -> Iterator[DatabaseWrapper]:
    real = connections[DEFAULT_DB_ALIAS]
    settings = real.settings_dict | {"NAME": ":memory:", "OPTIONS": {"timeout": 0}}
    connections[DEFAULT_DB_ALIAS] = copy = DatabaseWrapper(settings)
    try:
        copy.ensure_connection()
        copy.disable_constraint_checking()  # rows may refer to history
        yield copy
    finally:
        connections[DEFAULT_DB_ALIAS] = real
        if copy.connection:
            copy.connection.close()  # Django's own `close` spares a database in memory
