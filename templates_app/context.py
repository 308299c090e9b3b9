"""What a template sees: plain data, named as in OpenMetadata. docs/templates.md lists it."""

from collections.abc import Iterator, Sequence

from channels.message import AssetInfo, Background, IncidentInfo, Item, Message
from channels.text import headline
from templates_app.changes import change_description, milliseconds, result_fields
from templates_app.references import Data, person, reference, tag


def contexts_of(wanted: Sequence[Data], alerts: Sequence[Data], message: Message) -> Iterator[Data]:
    """The whole context, with each wanted alert in turn as the one that it is about."""
    shared = {
        "emailingEntity": message.installation_name,
        "alerts": alerts,
        "total": message.total,
        "alertsUrl": message.url,
    }
    for alert in wanted:
        yield (
            {name: alert[name] for name in ("entity", "event", "incident", "publisherName")}
            | {"alert": alert}
            | shared
        )


def alert_context(item: Item, message: Message) -> Data:
    background = item.background or Background()
    results = result_fields(item, background.event)
    entity = _entity(item, background) | results
    rule, run = message.rules.get(item.id), item.run
    return {
        "id": item.id,
        "title": item.title,
        "summary": headline(item.summary) if run else item.summary,
        "severity": item.severity,
        "kind": item.kind,
        "state": item.state,
        "recovered": item.recovered,
        "url": item.url,
        "notes": list(item.notes),
        "details": dict(item.details),
        "run": run
        and {
            "id": run.run_id,
            "attempt": run.attempt,
            "partition": run.partition,
            "status": run.status,
            "metadataId": run.metadata_id,
            "startedAt": milliseconds(run.started_at),
            "endedAt": milliseconds(run.ended_at),
            "error": run.error,
            "url": run.url,
        },
        "incident": item.incident and _incident(item.incident),
        "publisherName": rule.name if rule else message.installation_name,
        "entity": entity,
        "event": {
            "id": item.id,
            "eventType": "entityUpdated",
            "entityType": entity["type"],
            "entityId": entity["id"],
            "entityFullyQualifiedName": entity["fullyQualifiedName"],
            "userName": entity["updatedBy"],
            "timestamp": entity["updatedAt"],
            "entity": entity,
            "changeDescription": change_description(item, results),
        },
    }


def _incident(incident: IncidentInfo) -> Data:
    return {
        "id": incident.id,
        "url": incident.url,
        "state": incident.state,
        "severity": incident.severity,
        "openedAt": milliseconds(incident.opened_at),
        "alertCount": incident.alert_count,
        "acknowledgedBy": incident.acknowledged_by,
        "assignee": incident.assignee,
        "note": incident.note,
        "resolvedBy": incident.resolved_by,
        "recovered": incident.recovered,
        "flapping": incident.flapping,
    }


def _entity(item: Item, background: Background) -> Data:
    asset, event, table = item.asset, background.event, background.table
    domains = [reference("domain", background.domain)] if background.domain else []
    return {
        "id": asset.id,
        "type": _camel_case(asset.type),
        "name": asset.name,
        "environment": asset.environment,
        "displayName": background.display_name or _short_name(asset),
        "fullyQualifiedName": asset.name
        if asset.source in ("", "default")
        else f"{asset.source}.{asset.name}",
        "description": background.description,
        "href": background.page_url or item.url,
        "sourceUrl": background.source_url,
        "service": reference("service", item.source),
        "updatedBy": (event and event.updated_by) or item.source,
        "updatedAt": milliseconds(item.occurred_at),
        "owners": [person(name) for name in background.owners],
        "followers": [person(name) for name in background.followers],
        "domain": domains[0] if domains else None,
        "domains": domains,
        "tags": [tag(name) for name in background.tags],
        "table": table and reference("table", table.name) | {"displayName": _short_name(table)},
    }


def _short_name(asset: AssetInfo) -> str:
    """`warehouse.shop.orders` is `orders`, as in OpenMetadata."""
    return (asset.type == "table" and asset.name.rpartition(".")[2]) or asset.name


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))
