"""Finding rows of the execution log."""

from collections.abc import Collection

from django.db.models import Exists, F, OuterRef, Q

from deliveries.models import LogLink
from deliveries.source import alert_source

FEW_LINKS = 1_000
SEARCHED = ["subject", "reason", "recipient", "channel_name", "message_id"]


def mentioning(text: str) -> Q:
    """The text as one phrase, in the row or in the name of an asset that it is about."""
    found = Q(*[(f"{name}__icontains", text) for name in SEARCHED], _connector=Q.OR)
    return found | about_assets(alert_source().assets_named(text))


def about_assets(asset_ids: Collection[int]) -> Q:
    """A few rows are fetched by their ids. Of many, walking back in time fills a page sooner."""
    links = LogLink.objects.filter(asset_id__among=asset_ids)
    few = list(links.values_list("entry", flat=True)[: FEW_LINKS + 1]) if asset_ids else []
    if len(few) <= FEW_LINKS:
        return Q(id__among=few)
    # The sum keeps the database from the assets' index, in which it would look up every asset for each row.
    own = LogLink.objects.alias(asset=F("asset_id") + 0).filter(entry=OuterRef("pk"), asset__among=asset_ids)
    return Q(Exists(own))
