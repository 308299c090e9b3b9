"""What depends on an incident's asset, whether or not it has failed yet."""

from math import inf
from typing import NamedTuple

from alerts.facts.catalog.lineage import links_below, walk
from alerts.facts.catalog.models import CHECK_TYPES, Asset, AssetType

MOST_LISTED = 15


class Downstream(NamedTuple):
    nearest: list[Asset]
    left_out: int


def downstream_of(asset: Asset) -> Downstream:
    """A failed check affects its tables, and what depends on them."""
    checked = asset.upstream.filter(type=AssetType.TABLE).values_list("id", flat=True)
    starts = list(checked) if asset.type in CHECK_TYPES else [asset.pk]
    reached = [pk for pk in walk(links_below(starts), starts, inf) if pk != asset.pk]
    nearest = reached[:MOST_LISTED]
    assets = Asset.objects.in_bulk(nearest)
    return Downstream([assets[pk] for pk in nearest if pk in assets], len(reached) - len(nearest))
