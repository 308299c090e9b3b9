"""Pings become run reports, in the same few statements for one or for many."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.workflows.models import Run, RunStatus
from alerts.facts.workflows.reports import BareRunReport
from alerts.facts.workflows.store import store_runs
from alerts.intake.pings.pairing import RESENT_WITHIN, Attempt, Ping, Signal, follow
from alerts.intake.pings.workflows import ListedWorkflows
from deliveries.db.compiled import compiled
from deliveries.db.sql import matching, update_rows, writing

LONGEST_RUN = timedelta(days=30)
_FIELDS = ("id", "run_id", "attempt", "status", "at", "started_at", "error", "token", "is_overtaken")


def store_pings(pings: Sequence[Ping]) -> None:
    with writing():
        listed = ListedWorkflows({ping.workflow.name for ping in pings})
        found = (listed.find(ping.workflow, ping.reporter, ping.any_source) for ping in pings)
        pings = [ping._replace(workflow=key or ping.workflow) for ping, key in zip(pings, found, strict=True)]
        new = [ping.workflow for ping in pings if ping.workflow not in listed.ids]
        assets = listed.ids | (asset_ids(new) if new else {})
        attempts = _locked_attempts(pings, assets)
        now = timezone.now()
        changed: dict[Attempt, Ping] = {}
        for ping in pings:
            if attempt := follow(attempts[assets[ping.workflow]], ping, now):
                changed.pop(attempt, None)  # the order of the reports decides which is the latest
                changed[attempt] = ping
        # Written directly, since `store_runs` keeps a run's first error, which here would be its log.
        update_rows(Run, ["id", "error"], [(one.id, one.error) for one in changed if one.id])
        news = {one: ping for one, ping in changed.items() if not (one.id and one.is_running)}
        if news:
            reports = [_report(attempt, ping.workflow) for attempt, ping in news.items()]
            store_runs(reports, reporters=[ping.reporter for ping in news.values()])


def _report(attempt: Attempt, workflow: AssetKey) -> BareRunReport:
    return BareRunReport.model_validate(
        {
            "workflow": workflow.name,
            "source": workflow.source,
            "type": workflow.type,
            "environment": workflow.environment,
            "run_id": attempt.run_id,
            "attempt": attempt.attempt,
            "status": attempt.status,
            "started_at": attempt.started_at,
            "error": attempt.error,
        }
    )


def _locked_attempts(pings: Sequence[Ping], assets: dict[AssetKey, int]) -> defaultdict[int, list[Attempt]]:
    """Those that the pings may be about. Locked, or two processes could give one start two endings."""
    rows = _running({assets[ping.workflow] for ping in pings}, timezone.now() - LONGEST_RUN)
    if failing := {assets[ping.workflow] for ping in pings if ping.signal == Signal.FAIL and not ping.rid}:
        rows += _recent(failing, timezone.now() - RESENT_WITHIN)
    if named := list({(assets[ping.workflow], ping.rid) for ping in pings if ping.rid}):
        rows += _read(Run.objects.filter(id__in=matching(Run, ("asset", "run_id"), named)))
    attempts = defaultdict(list)
    for asset_id, *values in dict.fromkeys(rows):
        attempts[asset_id].append(Attempt(**dict(zip(_FIELDS, values, strict=True))))
    for own in attempts.values():
        own.sort(key=lambda attempt: (attempt.at, attempt.id))
    return attempts


@compiled
def _running(asset_ids: Collection[int], since: datetime) -> QuerySet[Any, Any]:
    return _read(Run.objects.filter(asset__among=asset_ids, status=RunStatus.RUNNING, at__gte=since))


@compiled
def _recent(asset_ids: Collection[int], since: datetime) -> QuerySet[Any, Any]:
    """Each workflow's latest run, if it is as recent as that."""
    return _read(Run.objects.filter(asset__among=asset_ids, at__gte=since)).filter(is_overtaken=False)


def _read(runs: QuerySet[Run]) -> QuerySet[Any, Any]:
    later = Run.objects.filter(asset=OuterRef("asset"), at__gt=OuterRef("at"))
    locked = runs.select_for_update(no_key=True).annotate(is_overtaken=Exists(later))
    return locked.order_by("id").values_list("asset", *_FIELDS)
