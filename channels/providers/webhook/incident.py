"""The `incident` format, for receivers written for Decube. docs/webhook-incident.schema.json describes it."""

from typing import Any
from zlib import crc32

from channels import wording
from channels.message import AssetInfo, Background, Item, Message
from channels.providers.webhook.payload import incident_fields, run_fields, summary_of
from channels.text import clean

# By the alert's kind: the type of incident, and the dimension of data quality that it bears on.
TYPES: dict[str, tuple[str, str | None]] = {
    "run_failed": ("job_failure", "timeliness"),
    "run_status": ("job_status", "timeliness"),
    "run_missed": ("freshness_staleness", "timeliness"),
    "run_overlong": ("job_duration", "timeliness"),
    "run_too_short": ("job_duration", "completeness"),
    "build_failed": ("build_failure", "timeliness"),
    "build_skipped": ("build_skipped", "timeliness"),
    "table_stale": ("table_freshness", "timeliness"),
    "table_volume": ("table_volume", "completeness"),
    "table_metric": ("metric_anomaly", "validity"),
    "schema_drift": ("schema_drift", "consistency"),
    "test_failed": ("field_health", "validity"),
    "test_status": ("field_health", "validity"),
    "suite_failed": ("test_suite", "validity"),
    "suite_status": ("test_suite", "validity"),
    "contract_failed": ("data_contract", "validity"),
    "contract_status": ("data_contract", "validity"),
    "metrics_updated": ("table_metrics", "completeness"),
    "asset_changed": ("metadata_change", None),
    "channel_failing": ("service", None),
    "source_unreachable": ("service", None),
    "token_expiry": ("service", None),
    "service_alert": ("service", None),
    "REPLICATION_LATENCY_THRESHOLD_EXCEEDED": ("latency", "timeliness"),
    "LATENCY_ANOMALY_DETECTED": ("latency", "timeliness"),
    "DATA_FLOW_STALL_DETECTED": ("freshness_staleness", "timeliness"),
    "THROUGHPUT_ANOMALY_DETECTED": ("volume", "completeness"),
    "ROW_COUNT_DRIFT_DETECTED": ("reconciliation", "consistency"),
}
_BOOKKEEPING = {"event_id", "event_type", "is_bot"}
_NAMED_BY_PATH = ("table", "container")


def incident(message: Message) -> dict[str, Any]:
    item = message.items[0]
    background = item.background or Background()
    kind, dimension = TYPES.get(item.kind, (item.kind.lower(), None))
    rule = message.rules.get(item.id)
    return {
        "organization_id": message.installation_id,
        # A test's incident is about its table, and the test is what else is involved.
        "asset": _placed(background.table or item.asset, item.source),
        "attribution_assets": [_placed(item.asset, item.source)] if background.table else None,
        "monitor": {
            "id": rule.id if rule else _number(f"monitor {item.asset.id} {item.kind}"),
            "name": rule.name if rule else f"{wording.label(item.kind)}: {item.asset.name}",
            "type": kind,
            "description": rule.description if rule else background.description,
            "dimension": dimension,
        },
        "incident": {
            "id": item.id,
            # Without an incident it is a case of its own, under a number that no incident has.
            "case_id": item.incident.id if item.incident else -item.id,
            "scheduled_at": item.occurred_at,
            "type": kind,
            "evidence": _evidence(item, background),
            "kind": item.kind,
            "level": item.severity,
            "state": item.state,
            "title": clean(message.subject if message.own_subject else item.title),
            "summary": summary_of(item),
            "body": clean(message.body) or None,
            "url": item.url,
            **incident_fields(item, message),
            "caused_by": item.caused_by,
            "notes": list(item.notes),
            "test": message.is_test,
        },
    }


def _evidence(item: Item, background: Background) -> dict[str, Any]:
    measured = {name: value for name, value in item.details.items() if name not in _BOOKKEEPING}
    if background.event and background.event.metrics:
        measured["metrics"] = dict(background.event.metrics)
    return ((run_fields(item.run) if item.run else {}) | measured) or {"message": clean(item.summary)}


def _placed(asset: AssetInfo, source: str) -> dict[str, Any]:
    """`warehouse.shop.orders` is `orders`, in the collections `warehouse` and `shop`."""
    *collections, name = asset.name.split(".") if asset.type in _NAMED_BY_PATH else [asset.name]
    path = [source, *collections]
    return {
        "asset": {
            "id": asset.id,
            "type": "dataset" if asset.type == "table" else asset.type,
            "name": name,
            "full_name": asset.name,
        },
        "parents": [
            {
                "id": _number("\n".join(path[: depth + 1])),
                "type": "collection" if depth else "source",
                "name": step,
            }
            for depth, step in enumerate(path)
        ],
    }


def _number(name: str) -> int:
    """A lasting id for what has no row of its own."""
    return crc32(name.encode()) >> 1
