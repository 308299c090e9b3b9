"""Who would hear if an asset failed now. The bell, the checklist and Overview ask the resolver here."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import Subquery
from django.db.models.fields.json import KT

from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset, AssetType
from alerts.facts.catalog.severity import failure_severity
from alerts.facts.events.models import BAD, CheckStatus, EventType, own_results
from alerts.facts.workflows.models import Build
from alerts.incidents.alerts.models import Kind
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, Hearing, OriginKind
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.rules.trigger_inputs import of_alert, of_event
from channels.message import Severity

_FAILED_TEST = of_event(EventType.TEST_RESULT, CheckStatus.FAILED)
_KINDS: dict[str, Kind] = {
    AssetType.TEST_CASE: Kind.TEST_FAILED,
    AssetType.TABLE: Kind.BUILD_FAILED,
    AssetType.SERVICE: Kind.SERVICE_ALERT,
}


class _Likely(NamedTuple):
    """What the filters would read of the alert."""

    severity: str = Severity.CRITICAL
    source: str = ""


def next_failures(types: Mapping[int, str], now: datetime) -> dict[int, Hearing]:
    """Takes each asset's type by its id."""
    configuration = Configuration()
    matters = any(map(configuration.rule_set.filters_by, ("severity", "source")))
    likely = _likely(types) if matters else {}
    cases = [_failure_of(pk, type, likely.get(pk, _Likely())) for pk, type in types.items()]
    return dict(zip(types, who_hears(cases, configuration, now, later_steps=True), strict=True))


def next_table_alerts(table_id: int, test_ids: Collection[int], now: datetime) -> list[Hearing]:
    """A table goes wrong in more ways than by its build: by each sort of monitor, and by each test."""
    types = {table_id: AssetType.TABLE} | dict.fromkeys(test_ids, AssetType.TEST_CASE)
    build, *tests = next_failures(types, now).values()
    monitors = [
        Case.supposed(table_id, kind, build.case.severity, of_alert(kind, {}))
        for kind in (Kind.TABLE_STALE, Kind.TABLE_VOLUME, Kind.TABLE_METRIC)
    ]
    return [build, *who_hears(monitors, Configuration(), now, later_steps=True), *tests]


def _likely(types: Mapping[int, str]) -> dict[int, _Likely]:
    """A table is taken to fail in the workflow that last built it, and a test as it did before."""
    graded = Asset.objects.filter(id__among=types, type__in=[*WORKFLOW_TYPES, AssetType.TABLE])
    own = dict(graded.exclude(severity="").values_list("id", "severity"))
    likely = {pk: _Likely(severity) for pk, severity in own.items()}
    builds = Build.objects.filter(asset__among=[pk for pk, type in types.items() if type == AssetType.TABLE])
    for pk, severity, source in builds.order_by("tried_at").values_list(
        "asset", "workflow__severity", "workflow__source"
    ):
        likely[pk] = _Likely(failure_severity(own.get(pk, severity)), source)
    results = own_results()
    tests = Asset.objects.filter(id__among=types, type=AssetType.TEST_CASE).values_list(
        "id",
        Subquery(results.filter(status__in=BAD).values_list(KT("data__severity"))[:1]),
        Subquery(results.values("source")[:1]),
    )
    return likely | {
        pk: _Likely(severity or Severity.CRITICAL, source or "") for pk, severity, source in tests
    }


def _failure_of(asset_id: int, type: str, likely: _Likely) -> Case:
    kind = _KINDS.get(type, Kind.RUN_FAILED)
    what = _FAILED_TEST if kind == Kind.TEST_FAILED else of_alert(kind, {})
    return Case.supposed(asset_id, kind, likely.severity, what._replace(source=likely.source))


def has_alerts(hearing: Hearing) -> bool:
    """Whether someone is told other than the fallback, which takes whatever is left."""
    return any(recipient.origin.kind != OriginKind.FALLBACK for recipient in hearing.in_the_end.recipients)
