"""Schema drift: each snapshot is compared with the one before it from the same producer."""

import hashlib
from collections import defaultdict
from collections.abc import Collection

from alerts.common.alert_window import is_history
from alerts.facts.events.columns import Changes, column_changes, completed, summary_of
from alerts.facts.events.models import Event, EventType, Schema
from alerts.incidents.alerts.models import Kind
from alerts.routing.raising import Finding
from channels.message import Severity
from deliveries.db.sql import update_rows, upsert_rows

PROBLEM = "schema"
HISTORY = "It was over 24 hours old when it was reported"
_STATE = ("at", "columns", "drift", "drifted_at")


def drift_key(event_id: int) -> str:
    return f"schema:{event_id}"


def find_drift(event_ids: Collection[int]) -> list[Finding]:
    """Move the known schemas on, and note on each snapshot what it changed. Call it once for an event."""
    snapshots = list(
        Event.objects.filter(id__among=event_ids, type=EventType.SCHEMA)
        .order_by("at", "id")
        .values_list(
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
    )
    if not snapshots:
        return []
    known: defaultdict[int, dict[str, Schema]] = defaultdict(dict)
    for stored in Schema.objects.filter(asset__among={asset_id for _, asset_id, *_ in snapshots}):
        known[stored.asset_id][stored.producer] = stored

    moved, noted, findings = {}, [], []
    for pk, asset_id, name, source, at, data, updated_by, is_bot, reported_at, late_at in snapshots:
        producer = f"{source}\n{data['producer']}".strip()
        schema = known[asset_id].setdefault(producer, Schema(at=at, columns=data["columns"]))
        if at < schema.at:
            continue  # it came late, and says nothing about the present
        if changes := column_changes(schema.columns, data["columns"]):
            noted.append((pk, changes))
            drift = _fingerprint(changes)
            if not _seen_by_another(drift, schema, known[asset_id].values()):
                breaks = changes["deleted"] or changes["updated"]
                findings.append(
                    Finding(
                        key=drift_key(pk),
                        asset_id=asset_id,
                        kind=Kind.SCHEMA_DRIFT,
                        problem=PROBLEM,
                        severity=Severity.WARNING if breaks else Severity.INFO,
                        title=f"{name} was dropped"
                        if data.get("dropped")
                        else f"The schema of {name} changed",
                        summary=summary_of(changes),
                        occurred_at=at,
                        details={
                            **changes,
                            "event_id": pk,
                            "event_type": EventType.SCHEMA,
                            "source": source,
                            "updated_by": updated_by,
                            "is_bot": is_bot,
                        },
                        withheld_for=HISTORY if is_history(at, reported_at, late_at) else "",
                        late_at=late_at,
                    )
                )
            schema.drift, schema.drifted_at = drift, at
        schema.at, schema.columns = at, completed(schema.columns, data["columns"])
        moved[asset_id, producer] = schema

    update_rows(Event, ["id", "changes"], noted)
    rows = [(*key, *(getattr(schema, name) for name in _STATE)) for key, schema in moved.items()]
    upsert_rows(Schema, ["asset", "producer", *_STATE], rows, key_fields=2)
    return findings


def _fingerprint(changes: Changes) -> str:
    names = [sorted(column["name"].lower() for column in columns) for columns in changes.values()]
    return hashlib.sha256(repr(names).encode()).hexdigest()[:32]


def _seen_by_another(drift: str, own: Schema, schemas: Collection[Schema]) -> bool:
    """Whether another producer reported this change since this one last looked."""
    return any(
        other is not own and other.drift == drift and other.drifted_at and other.drifted_at > own.at
        for other in schemas
    )
