"""Tables whose load has not come. Any number of them in a portion cost the same queries."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from alerts.detection.expectations.watch import LONGEST_EXTENSION
from alerts.detection.tables import findings, freshness, tables
from alerts.detection.tables.freshness import Deadline
from alerts.detection.tables.models import Measure, Monitor
from alerts.detection.tables.tables import Table, Watched
from alerts.facts.catalog.severity import failure_severity
from alerts.facts.uptime.heartbeat import Outage, outages
from alerts.facts.uptime.models import Uptime
from alerts.facts.workflows.models import Build, Step
from alerts.incidents.alerts.models import BUILD_KINDS, Alert, Kind
from alerts.routing.raising import Finding
from channels.message import Severity
from deliveries.db.locks import alerts_lock
from deliveries.db.portions import spend
from deliveries.gathering import in_portions

RUNS_AT_ONCE = 1_000
_TABLE_COST = 30  # of looking at one; see `portions.py`
_TOGETHER = timedelta(minutes=5)
_LONGEST_RUN = timedelta(hours=12)


class _Late(NamedTuple):
    monitor: Watched
    table: Table
    due: Deadline
    at: datetime  # the deadline, with what it was put off by
    back_at: datetime | None  # the end of an outage in which its load may have been reported

    @property
    def run(self) -> tuple[str, ...] | None:
        one = self.monitor
        return (self.table.environment, one.source, one.workflow, one.run_id) if one.run_id else None


class _Failure(NamedTuple):
    id: int
    asset: int
    kind: str
    severity: str
    occurred_at: datetime
    run: int | None
    run__run_id: str | None


def watch_tables(uptime: Uptime, now: datetime) -> None:
    """The tables that one run loads are never divided, since they fall due together."""
    due, by_run = Monitor.objects.filter(look_at__lt=uptime.until), defaultdict[str | int, list[int]](list)
    for pk, run_id in due.order_by("id").values_list("id", "run_id"):
        by_run[run_id or pk].append(pk)

    def watch(runs: Sequence[list[int]]) -> None:
        with alerts_lock():
            monitors = due.filter(id__among=[pk for run in runs for pk in run])
            if still_due := list(monitors.values_list("asset", "run_id")):
                _watch(still_due, uptime, now)

    in_portions(watch, list(by_run.values()), RUNS_AT_ONCE, now)


def _watch(due: Collection[tuple[int, str]], uptime: Uptime, now: datetime) -> None:
    """`due` has each monitor's table and run."""
    of_their_runs = Q(run_id__among={run for _, run in due if run}, look_at__lt=uptime.until + _LONGEST_RUN)
    ids = {pk for pk, _ in due}.union(Monitor.objects.filter(of_their_runs).values_list("asset", flat=True))
    spend(_TABLE_COST * len(ids))
    known = tables.load(ids, measure=Measure.FRESHNESS)
    looked_at = [one for table in known.values() for one in table.of_freshness if one.look_at]
    down = outages(now)
    pending = [late for one in looked_at if (late := _put_off(one, known[one.asset_id], down))]
    overdue = _with_their_runs(pending, uptime.until)
    not_loaded_any_more = _built_otherwise(overdue)
    stale: dict[int, _Late] = {}
    for late in overdue:
        one, table = late.monitor, late.table
        one.look_at = None
        if one.id in not_loaded_any_more:
            continue
        one.state["told"] = [findings.STALE]
        # Several sources may miss the same load.
        if table.id in stale or any(alert.problem == findings.STALE for alert in table.alerts):
            one.state["covered"] = True
        else:
            stale[table.id] = late
    tables.save(looked_at)
    findings.raise_for_tables(list(_findings(stale.values(), now)), now)


def _put_off(monitor: Watched, table: Table, down: Sequence[Outage]) -> _Late | None:
    """Sets when to look again. What could not have been heard of is not held against a table."""
    due, look_at = freshness.deadline(monitor, table), monitor.look_at
    if not (due and look_at) or table.retired_at or (monitor.observed and monitor.heard_at <= due.at):
        monitor.look_at = None
        return None
    at, period = max(due.at, look_at), due.at - due.loaded_at
    at = max(at, datetime.fromtimestamp(monitor.state.get("not_before", 0), UTC))
    if (revived_at := monitor.state.get("revived_at", 0)) > due.loaded_at.timestamp():
        at = max(at, datetime.fromtimestamp(revived_at, UTC) + period)
    ends = [gap.end for gap in down if gap.start < due.at and gap.end > due.expected - period / 4]
    back_at = ends[-1] if ends and not monitor.observed else None
    if back_at and back_at >= due.at + period:
        # Such an outage would put every table in doubt, and their next loads will soon tell.
        at = max(at, back_at + period)
    elif back_at:
        at = max(at, back_at + min(period, LONGEST_EXTENSION))
    monitor.look_at = at
    return _Late(monitor, table, due, at, back_at)


