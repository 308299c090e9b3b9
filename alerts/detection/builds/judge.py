"""The part of judging that only runs whose steps name assets need."""

from collections.abc import Collection, Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from alerts.detection.builds.recovery import Recovery
from alerts.detection.retirement import retire, revive
from alerts.facts.workflows.models import ALERTING, Build, Step
from alerts.incidents.alerts.models import BUILD_KINDS, Alert, Kind
from alerts.incidents.causes.models import note_change
from alerts.routing.raising import Finding, resolve

_ITSELF = "Tocsin"


def follow_manifests(workflow_ids: Collection[int], now: datetime) -> list[int]:
    """Revives what these have run since it was retired, and retires what they dropped. Returns the latter."""
    builds = Build.objects.filter(workflow__among=workflow_ids)
    retired = builds.filter(dropped=False, asset__retired_at__isnull=False)
    rows = retired.values_list("asset", "tried_at", "asset__retired_at")
    if back := {pk for pk, tried_at, retired_at in rows if retired_at and tried_at > retired_at}:
        revive(back, _ITSELF, now)
    since = Build.objects.filter(asset=OuterRef("asset"), tried_at__gt=OuterRef("tried_at"), dropped=False)
    moved = Exists(since.exclude(project=OuterRef("project")))
    dropped = list(builds.filter(dropped=True).annotate(moved=moved).values_list("id", "asset", "moved"))
    if not dropped:
        return []
    Build.objects.filter(id__among=[pk for pk, _, _ in dropped]).delete()
    return retire({asset_id for _, asset_id, moved in dropped if not moved}, _ITSELF, now)


def with_their_ends(findings: Sequence[Finding], run_ids: Collection[int], now: datetime) -> list[Finding]:
    """Those of these runs are over only if what failed has been built since."""
    recovery = Recovery(run_ids, {f.asset_id for f in findings if f.kind == Kind.BUILD_SKIPPED}, now)
    judged = []
    for finding in findings:
        run_id = finding.run_id or 0
        if run_id in run_ids and (finding.kind in BUILD_KINDS or recovery.names_a_failure(run_id)):
            at = _end(recovery, finding.kind, run_id, finding.asset_id)
            finding = finding._replace(resolved_at=now if at else None, recovered_at=at)
        judged.append(finding)
    return judged


def alerts_on_what_was_built(
    workflow_ids: Collection[int], since: datetime, retired: Collection[int]
) -> QuerySet[Alert]:
    """The unresolved ones, on those assets or on runs in which they failed."""
    built = Build.objects.filter(workflow__among=workflow_ids, built_at__gte=since)
    assets = {*built.values_list("asset", flat=True), *retired}
    failed = Step.objects.filter(run=OuterRef("run"), status__in=ALERTING, asset__among=assets)
    return Alert.objects.unresolved().filter(
        Q(kind__in=BUILD_KINDS, asset__among=assets) | Q(Exists(failed), kind=Kind.RUN_FAILED)
    )


def resolve_built(alert_ids: Collection[int], now: datetime) -> set[int]:
    """Resolves those that have recovered. Returns the failed runs' alerts that name no failed asset."""
    names = ("id", "kind", "run", "asset", "occurred_at")
    alerts = list(Alert.objects.filter(id__among=alert_ids).values_list(*names, named=True))
    skipped = {alert.asset for alert in alerts if alert.kind == Kind.BUILD_SKIPPED}
    recovery = Recovery({alert.run for alert in alerts}, skipped, now)
    plain = {a.id for a in alerts if a.kind == Kind.RUN_FAILED and not recovery.names_a_failure(a.run)}
    ends = {a.id: at for a in alerts if a.id not in plain and (at := _end(recovery, a.kind, a.run, a.asset))}
    if ends:
        resolve(Alert.objects.filter(id__among=ends), now, ended_at=ends)
    if lasting := [a.occurred_at for a in alerts if a.kind == Kind.RUN_FAILED and ends and a.id not in ends]:
        note_change(max(lasting))  # it goes on to follow a table that is still broken
    return plain


def _end(recovery: Recovery, kind: str, run_id: int, asset_id: int) -> datetime | None:
    if kind == Kind.RUN_FAILED:
        return recovery.of_run(run_id)
    return (recovery.of_failed if kind == Kind.BUILD_FAILED else recovery.of_skipped)(run_id, asset_id)
