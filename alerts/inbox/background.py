"""What templates and the incident format know of an alert beyond its `Item`."""

from collections.abc import Collection

from django.conf import settings

from alerts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.events.models import Event, EventType
from channels.message import AssetInfo, Background, EventInfo, Item


def backgrounds(items: Collection[Item]) -> dict[int, Background]:
    events = _events({item.details["event_id"] for item in items if "event_id" in item.details})
    assets = {asset.pk: asset for asset in Asset.objects.filter(id__among={item.asset.id for item in items})}
    found = {}
    for item in items:
        if asset := assets.get(item.asset.id):
            event, table = events.get(item.details.get("event_id", 0), (None, None))
            found[item.id] = Background(
                page_url=_page_url(asset),
                source_url=asset.url,
                display_name=asset.display_name,
                description=asset.description,
                domain=asset.domain,
                tags=asset.tags,
                owners=asset.owners,
                followers=asset.followers,
                event=event,
                table=table if table and table.id != asset.pk else None,
            )
    return found


def _events(ids: Collection[int]) -> dict[int, tuple[EventInfo, AssetInfo | None]]:
    if not ids:
        return {}
    events = Event.objects.filter(id__among=ids)
    # A snapshot may list thousands of columns, and its alert holds those that changed.
    data = dict(events.exclude(type=EventType.SCHEMA).values_list("id", "data"))
    rows = events.values_list("id", "table", "table__name", "type", "status", "source", "updated_by", "url")
    return {
        row[0]: (
            EventInfo(*row[3:], data.get(row[0], {})),
            AssetInfo(row[1], "table", "", row[2]) if row[1] else None,
        )
        for row in rows
    }


def _page_url(asset: Asset) -> str:
    path = f"workflows/{asset.pk}/" if asset.type in WORKFLOW_TYPES else f"alerts/?asset={asset.pk}"
    return f"{settings.BASE_URL}/{path}"
