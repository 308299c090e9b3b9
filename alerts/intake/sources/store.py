"""Storing a page of a poll, most of which an earlier poll has usually seen."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from alerts.common.environments import PRODUCTION
from alerts.facts.events.columns import column_changes
from alerts.facts.events.models import Schema
from alerts.facts.events.reports import EventReportBase, Snapshot
from alerts.facts.events.store import store_events
from alerts.facts.uptime.lateness import Arrival
from alerts.facts.workflows.models import ALERTING, UNDER_WAY, Run, RunStatus
from alerts.facts.workflows.reports import RunReport
from alerts.facts.workflows.store import store_runs
from alerts.intake.sources.models import Source
from alerts.intake.sources.namesakes import keep_apart
from alerts.intake.sources.odd_items import salvaged
from alerts.intake.sources.tool import Page, Sighting, SourceError

logger = logging.getLogger(__name__)

# A tool that is slow to give errors must not delay the alerts. Later polls fetch what this leaves out.
TIME_FOR_ERRORS = timedelta(seconds=20)


class KnownAttempt(NamedTuple):
    attempt: int
    status: str
    ended_at: datetime | None
    error: str


def store_page(source: Source, page: Page, arrival: Arrival) -> None:
    if sightings := [item for item in page if isinstance(item, Sighting)]:
        store_runs(_completed(source, sightings), arrival=arrival)
    events = [item for item in page if isinstance(item, EventReportBase)]
    keep_apart(source, events)
    store_events(_without_known_schemas(source, events), arrival=arrival)


def attempt_of(report: RunReport, known: Sequence[KnownAttempt], busy_at: datetime | None) -> int:
    """Which attempt a report is about, given those stored, oldest first. Each new end is a new attempt."""
    if not known:
        return 1
    last = known[-1]
    if report.status not in UNDER_WAY:
        # Someone may mark a failed run as successful and leave its end as it was.
        succeeded = report.status == RunStatus.SUCCESSFUL
        for attempt in reversed(known):
            if attempt.ended_at is None or (attempt.status == RunStatus.SUCCESSFUL) != succeeded:
                continue
            nothing_since = report.ended_at is None or (busy_at is not None and busy_at <= attempt.ended_at)
            if report.ended_at == attempt.ended_at or (attempt is last and nothing_since):
                return attempt.attempt
    return last.attempt + (last.status not in UNDER_WAY)


def _completed(source: Source, sightings: Sequence[Sighting]) -> list[RunReport]:
    """The reports, with their attempt numbers and errors."""
    stored = Run.objects.filter(
        asset__source=source.name,
        asset__environment=PRODUCTION,
        asset__name__among={sighting.report.workflow for sighting in sightings},
        run_id__among={sighting.report.run_id for sighting in sightings},
    )
    known = defaultdict(list)
    for run in stored.order_by("attempt").values_list(
        "asset__name", "run_id", *KnownAttempt._fields, named=True
    ):
        known[run.asset__name, run.run_id].append(
            KnownAttempt(run.attempt, run.status, run.ended_at, run.error)
        )

    reports, deadline = [], timezone.now() + TIME_FOR_ERRORS
    for report, explain, busy_at in sightings:
        attempts = known[report.workflow, report.run_id]
        if source.provider.reuses_run_ids:
            report.attempt = attempt_of(report, attempts, busy_at)
            for attempt in attempts:
                # An end that has only been rewritten would be stored as that of a further attempt.
                if (attempt.attempt, attempt.status) == (report.attempt, report.status):
                    report.ended_at = attempt.ended_at
        explained = any(attempt.error for attempt in attempts if attempt.attempt == report.attempt)
        if explain and report.status in ALERTING and not explained and timezone.now() < deadline:
            try:
                report = (
                    salvaged(RunReport, report.model_dump(exclude_unset=True) | explain()._asdict()) or report
                )
            except SourceError as error:
                logger.info("%s gave no error for a run of %s: %s", source, report.workflow, error)
        reports.append(report)
    return reports


def _without_known_schemas(source: Source, reports: list[EventReportBase]) -> list[EventReportBase]:
    if not (tables := {report.table for report in reports if isinstance(report, Snapshot)}):
        return reports
    schemas = Schema.objects.filter(
        producer=source.name, asset__environment=PRODUCTION, asset__name__among=tables
    )
    known = dict(schemas.values_list("asset__name", "columns"))
    return [
        report
        for report in reports
        if not isinstance(report, Snapshot)
        or report.table not in known
        or column_changes(known[report.table], [column.model_dump() for column in report.columns])
    ]
