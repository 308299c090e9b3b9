"""What templates and the incident format know of an alert beyond its `Item`."""

from collections.abc import Collection

from django.conf import settings

from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.facts.events.models import Event
from channels.masking import mask
from channels.message import AssetInfo, Background, EventInfo, Item


def backgrounds(items: Collection[Item]) -> dict[int, Background]:
    events = _events({item.details["event_id"] for item in items if "event_id" in item.details})
    table_ids = {table_id for _, table_id in events.values() if table_id}
    assets = {a.pk: a for a in Asset.objects.filter(id__among={item.asset.id for item in items} | table_ids)}
    found = {}
    for item in items:
        if asset := assets.get(item.asset.id):
            event, table_id = events.get(item.details.get("event_id", 0), (None, None))
            table = assets.get(table_id or 0, asset)  # a check takes from its table what it lacks
            found[item.id] = Background(
                page_url=_page_url(asset),
                source_url=asset.url,
                display_name=asset.display_name,
                description=mask(asset.description),
                domain=asset.domain or table.domain,
                tags=asset.tags or table.tags,
                owners=asset.owners or table.owners,
                followers=asset.followers or table.followers,
                event=event,
                table=None
                if table is asset
                else AssetInfo(table.pk, table.type, table.source, table.name, table.environment),
            )
    return found


def _events(ids: Collection[int]) -> dict[int, tuple[EventInfo, int | None]]:
    """Without a check's own message, which may quote rows."""
    events = Event.objects.filter(id__among=ids) if ids else Event.objects.none()
    rows = events.values_list(
        "id", "table", "data__metrics", "type", "status", "source", "updated_by", named=True
    )
    return {
        e.id: (EventInfo(e.type, e.status, e.source, e.updated_by, e.data__metrics or {}), e.table)
        for e in rows
    }


def _page_url(asset: Asset) -> str:
    path = f"workflows/{asset.pk}/" if asset.type in WORKFLOW_TYPES else f"assets/{asset.pk}/"
    return f"{settings.BASE_URL}/{path}"
