"""Reading a backup into an empty database of either kind: build its schema, load it, migrate forward."""

import gzip
import json
import sys
import zlib
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.models import Field, JSONField, Model

from config.storage.backup import FORMAT, ROWS_AT_ONCE
from config.storage.keys import opens, reseal, wrong_key
from config.storage.schema import SSO_LABELS, DatabaseSchema
from config.storage.sequences import continue_after


def restore(path: str, *, lost_key: bool = False) -> int:
    """Returns the number of rows. If they cannot all be loaded, the database stays empty."""
    lines = _read(path)
    header = next(lines, None)
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise CommandError(f"{path} is not a backup that this release of Tocsin can read.")
    if connection.introspection.table_names():
        raise CommandError(
            f"The database {connection.settings_dict['NAME']} is not empty, and nothing was changed. Restore "
            "into a new database (DATABASE_URL) or data folder (TOCSIN_HOME), before anything runs there."
        )
    steps = [(app, name) for app, name in header["migrations"]]
    schema = DatabaseSchema()
    schema.refuse_newer(steps, "The backup")
    if any(app in SSO_LABELS for app, _ in steps) and not apps.is_installed("allauth"):
        raise CommandError("The backup holds single sign-on accounts. Set TOCSIN_OIDC_ISSUER as it was.")
    if not lost_key and not opens(header["sealed_sample"]):
        raise wrong_key("this backup", "tocsin restore --lost-key FILE")

    # SQLite changes a schema inside a transaction only if its constraints were switched off before.
    with connection.constraint_checks_disabled(), transaction.atomic():
        models = {model._meta.db_table: model for model in schema.build(steps)}
        # A migration that adds a foreign key leaves it immediate on PostgreSQL. This defers all again.
        connection.check_constraints(table_names=[])
        rows = _load(models, lines)
        connection.check_constraints()
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    if lost_key:
        reseal()
    return rows


def _read(path: str) -> Iterator[Any]:
    try:
        with gzip.open(sys.stdin.buffer if path == "-" else path) as file:
            yield from map(json.loads, file)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise CommandError(f"Cannot read the backup {path}: {error}. Nothing was restored.") from error


def _load(models: dict[str, type[Model]], lines: Iterator[Any]) -> int:
    count = 0
    table: dict[str, Any] = {}
    last_ids = {}
    for is_row, group in groupby(lines, key=lambda line: isinstance(line, list)):
        if is_row:
            count += _insert(models[table["table"]], table["fields"], group)
            continue
        for table in group:
            if "table" in table and table["table"] not in models:
                raise CommandError(f"This release has no table {table['table']}. Nothing was restored.")
            if table.get("last_id"):
                last_ids[table["table"]] = table["last_id"]
    if not table.get("end"):
        raise CommandError("The backup is cut short. Nothing was restored.")
    for name, last in last_ids.items():
        continue_after(models[name], last)
    return count


def _insert(model: type[Model], names: list[str], rows: Iterator[list[Any]]) -> int:
    """In plain SQL, since saving would stamp new times and write to the audit trail."""
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in names]
    quote = connection.ops.quote_name
    table, columns = quote(model._meta.db_table), ", ".join(quote(str(field.column)) for field in fields)
    sql = f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    count = 0
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {table}")  # rows that a migration made are in the backup too
        while step := list(islice(rows, ROWS_AT_ONCE)):
            cursor.executemany(sql, [list(map(_stored, fields, row, [cursor.db] * len(row))) for row in step])
            count += len(step)
    return count


def _stored(field: Field, value: Any, database: Any) -> Any:
    if value is None:
        is_json_null = isinstance(field, JSONField) and not field.null
        return field.get_db_prep_value(None, database) if is_json_null else None
    return field.get_db_prep_save(field.to_python(value), database)