def _with_their_runs(pending: Sequence[_Late], until: datetime) -> list[_Late]:
    """A run that stays away is one piece of news, though its tables would fall due one after another."""
    starts: dict[tuple[str, ...], datetime] = {}
    for late in pending:
        if late.at < until and late.run:
            starts[late.run] = min(late.due.loaded_at, starts.get(late.run, late.due.loaded_at))

    def goes_along(late: _Late) -> bool:
        start = starts.get(late.run or ())
        if not start or late.table.limits.freshness:
            return False
        return min(late.due.expected, late.at - (late.due.loaded_at - start) - _TOGETHER) < until

    return [late for late in pending if late.at < until or goes_along(late)]


def _built_otherwise(overdue: Collection[_Late]) -> set[int]:
    """The monitors of models that have become views, or that now build a table of another name."""
    models = {late.table.id: late for late in overdue if late.monitor.state.get("is_built")}
    if not models:
        return set()
    renamed = Build.objects.filter(
        workflow=OuterRef("workflow"), step=OuterRef("step"), built_at__gt=OuterRef("tried_at")
    )
    builds = Build.objects.filter(asset__among=models).annotate(renamed=Exists(renamed))
    found, latest = set(), {}
    for build in builds.order_by("tried_at").values_list("asset", "built_at", "renamed", named=True):
        latest[build.asset] = build
    for pk, build in latest.items():
        late = models[pk]
        half_way = late.due.loaded_at + max((late.due.expected - late.due.loaded_at) / 2, _LONGEST_RUN)
        if build.renamed or (
            build.built_at and build.built_at > half_way and not late.table.limits.freshness
        ):
            found.add(late.monitor.id)
    return found


def _findings(stale: Collection[_Late], now: datetime) -> Iterator[Finding]:
    failures = _failures(stale)
    for late in stale:
        monitor, table = late.monitor, late.table
        finding = findings.stale(monitor, table, late.due, now)
        if late.back_at:
            when = findings.local(late.back_at, monitor, table)
            summary = f"{finding.summary} Tocsin was down until {when}, so a report may have been lost."
            finding = finding._replace(summary=summary)
        loader = table.loader(monitor.source, monitor.workflow).id
        for failure in (*failures[table.id], *failures[loader]):
            is_since = failure.occurred_at > late.due.loaded_at and failure.run__run_id != monitor.run_id
            if is_since or failure.kind == Kind.RUN_MISSED:
                # As its follower, and no worse, it is no news to those who have heard of the failure.
                severity = failure_severity(finding.severity, Severity(failure.severity))
                finding = finding._replace(
                    severity=severity, details={**finding.details, "follows": failure.id}
                )
                break
        yield finding


def _failures(stale: Collection[_Late]) -> defaultdict[int, list[_Failure]]:
    """By table or workflow, newest first: the unresolved alerts that say why nothing was loaded."""
    found = defaultdict[int, list[_Failure]](list)
    if not stale:
        return found
    ids = {late.table.id for late in stale}
    loaders = {late.table.loader(late.monitor.source, late.monitor.workflow).id for late in stale}
    alerts = Alert.objects.unresolved().order_by("-occurred_at", "-id")
    own = alerts.filter(asset__among=ids | loaders, kind__in=[Kind.RUN_FAILED, Kind.RUN_MISSED, *BUILD_KINDS])
    for failure in map(_Failure._make, own.values_list(*_Failure._fields)):
        found[failure.asset].append(failure)
    # Another workflow than the last to load it may have skipped it.
    steps = Step.objects.filter(
        asset__among=ids, run__alerts__kind=Kind.RUN_FAILED, run__alerts__resolved_at=None
    )
    skipped = list(steps.values_list("asset", "run__alerts__id"))
    rows = alerts.filter(id__among={pk for _, pk in skipped}).values_list(*_Failure._fields)
    by_id = {failure.id: failure for failure in map(_Failure._make, rows)}
    for table_id, pk in sorted(skipped, reverse=True):
        found[table_id].append(by_id[pk])
    return found
