"""Finding rows of the execution log."""

from collections.abc import Collection

from django.db.models import Exists, F, OuterRef, Q

from deliveries.models import LogLink

FEW_LINKS = 1_000


def about_assets(asset_ids: Collection[int]) -> Q:
    """A few rows are fetched by their ids. Of many, walking back in time fills a page sooner."""
    links = LogLink.objects.filter(asset_id__among=asset_ids)
    few = list(links.values_list("entry", flat=True)[: FEW_LINKS + 1]) if asset_ids else []
    if len(few) <= FEW_LINKS:
        return Q(id__among=few)
    # The sum keeps the database from the assets' index, in which it would look up every asset for each row.
    own = LogLink.objects.alias(asset=F("asset_id") + 0).filter(entry=OuterRef("pk"), asset__among=asset_ids)
    return Q(Exists(own))
