"""Schema drift: each snapshot is compared with the one before it from the same producer."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from alerts.common.alert_window import is_history
from alerts.facts.events.columns import Changes, column_changes, completed, summary_of
from alerts.facts.events.models import Event, EventType, Schema
from alerts.incidents.alerts.models import Kind
from alerts.routing.raising import Finding
from channels.message import Severity
from deliveries.db.sql import update_rows, upsert_rows

PROBLEM = "schema"
HISTORY = "It was over 24 hours old when it was reported"
_READ = (
    "id",
    "asset",
    "asset__name",
    "source",
    "at",
    "data",
    "updated_by",
    "is_bot",
    "reported_at",
    "late_at",
)
_STATE = ("at", "columns", "drift", "drifted_at")


def drift_key(event_id: int) -> str:
    return f"schema:{event_id}"


def find_drift(event_ids: Collection[int]) -> list[Finding]:
    """Move the known schemas on, and note on each snapshot what it changed. Call it once for an event."""
    events = Event.objects.filter(id__among=event_ids, type=EventType.SCHEMA).order_by("at", "id")
    snapshots = list(events.values_list(*_READ, named=True))
    if not snapshots:
        return []
    known: defaultdict[int, dict[str, Schema]] = defaultdict(dict)
    for stored in Schema.objects.filter(asset__among={event.asset for event in snapshots}):
        known[stored.asset_id][stored.producer] = stored

    moved, noted, findings = {}, [], []
    for event in snapshots:
        producer, columns = f"{event.source}\n{event.data['producer']}".strip(), event.data["columns"]
        schema = known[event.asset].setdefault(producer, Schema(at=event.at, columns=columns))
        if event.at < schema.at:
            continue  # it came late, and says nothing about the present
        if changes := column_changes(schema.columns, columns):
            noted.append((event.id, changes))
            drift = _fingerprint(changes)
            if not _seen_by_another(drift, schema, known[event.asset].values()):
                findings.append(_finding(event, changes))
            schema.drift, schema.drifted_at = drift, event.at
        schema.at, schema.columns = event.at, completed(schema.columns, columns)
        moved[event.asset, producer] = schema

    update_rows(Event, ["id", "changes"], noted)
    rows = [(*key, *(getattr(schema, name) for name in _STATE)) for key, schema in moved.items()]
    upsert_rows(Schema, ["asset", "producer", *_STATE], rows, key_fields=2)
    return findings


def _finding(event: Any, changes: Changes) -> Finding:
    name = event.asset__name
    is_polled = event.is_bot and event.source != "default"
    origin = {"source": event.source, "updated_by": event.updated_by, "is_bot": event.is_bot}
    return Finding(
        key=drift_key(event.id),
        asset_id=event.asset,
        kind=Kind.SCHEMA_DRIFT,
        problem=PROBLEM,
        severity=Severity.WARNING if changes["deleted"] or changes["updated"] else Severity.INFO,
        title=f"{name} was dropped" if event.data.get("dropped") else f"The schema of {name} changed",
        summary=summary_of(changes) + (f" Seen by the source {event.source}." if is_polled else ""),
        occurred_at=event.at,
        details={**changes, "event_id": event.id, "event_type": EventType.SCHEMA, **origin},
        withheld_for=HISTORY if is_history(event.at, event.reported_at, event.late_at) else "",
        late_at=event.late_at,
    )


def _fingerprint(changes: Changes) -> str:
    names = [sorted(column["name"].lower() for column in columns) for columns in changes.values()]
    return hashlib.sha256(repr(names).encode()).hexdigest()[:32]


def _seen_by_another(drift: str, own: Schema, schemas: Collection[Schema]) -> bool:
    """Whether another producer reported this change since this one last looked."""
    return any(
        other is not own and other.drift == drift and other.drifted_at and other.drifted_at > own.at
        for other in schemas
    )
