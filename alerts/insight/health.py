"""How assets stand: by their own incidents, runs and tests, and by what is broken upstream."""

from collections import defaultdict
from collections.abc import Collection
from enum import StrEnum, auto
from math import inf
from typing import NamedTuple

from django.db.models import QuerySet, Subquery

from alerts.facts.catalog.lineage import Links, links_above, links_below, reversed_links, walk
from alerts.facts.catalog.models import CHECK_TYPES, WORKFLOW_TYPES, Asset, AssetType
from alerts.facts.events.models import BAD, Event, own_results
from alerts.facts.workflows.models import ALERTING
from alerts.incidents.alerts.models import AFFECTING_KINDS, Incident, Kind
from channels.message import Severity


class Health(StrEnum):
    """The gravest first."""

    FAILING = auto()
    WARNING = auto()
    AFFECTED = auto()  # only by something upstream
    HEALTHY = auto()
    NEW = auto()
    RETIRED = auto()

    @property
    def is_broken(self) -> bool:
        return self in (Health.FAILING, Health.WARNING)

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {health: rank for rank, health in enumerate(Health)}


def results_of(check_ids: Collection[int]) -> QuerySet[Event]:
    """The newest of each of these checks."""
    checks = Asset.objects.live().filter(id__among=check_ids, type__in=CHECK_TYPES)
    return Event.objects.filter(id__in=checks.values_list(Subquery(own_results().values("id")[:1])))


class Standing(NamedTuple):
    name: str
    label: str
    type: str
    health: Health


class Surroundings:
    """An asset with all that is upstream and downstream of it, in a fixed number of queries.

    `others` are further assets whose health is wanted.
    """

    def __init__(self, asset_id: int, others: Collection[int] = (), *, downstream: bool = True) -> None:
        self.asset_id = asset_id
        self.below: Links = links_below([asset_id, *others]) if downstream else {}
        starts = {asset_id, *others}.union(*self.below.values())
        # What is downstream may be affected from elsewhere.
        self.above: Links = links_above(starts)
        ids = starts.union(*self.above.values())
        links = Asset.upstream.through.objects.filter(
            to_asset__among=ids, to_asset__type=AssetType.TABLE, from_asset__type__in=CHECK_TYPES
        )
        self.checks = defaultdict[int, list[int]](list)
        for table_id, check_id in links.values_list("to_asset", "from_asset"):
            self.checks[table_id].append(check_id)
        self.standings = self._standings(ids)

    def _standings(self, ids: set[int]) -> dict[int, Standing]:
        with_checks = ids.union(*self.checks.values())
        faults = dict.fromkeys(
            results_of(with_checks).filter(status__in=BAD).values_list("asset", flat=True), Health.WARNING
        )
        unresolved = Incident.objects.filter(
            asset__among=with_checks, resolved_at=None, kind__in=sorted(AFFECTING_KINDS)
        )
        for pk, severity, kind in unresolved.values_list("asset", "severity", "kind"):
            is_grave = (
                severity == Severity.CRITICAL or kind == Kind.RUN_MISSED or faults.get(pk) == Health.FAILING
            )
            faults[pk] = Health.FAILING if is_grave else Health.WARNING
        names = ("id", "name", "display_name", "type", "retired_at", "latest__status")
        standings = {}
        for row in Asset.objects.filter(id__among=ids).values_list(*names, named=True):
            own = [faults[pk] for pk in (row.id, *self.checks.get(row.id, ())) if pk in faults]
            own += [Health.FAILING] * (row.latest__status in ALERTING)
            calm = Health.NEW if row.type in WORKFLOW_TYPES and not row.latest__status else Health.HEALTHY
            health = Health.RETIRED if row.retired_at else min(own, key=_RANKS.__getitem__, default=calm)
            standings[row.id] = Standing(row.name, row.display_name or row.name, row.type, health)
        broken = [pk for pk, one in standings.items() if one.health.is_broken]
        for pk in walk(reversed_links(self.above), broken, inf):
            if pk in standings and standings[pk].health in (Health.HEALTHY, Health.NEW):
                standings[pk] = standings[pk]._replace(health=Health.AFFECTED)
        return standings

    def broken_upstream(self) -> list[tuple[int, int]]:
        """Ids, each with how many steps away it is, nearest first."""
        reached = walk(self.above, [self.asset_id], inf)
        return [
            (pk, steps)
            for pk, (steps, _) in reached.items()
            if steps and pk in self.standings and self.standings[pk].health.is_broken
        ]
