"""Choosing by environment. Most installations have only production, and that case costs one index lookup."""

from collections.abc import Collection
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from alerts.common.environments import EVERY, PRODUCTION
from alerts.facts.catalog.models import Asset
from deliveries.db.compiled import compiled


def outside_production(asset_ids: Collection[int]) -> dict[int, str]:
    """The environment of each of these that is not production's."""
    return dict(_outside_production(asset_ids))


@compiled
def _outside_production(asset_ids: Collection[int]) -> QuerySet[Any, Any]:
    return Asset.objects.outside_production().filter(id__among=asset_ids).values_list("id", "environment")


def other_environments() -> list[str]:
    return sorted(Asset.objects.outside_production().values_list("environment", flat=True).distinct())


def in_environment(environment: str, link: str = "asset") -> Q:
    """For rows that belong to an asset. Nearly all are production's, so those keep their own index."""
    if environment == EVERY:
        return Q()
    if environment != PRODUCTION:
        return Q((f"{link}__in", Asset.objects.filter(environment=environment).values("id")))
    others = Asset.objects.outside_production()
    return ~Q(Exists(others.filter(pk=OuterRef(link)))) if others.exists() else Q()
