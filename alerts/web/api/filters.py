from collections.abc import Callable
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import OuterRef, Q, QuerySet, Subquery

from alerts.common.environments import EVERY, PRODUCTION, EnvironmentFilter
from alerts.common.fields import OptionalName
from alerts.facts.catalog.environments import in_environment
from alerts.facts.catalog.models import Asset
from alerts.web.api.paging import Paging, from_cursor, page_of

FEW_ASSETS = 100
RECENT_PAGES = 20
_MOST_RECENT = 20_000  # rows


class AssetLink(NamedTuple):
    """How a table's rows belong to assets."""

    among: Callable[[list[int]], Q]
    # A query within the row's own that finds something if it belongs to one of those assets.
    probe: Callable[[QuerySet[Asset]], QuerySet[Any]]


OWN_ASSET = AssetLink(lambda ids: Q(asset__among=ids), lambda assets: assets.filter(id=OuterRef("asset_id")))


class ByWorkflow(Paging):
    workflow: OptionalName = ""
    source: OptionalName = ""
    environment: EnvironmentFilter = None

    def chosen_environment(self) -> str:
        return self.environment or (EVERY if self.spans_environments() else PRODUCTION)

    def spans_environments(self) -> bool:
        """Whether it does so by default, as one that names an incident must."""
        return False

    def own_environment(self) -> Q:
        """For rows with an `asset`."""
        return in_environment(self.chosen_environment())

    def assets(self) -> QuerySet[Asset] | None:
        """None if the query names no workflow and no environment."""
        named = {field: value for field, value in (("name", self.workflow), ("source", self.source)) if value}
        if not named and self.environment in (None, EVERY):
            return None
        return Asset.objects.of_environment(self.chosen_environment()).filter(**named)

    def page(
        self, rows: QuerySet[Any], by_time: str | None = None, link: AssetLink = OWN_ASSET
    ) -> tuple[list[Any], str | None]:
        """As `page_of`, for the workflows that the query names."""
        if (assets := self.assets()) is None:
            return page_of(rows.filter(self.own_environment()) if link is OWN_ASSET else rows, self, by_time)
        ids = list(assets.values_list("id", flat=True)[: FEW_ASSETS + 1])
        if len(ids) > FEW_ASSETS:
            # Many assets usually fill a page from the newest rows, which spares a search for each of them.
            recent = self._recent(from_cursor(rows, self, by_time), link.probe(assets))
            if len(recent) > self.limit:
                return page_of(rows.filter(id__among=recent), self, by_time)
            ids = list(assets.values_list("id", flat=True))
        return page_of(rows.filter(link.among(ids)), self, by_time)

    def _recent(self, ordered: QuerySet[Any], probe: QuerySet[Any]) -> list[int]:
        """As a column, the probe runs after sorting, and only until the page is full."""
        length = min(RECENT_PAGES * self.limit, _MOST_RECENT)
        probed = ordered.values("id", hit=Subquery(probe.values("id")[:1]))[:length]
        sql, params = probed.query.sql_with_params()
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT id FROM ({sql}) recent WHERE hit > 0 LIMIT {self.limit + 1:d}", params)
            return [pk for (pk,) in cursor.fetchall()]
