"""Storing events, in the same few statements for one or for thousands."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import orjson

from alerts.accounts.people.directory import Directory
from alerts.common.arrival_order import order_keeper
from alerts.common.fields import arrival_times
from alerts.common.slow_clocks import may_be_slow, mover
from alerts.facts.backlog.queueing import await_judgement
from alerts.facts.catalog.describe import Description, describe_assets, link_assets
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import AssetType
from alerts.facts.catalog.owner_aliases import with_teams
from alerts.facts.catalog.reporter import NO_TOKEN, Reporter
from alerts.facts.catalog.reports import DETAILS
from alerts.facts.events.models import BAD, CheckStatus, Event
from alerts.facts.events.reports import AssetReport, CheckReport, EventReportBase, TestResult
from alerts.facts.uptime.lateness import Arrival
from deliveries.db.locks import catalog_lock
from deliveries.db.sql import insert_rows

# Without a time or a run, only its nearness tells a repeated report from a new result that is the same.
REPEAT_WINDOW = timedelta(minutes=5)
_NOT_DATA = {*DETAILS, "type", "source", "environment", "status", "at", "updated_by", "is_bot", "url"}
_keep_arrival_order = order_keeper(Event)
_move_after_successes = mover(
    Event,
    lambda: Event.objects.filter(status__in=BAD),
    lambda: Event.objects.filter(status=CheckStatus.SUCCESS),
)


class EventRow(NamedTuple):
    key: str
    type: str
    asset: int
    table: int | None
    source: str
    status: str
    at: datetime
    reported_at: datetime
    late_at: datetime | None
    updated_by: str
    is_bot: bool
    url: str
    data: dict[str, Any]


def store_events(
    reports: Sequence[EventReportBase], reporter: Reporter = NO_TOKEN, *, arrival: Arrival | None = None
) -> None:
    if not reports:
        return
    reporter.ensure_may_report(asset for report in reports for asset in assets_reported_on(report))
    arrival = arrival or Arrival()
    keys = [report.asset_key() for report in reports]
    tables = [_checked_table(report) for report in reports]
    with catalog_lock():
        ids = asset_ids([*keys, *filter(None, tables)])
        descriptions, directory = [], Directory()
        rows: list[EventRow] = []
        undated: list[EventRow] = []
        times = list(arrival_times(len(reports)))
        for report, key, table, now in zip(reports, keys, tables, times, strict=True):
            if isinstance(report, AssetReport) and report.owners and report.owner_aliases:
                report.owners = with_teams(report.owners, report.owner_aliases, directory)
            if report.given_details():
                descriptions.append(
                    Description(key, report.source, min(report.at or now, now), report, reporter)
                )
            if not isinstance(report, AssetReport):
                row = _row(report, ids[key], ids[table] if table else None, arrival, now)
                (rows if report.at or report.run_id else undated).append(row)
        describe_assets(descriptions)
        rows += _without_repeats(undated)
        link_assets((row.asset, row.table) for row in rows if row.table)
        shared = {"token": reporter.token or None}
        created = insert_rows(
            Event, EventRow._fields, [tuple(row) for row in rows], shared=shared, returning=["id"]
        )
        new = [pk for (pk,) in created]
        _keep_arrival_order(new, times[0])
        if arrival.is_live and any(
            row.status in BAD and may_be_slow(row.at, row.reported_at) for row in rows
        ):
            _move_after_successes(new, times[0])
        await_judgement("event", new)


def assets_reported_on(report: EventReportBase) -> Iterator[AssetKey]:
    """What a token's limits must cover. A table's tests are named after it, and go with it."""
    if table := _checked_table(report):
        yield table
    if not (table and isinstance(report, TestResult)):
        yield report.asset_key()


def _checked_table(report: EventReportBase) -> AssetKey | None:
    if isinstance(report, CheckReport) and report.table:
        return AssetKey(report.table, report.source, AssetType.TABLE, report.environment)
    return None


def _row(
    report: EventReportBase, asset_id: int, table_id: int | None, arrival: Arrival, now: datetime
) -> EventRow:
    data = report.model_dump(exclude=_NOT_DATA - report.not_details, exclude_none=True)
    status = report.status if isinstance(report, CheckReport) else ""
    content = orjson.dumps(
        [report.type, asset_id, report.source, status, report.at, data], option=orjson.OPT_SORT_KEYS
    )
    return EventRow(
        key=hashlib.sha256(content).hexdigest()[:32],
        type=report.type,
        asset=asset_id,
        table=table_id,
        source=report.source,
        status=status,
        at=min(report.at or now, now),  # a reporter's clock may be ahead
        reported_at=now,
        late_at=arrival.late_at(report.at or now, now),
        updated_by=report.updated_by,
        is_bot=report.is_bot,
        url=report.url,
        data=data,
    )


def _without_repeats(undated: list[EventRow]) -> list[EventRow]:
    """Drop what only says again what was last said of an asset, and give the rest keys of their own."""
    if not undated:
        return []
    recent = Event.objects.filter(
        asset__among={row.asset for row in undated}, at__gte=undated[0].at - REPEAT_WINDOW
    )
    stored = defaultdict(list)
    reported: defaultdict[tuple[int, str, str], list[EventRow]] = defaultdict(list)
    for event in recent.order_by("at", "id").values_list("asset", "type", "source", "key", named=True):
        stored[event.asset, event.type, event.source].append(event.key.partition(":")[0])
    for row in undated:
        rows = reported[row.asset, row.type, row.source]
        if not rows or rows[-1].key != row.key:
            rows.append(row)
    fresh = []
    for series_key, rows in reported.items():
        keys, last = [row.key for row in rows], stored[series_key]
        if keys != last[-len(keys) :]:
            fresh += rows[1:] if keys[:1] == last[-1:] else rows
    return [row._replace(key=f"{row.key}:{row.at.timestamp():.6f}") for row in fresh]
