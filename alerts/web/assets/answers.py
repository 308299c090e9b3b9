"""Assets as the API shows and filters them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from pydantic import BaseModel, Field

from alerts.common.absolute_urls import absolute_url
from alerts.common.environments import EVERY, PRODUCTION
from alerts.common.fields import OptionalName
from alerts.facts.catalog.models import Asset, AssetQuerySet, AssetType, page_name
from alerts.facts.catalog.subjects import owned_by, tagged
from alerts.web.api.filters import Environments, Names, Owners, any_of, one_of
from alerts.web.api.paging import Paging
from alerts.web.assets.views.listing import STATES, unresolved_counts


class StoredAsset(BaseModel):
    id: int
    type: AssetType
    source: str
    name: str
    environment: str
    display_name: str
    description: str
    url: str = Field(description="Its link in another tool.")
    severity: str
    runbook: str
    domain: str
    tags: list[str]
    owners: list[str]
    followers: list[str]
    assignees: list[str]
    mentions: list[str]
    channels: list[str]
    retired_at: datetime | None
    upstream: list[int] = Field(description="The ids of the assets that it directly depends on.")
    unresolved_incidents: int
    page: str = Field(description="Its page in Tocsin.")


_COLUMNS = [
    name for name in StoredAsset.model_fields if name not in ("upstream", "unresolved_incidents", "page")
]


class CatalogFilter(Paging):
    q: OptionalName = Field("", description="Words in its names, source, domain, tags or owners.")
    name: Names = []
    source: Names = []
    environment: Environments = []
    domain: Names = []
    owner: Owners = []
    tag: Names = []
    state: list[Literal["alerting", "unowned", "retired"]] = Field(
        [], description="`alerting` is with unresolved incidents. Only `retired` lists retired ones."
    )
    retired: bool = Field(False, description="List the retired ones in place of the others.")

    def assets(self) -> AssetQuerySet:
        found = Asset.objects.search(self.q)
        found = found.filter(one_of(name=self.name, source=self.source, domain=self.domain))
        if EVERY not in self.environment:
            found = found.filter(one_of(environment=self.environment or [PRODUCTION]))
        if self.retired:
            found = found.retired()
        elif not self.state:
            found = found.live()
        for find, words in ((owned_by, self.owner), (tagged, self.tag)):
            if words:
                found = found.filter(id__among=find(*words))
        return found.filter(any_of(STATES[state] for state in self.state))


def stored(assets: QuerySet[Asset]) -> QuerySet[Any]:
    return assets.values_list(*_COLUMNS, named=True)


def presented(rows: Sequence[Any]) -> list[dict[str, Any]]:
    """A `StoredAsset` for each row of `stored`."""
    ids = [row.id for row in rows]
    counts, upstream = unresolved_counts(ids), upstream_of(ids)
    return [
        row._asdict()
        | {
            "upstream": upstream[row.id],
            "unresolved_incidents": counts.get(row.id, 0),
            "page": absolute_url(page_name(row.type), row.id),
        }
        for row in rows
    ]


def upstream_of(ids: Collection[int]) -> dict[int, list[int]]:
    upstream: dict[int, list[int]] = {pk: [] for pk in ids}
    links = Asset.upstream.through.objects.filter(from_asset__among=ids)
    for pk, above in sorted(links.values_list("from_asset", "to_asset")):
        upstream[pk].append(above)
    return upstream
