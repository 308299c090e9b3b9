"""Two servers may each have a table of one name. The source that was set up first keeps the plain name."""

from collections.abc import Collection, Mapping, Sequence

from django.db.models import QuerySet
from django.utils import timezone

from alerts.common.environments import PRODUCTION
from alerts.common.lengths import MAX_NAME
from alerts.detection.tables.models import Monitor
from alerts.facts.catalog.describe import COLUMNS
from alerts.facts.catalog.identity import AssetKey, asset_ids, fitted_name
from alerts.facts.catalog.models import Asset, AssetType
from alerts.facts.events.models import Event, Schema
from alerts.facts.events.reports import EventReportBase, Snapshot, TableMetrics
from alerts.incidents.alerts.models import MONITOR_KINDS, Alert
from alerts.intake.sources.models import Source
from alerts.routing.raising import resolve
from deliveries.db.locks import alerts_lock, catalog_lock
from deliveries.db.sql import update_rows


def keep_apart(source: Source, reports: Sequence[EventReportBase]) -> None:
    """Renames the tables that are another server's too. One stays apart once it is."""
    of_tables = [one for one in reports if isinstance(one, Snapshot | TableMetrics) and one.table]
    if not (source.provider.is_a_database and of_tables):
        return
    own = {one.table: _own_name(one.table, source) for one in of_tables}
    apart = set(_tables(own.values()).values_list("name", flat=True))
    earlier = Source.objects.filter(type=source.type, pk__lt=source.pk).values("name")
    undecided = _tables([name for name in own if own[name] not in apart])
    if taken := dict(undecided.filter(schemas__producer__in=earlier).values_list("id", "name")):
        _move_out(source, {pk: own[name] for pk, name in taken.items()})
        apart |= {own[name] for name in taken.values()}
    for one in of_tables:
        if own[one.table] in apart:
            one.table = own[one.table]


def _own_name(table: str, source: Source) -> str:
    """The source comes last, so that a pattern such as `shop.*` covers both."""
    return f"{fitted_name(table, MAX_NAME - len(source.name) - 1)}@{source.name}"


def _tables(names: Collection[str]) -> QuerySet[Asset]:
    return Asset.objects.filter(name__among=names, type=AssetType.TABLE, environment=PRODUCTION)


def _move_out(source: Source, names: Mapping[int, str]) -> None:
    """What this source has said of each asset goes to a new one of that name."""
    keys = {pk: AssetKey(name, source.name, AssetType.TABLE) for pk, name in names.items()}
    with alerts_lock(), catalog_lock():
        ids = asset_ids(list(keys.values()))
        new = {pk: ids[key] for pk, key in keys.items()}
        # Those who heard of it under the shared name go on hearing.
        shared = Asset.objects.filter(id__among=new, schemas__producer=source.name)
        update_rows(
            Asset, ["id", *COLUMNS], [(new[pk], *rest) for pk, *rest in shared.values_list("id", *COLUMNS)]
        )
        # No load of the table that stays would ever resolve these.
        open_alerts = Alert.objects.unresolved().filter(asset__among=new, kind__in=MONITOR_KINDS)
        resolve(open_alerts.filter(details__source=source.name), timezone.now())
        for model, teller in ((Event, "source"), (Schema, "producer"), (Monitor, "source")):
            said = model._default_manager.filter(asset__among=new, **{teller: source.name})
            update_rows(
                model, ["id", "asset"], [(pk, new[old]) for pk, old in said.values_list("id", "asset")]
            )
