"""What depends on an incident's asset, whether or not it has failed yet."""

from math import inf
from typing import NamedTuple

from alerts.facts.catalog.lineage import links_below, walk
from alerts.facts.catalog.models import CHECK_TYPES, Asset, AssetType

MOST_LISTED = 15


class Downstream(NamedTuple):
    nearest: list[Asset]
    left_out: int
    exposures: list[Asset]  # however far they are, since people look at them
    exposures_left_out: int


def downstream_of(asset: Asset) -> Downstream:
    """A failed check affects its tables, and what depends on them."""
    checked = asset.upstream.filter(type=AssetType.TABLE).values_list("id", flat=True)
    starts = list(checked) if asset.type in CHECK_TYPES else [asset.pk]
    reached = [pk for pk in walk(links_below(starts), starts, inf) if pk != asset.pk]
    exposed = set(
        Asset.objects.filter(id__among=reached, type=AssetType.EXPOSURE).values_list("id", flat=True)
    )
    exposures, others = [pk for pk in reached if pk in exposed], [pk for pk in reached if pk not in exposed]
    assets = Asset.objects.in_bulk(exposures[:MOST_LISTED] + others[:MOST_LISTED])

    def listed(ids: list[int]) -> tuple[list[Asset], int]:
        return [assets[pk] for pk in ids[:MOST_LISTED] if pk in assets], len(ids[MOST_LISTED:])

    return Downstream(*listed(others), *listed(exposures))
