"""Which followed assets a problem affects: its own asset, a failed check's tables, and all downstream."""

from collections import defaultdict
from collections.abc import Collection
from math import inf
from typing import Any, NamedTuple

from django.db.models import QuerySet

from alerts.facts.catalog.lineage import links_above, links_below, names_below
from alerts.facts.catalog.models import CHECK_TYPES, Asset, AssetType
from alerts.facts.catalog.subjects import with_checks
from alerts.routing.following.models import Follow
from deliveries.db.compiled import compiled


class Followed(NamedTuple):
    id: int
    name: str


@compiled
def _follows() -> QuerySet[Any, Any]:
    follows = Follow.objects.filter(user__is_active=True, asset__retired_at=None).order_by("asset__name")
    return follows.values_list("user__email", "asset", "asset__name", "asset__display_name")


class Follows:
    """Those of active users, on assets that are not retired. With none, this is the only query."""

    def __init__(self) -> None:
        self._by_asset = defaultdict[int, list[tuple[str, Followed]]](list)
        for address, pk, name, shown in _follows():
            self._by_asset[pk].append((address, Followed(pk, shown or name)))

    def __bool__(self) -> bool:
        return bool(self._by_asset)

    def affected_by(self, asset_ids: Collection[int]) -> dict[int, dict[str, list[Followed]]]:
        """For each of these assets that affects any: by address, what that person follows, nearest first."""
        if not (self and asset_ids):
            return {}
        starts = {pk: [pk] for pk in asset_ids}
        checked = Asset.upstream.through.objects.filter(
            from_asset__among=starts, from_asset__type__in=CHECK_TYPES, to_asset__type=AssetType.TABLE
        )
        for check_id, table_id in checked.values_list("from_asset", "to_asset"):
            starts[check_id].append(table_id)
        every = {pk for some in starts.values() for pk in some}
        below = names_below(links_below(every), every, {pk: [str(pk)] for pk in self._by_asset}, inf)
        found: dict[int, dict[str, list[Followed]]] = {}
        for asset_id, some in starts.items():
            nearest = sorted(way for start in some for way in below[start].values())
            for pk in dict.fromkeys(pk for _, pk in nearest):
                for address, followed in self._by_asset[pk]:
                    found.setdefault(asset_id, {}).setdefault(address, []).append(followed)
        return found


def bearing_on(asset_ids: Collection[int]) -> list[int]:
    """The other way: every asset whose problem would affect one of these."""
    return with_checks(list(set(asset_ids).union(*links_above(asset_ids).values()))) if asset_ids else []
