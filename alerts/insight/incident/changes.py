"""What changed between an asset's last success and its incident: where a search for the cause begins."""

from datetime import datetime, timedelta
from statistics import median
from typing import NamedTuple

from django.db.models import Max, Q

from alerts.common.alert_window import ALERT_WINDOW
from alerts.facts.catalog.lineage import assets_above
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset, AssetType
from alerts.facts.catalog.subjects import with_checks
from alerts.facts.events.columns import summary_of
from alerts.facts.events.models import CheckStatus, Event, EventType
from alerts.facts.workflows.durations import duration_of
from alerts.facts.workflows.models import Build, Run, RunStatus
from alerts.incidents.alerts.models import BUILD_KINDS, Incident, Kind

MOST_LISTED = 10
USUAL_OF = 20  # successful runs


class SchemaChange(NamedTuple):
    at: datetime
    asset: Asset
    summary: str


class Changes(NamedTuple):
    succeeded_at: datetime | None  # without one, the rest is from the day before the incident
    schemas: list[SchemaChange]
    upstream_failures: list[Incident]
    took: timedelta | None
    usually: timedelta | None


def changes_before(incident: Incident, latest_run: Run | None) -> Changes:
    asset, opened_at = incident.asset, incident.opened_at
    successes = asset.runs.filter(status=RunStatus.SUCCESSFUL, at__lte=opened_at).order_by("-at")
    good_runs = list(successes.defer("error")[:USUAL_OF])
    passes = asset.events.filter(status=CheckStatus.SUCCESS, at__lte=opened_at)
    succeeded_at = good_runs[0].at if good_runs else passes.aggregate(at=Max("at"))["at"]
    if incident.kind in BUILD_KINDS:  # its run is the whole workflow's, and says nothing by its length
        built = Build.objects.filter(asset=asset, built_at__lte=opened_at)
        succeeded_at, latest_run = built.aggregate(at=Max("built_at"))["at"], None
    since, until = succeeded_at or opened_at - ALERT_WINDOW, incident.last_alert_at
    above = list(assets_above(asset.pk))
    durations = [took.total_seconds() for took in map(duration_of, good_runs) if took is not None]
    return Changes(
        succeeded_at,
        _schema_changes([asset.pk, *above, *_tables_written_by(asset)], since, until),
        _failures(set(with_checks(above)) - {asset.pk}, since, until),
        duration_of(latest_run) if latest_run else None,
        timedelta(seconds=median(durations)) if durations else None,
    )


def _tables_written_by(asset: Asset) -> list[int]:
    if asset.type not in WORKFLOW_TYPES:
        return []
    return list(asset.downstream.filter(type=AssetType.TABLE).values_list("id", flat=True))


def _schema_changes(asset_ids: list[int], since: datetime, until: datetime) -> list[SchemaChange]:
    events = Event.objects.filter(
        asset__among=asset_ids, type=EventType.SCHEMA, changes__isnull=False, at__gt=since, at__lte=until
    )
    newest = events.select_related("asset").defer("data").order_by("-at")[:MOST_LISTED]
    return [SchemaChange(one.at, one.asset, summary_of(one.changes)) for one in newest if one.changes]


def _failures(asset_ids: set[int], since: datetime, until: datetime) -> list[Incident]:
    lasted = Q(last_alert_at__gt=since) | Q(resolved_at=None)
    failures = Incident.objects.filter(lasted, asset__among=asset_ids, opened_at__lte=until)
    return list(failures.exclude(kind=Kind.SCHEMA_DRIFT).order_by("-last_alert_at")[:MOST_LISTED])
