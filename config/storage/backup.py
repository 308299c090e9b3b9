"""Writing a backup: gzipped JSON lines. A header, then for each table its description and its rows."""

import gzip
import json
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, BinaryIO

from django.db.models import Model
from django.utils import timezone
from django.utils.duration import duration_string

from channels.encryption import seal
from config.storage.keys import stored_sample
from config.storage.schema import DatabaseSchema
from config.storage.sequences import last_id
from deliveries.db.snapshot import snapshot

FORMAT = "tocsin-backup-1"
ROWS_AT_ONCE = 200
# A session's key signs someone in, and a pulse would claim that a process is running.
_LEFT_OUT = ("sessions.Session", "system.Pulse")


def write_backup(file: BinaryIO) -> int:
    """Returns the number of rows."""
    rows = 0
    with snapshot(), gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as packed:
        for line in _lines():
            packed.write(f"{_encode(line)}\n".encode())
            rows += isinstance(line, tuple)
    return rows


def _lines() -> Iterator[Any]:
    schema = DatabaseSchema()
    sample = stored_sample() or seal("")
    yield {"format": FORMAT, "at": timezone.now(), "migrations": schema.applied, "sealed_sample": sample}
    for model in schema.models():
        if model._meta.label not in _LEFT_OUT:
            yield from _table(model)
    yield {"end": True}


def _table(model: type[Model]) -> Iterator[Any]:
    names = [field.attname for field in model._meta.concrete_fields]
    yield {"table": model._meta.db_table, "fields": names, "last_id": last_id(model)}
    yield from model._base_manager.order_by().values_list(*names).iterator(ROWS_AT_ONCE)


def _as_text(value: object) -> str:
    """In a spelling that the field's `to_python` reads back exactly."""
    return duration_string(value) if isinstance(value, timedelta) else str(value)


_encode = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
