"""Tables with their monitors and limits, between their rows and memory, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from alerts.detection.expectations.models import Expectation
from alerts.detection.smart.detectors.loads import Calendar
from alerts.detection.tables.models import READINGS_KEPT, Limits, Measure, Monitor, Reading, TableLimits
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import MONITOR_KINDS, Alert
from deliveries.days_off import days_off
from deliveries.db.sql import append_rows, update_rows, upsert_rows


class NewReading(NamedTuple):
    at: datetime
    value: float
    low: float | None = None
    high: float | None = None
    direction: str = ""
    is_increment: bool = False
    accepted: bool = False


@dataclass(slots=True, eq=False)
class Watched:
    """A monitor in memory. See `Monitor` for the fields."""

    asset_id: int
    source: str
    measure: str
    name: str
    since: datetime
    heard_at: datetime
    state: dict[str, Any] = field(default_factory=dict)
    last_at: datetime | None = None
    observed: bool = False
    workflow: str = ""
    run_id: str = ""
    count: int = 0
    look_at: datetime | None = None
    id: int = 0
    readings: dict[int, NewReading] = field(default_factory=dict)  # to be stored, by slot

    @property
    def last_slot(self) -> int:
        return (self.count - 1) % READINGS_KEPT

    def note(self, reading: NewReading) -> None:
        self.count += 1
        self.readings[self.last_slot] = reading


class Loader(NamedTuple):
    """The workflow that loads a table."""

    id: int = 0
    severity: str = ""
    timezone: str = ""
    holidays: tuple[str, ...] = ()


class OpenAlert(NamedTuple):
    id: int
    asset: int
    problem: str
    signature: str
    occurred_at: datetime
    details: dict[str, Any]


@dataclass(slots=True, eq=False)
class Table:
    id: int
    name: str
    environment: str
    severity: str
    retired_at: datetime | None
    limits: Limits
    monitors: list[Watched] = field(default_factory=list)
    alerts: list[OpenAlert] = field(default_factory=list)
    loaders: dict[tuple[str, str], Loader] = field(default_factory=dict)  # by source and name

    @property
    def of_freshness(self) -> list[Watched]:
        return [one for one in self.monitors if one.measure == Measure.FRESHNESS and one.last_at]

    def loader(self, source: str, workflow: str) -> Loader:
        return self.loaders.get((source, workflow), Loader())

    def calendar(self, source: str, workflow: str) -> Calendar:
        """Its own time zone and holidays, or else those of the workflow that loads it."""
        loader = self.loader(source, workflow)
        zone = self.limits.timezone or loader.timezone or "UTC"
        return _calendar(zone, tuple(self.limits.holidays) or loader.holidays)


_STORED = [one.name for one in fields(Watched) if one.name != "readings"]
_OF_A_NEW_ONE = [name for name in _STORED if name != "id"]
_CHANGING = ["id", *_OF_A_NEW_ONE[_OF_A_NEW_ONE.index("since") :]]


@lru_cache(maxsize=256)
def _calendar(zone: str, holidays: tuple[str, ...]) -> Calendar:
    return Calendar(ZoneInfo(zone), days_off(holidays))


def limits_of(asset_ids: Collection[int]) -> dict[int, Limits]:
    rows = TableLimits.objects.filter(asset__among=asset_ids).values_list("asset", *Limits._fields)
    return dict.fromkeys(asset_ids, Limits()) | {pk: Limits(*limits) for pk, *limits in rows}


def load(
    asset_ids: Collection[int], workflows: Iterable[tuple[int, str, str]] = (), measure: str = ""
) -> dict[int, Table]:
    """`workflows` are loaders that no monitor may know yet, each as its table, its source and its name."""
    limits = limits_of(asset_ids)
    assets = Asset.objects.filter(id__among=asset_ids)
    rows = assets.values_list("id", "name", "environment", "severity", "retired_at")
    tables = {pk: Table(pk, *rest, limits[pk]) for pk, *rest in rows}  # type: ignore[call-arg, arg-type]
    monitors = Monitor.objects.filter(asset__among=tables, **({"measure": measure} if measure else {}))
    named = set(workflows)
    for row in monitors.order_by("id").values_list(*_STORED):
        one = Watched(*row)
        tables[one.asset_id].monitors.append(one)
        named.add((one.asset_id, one.source, one.workflow))
    unresolved = Alert.objects.unresolved().filter(asset__among=tables, kind__in=MONITOR_KINDS)
    for alert in map(OpenAlert._make, unresolved.values_list(*OpenAlert._fields)):
        tables[alert.asset].alerts.append(alert)
    loaders = _loaders({name for _, _, name in named if name})
    for pk, source, name in named:
        if (table := tables.get(pk)) and (loader := loaders[table.environment].get((source, name))):
            table.loaders[source, name] = loader
    return tables


def _loaders(names: Collection[str]) -> dict[str, dict[tuple[str, str], Loader]]:
    """By environment, and then by source and name."""
    loaders = defaultdict[str, dict[tuple[str, str], Loader]](dict)
    if names:
        workflows = Asset.objects.workflows().filter(name__among=names)
        expected = {one.pk: one for one in Expectation.objects.filter(asset__in=workflows)}
        for one in workflows.values_list("id", "environment", "source", "name", "severity", named=True):
            loader = Loader(one.id, one.severity)
            if terms := expected.get(one.id):
                loader = loader._replace(timezone=terms.timing.timezone, holidays=tuple(terms.holidays))
            loaders[one.environment][one.source, one.name] = loader
    return loaders


def create(monitors: Collection[Watched]) -> None:
    """They get their ids."""
    ids = append_rows(Monitor, _OF_A_NEW_ONE, list(map(attrgetter(*_OF_A_NEW_ONE), monitors)))
    for one, pk in zip(monitors, ids, strict=True):
        one.id = pk


def save(monitors: Collection[Watched]) -> None:
    update_rows(Monitor, _CHANGING, list(map(attrgetter(*_CHANGING), monitors)))
    rows = [(one.id, slot, *reading) for one in monitors for slot, reading in one.readings.items()]
    upsert_rows(Reading, ["monitor", "slot", *NewReading._fields], rows, key_fields=2)
