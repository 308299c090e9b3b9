"""The `batch` format. Receivers depend on it: fields may be added, but none renamed or removed."""

from typing import Any

from channels.message import Item, Message, RunInfo
from channels.text import clean, headline
from channels.wording import in_reading_order


def batch(message: Message) -> dict[str, Any]:
    return {
        "type": f"alerts.{message.topic}",
        "timestamp": message.created_at,
        "data": {
            "subject": clean(message.subject),
            "body": clean(message.body) or None,
            "total": message.total,
            "part": message.part,
            "parts": message.parts,
            "url": message.url,
            "test": message.is_test,
            "alerts": [_alert(item, message) for item in in_reading_order(message.items)],
        },
    }


def _alert(item: Item, message: Message) -> dict[str, Any]:
    asset = item.asset
    return {
        "id": item.id,
        "kind": item.kind,
        "severity": item.severity,
        "state": item.state,
        "title": clean(item.title),
        "summary": summary_of(item),
        "url": item.url,
        "raised_at": item.raised_at,
        "occurred_at": item.occurred_at,
        "case_id": item.case_id,
        **incident_fields(item, message),
        "caused_by": item.caused_by,
        "notes": list(item.notes),
        "details": dict(item.details),
        "asset": {
            "id": asset.id,
            "type": asset.type,
            "source": asset.source,
            "name": asset.name,
            "environment": asset.environment,
        },
        "run": run_fields(item.run) if item.run else None,
    }


def incident_fields(item: Item, message: Message) -> dict[str, Any]:
    incident = item.incident
    return {
        "incident_id": incident and incident.id,
        "incident_state": incident and incident.state,
        "incident_url": incident and incident.url,
        "resolved_by": item.resolved_by or None,
        "rules": message.rule_names.get(item.id, []),
    }


def summary_of(item: Item) -> str:
    return clean(item.headline or headline(item.summary) if item.run else item.summary)


def run_fields(run: RunInfo) -> dict[str, Any]:
    return {
        "run_id": run.run_id,
        "attempt": run.attempt,
        "status": run.status,
        "metadata_id": run.metadata_id,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "error": clean(run.error),
        "url": run.url,
        "partition": run.partition,
    }
