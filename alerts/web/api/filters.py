from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from django.db import connection
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from pydantic import BeforeValidator, Field

from alerts.common.environments import EVERY, PRODUCTION, environment_named
from alerts.common.fields import Id, Name, OptionalName, OptionalTime
from alerts.facts.catalog.environments import in_environment
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import in_domain, owned_by, tagged
from alerts.incidents.alerts.models import State
from alerts.incidents.searching import with_their_checks
from alerts.web.api.paging import Paging, from_cursor, page_of
from channels.message import Severity

FEW_ASSETS = 100
RECENT_PAGES = 20
_MOST_RECENT = 20_000  # rows


class AssetLink(NamedTuple):
    """How a table's rows belong to assets."""

    among: Callable[[list[int]], Q]
    # A query within the row's own that finds something if it belongs to one of those assets.
    probe: Callable[[QuerySet[Asset]], QuerySet[Any]]


OWN_ASSET = AssetLink(lambda ids: Q(asset__among=ids), lambda assets: assets.filter(id=OuterRef("asset_id")))


MOST_VALUES = 200
Names = Annotated[list[Name], Field(max_length=MOST_VALUES)]
Words = Annotated[list[Name], Field(max_length=1_000)]  # in a body, which holds more than an address
Ids = Annotated[list[Id], Field(max_length=MOST_VALUES)]
Owners = Annotated[Names, Field(description="People or teams, by any of their names.")]
Environments = Annotated[
    list[Annotated[str, BeforeValidator(environment_named)]],
    Field(max_length=MOST_VALUES, description="By default `production`. `*` is every one."),
]


def any_of(conditions: Iterable[Q]) -> Q:
    """With none, anything matches."""
    return Q(*conditions, _connector=Q.OR)


def one_of(**wanted: Sequence[Any]) -> Q:
    """Each field has one of its values, if it was given any."""
    # As equalities, which SQLite matches to partial indexes.
    return Q(*(any_of(Q((field, value)) for value in values) for field, values in wanted.items() if values))


def in_environments(environments: Sequence[str]) -> Q:
    """For rows with an `asset`."""
    if EVERY in environments or len(environments) == 1:
        return in_environment(EVERY if EVERY in environments else environments[0])
    return Q(asset__in=Asset.objects.filter(environment__in=environments).values("id"))


class ByWorkflow(Paging):
    workflow: Names = []
    source: Names = []
    environment: Environments = []

    def chosen_environments(self) -> list[str]:
        return self.environment or [EVERY if self.spans_environments() else PRODUCTION]

    def spans_environments(self) -> bool:
        """Whether it does so by default, as one that names an incident must."""
        return False

    def own_environment(self) -> Q:
        return in_environments(self.chosen_environments())

    def assets(self) -> QuerySet[Asset] | None:
        """None if the query names no workflow and no environment."""
        named = one_of(name=self.workflow, source=self.source)
        if not named and (not self.environment or EVERY in self.environment):
            return None
        chosen = self.chosen_environments()
        return Asset.objects.filter(named, one_of(environment=[] if EVERY in chosen else chosen))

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


class ProblemFilter(ByWorkflow):
    """The filters of the Alerts page, which lists both alerts and incidents."""

    state: list[State] = []
    severity: list[Severity] = []
    kind: Names = []
    owner: Owners = []
    tag: Names = []
    domain: Names = []
    asset: Ids = Field([], description="By id. A table's include those of its checks.")
    q: OptionalName = Field("", description="A phrase in the title or the error.")
    since: OptionalTime = None
    until: OptionalTime = None

    def spans_environments(self) -> bool:
        return bool(self.asset)

    def assets(self) -> QuerySet[Asset] | None:
        """Also by their owners, tags, domains and ids."""
        found = super().assets()
        if self._described is None:
            return found
        if found is None:
            chosen = self.chosen_environments()
            found = Asset.objects.filter(one_of(environment=[] if EVERY in chosen else chosen))
        # With many keys beside a probe's own, PostgreSQL would give up the index and scan for each row.
        key = F("id") + 0 if len(self._described) > FEW_ASSETS else F("id")
        return found.alias(key=key).filter(key__among=self._described)

    @cached_property
    def _described(self) -> set[int] | None:
        by_words = ((owned_by, self.owner), (tagged, self.tag), (in_domain, self.domain))
        found = [set(find(*words)) for find, words in by_words if words]
        if self.asset:
            found.append(set(with_their_checks(*self.asset)))
        return set.intersection(*found) if found else None
