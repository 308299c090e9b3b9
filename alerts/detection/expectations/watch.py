"""Runs that have not started, or not ended, in time. Any number of workflows cost the same queries."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Subquery

from alerts.common.alert_window import ALERT_WINDOW, is_history
from alerts.detection.expectations import findings
from alerts.detection.expectations.models import Expectation
from alerts.detection.expectations.schedules import EARLY, next_working_due
from alerts.detection.expectations.skips import skip_muted_runs, withdraw_skipped_misses
from alerts.facts.uptime.models import Uptime
from alerts.facts.workflows.models import Run, RunStatus, RunTiming
from alerts.routing.raising import Finding, raise_alerts
from deliveries.db.locks import alerts_lock
from deliveries.db.sql import update_rows
from deliveries.gathering import in_portions

WORKFLOWS_AT_ONCE = 500
# Were a long grace given again in full, nightly restarts would put a verdict off for ever.
LONGEST_EXTENSION = timedelta(minutes=15)


def watch_runs(
    uptime: Uptime, now: datetime, unreachable: Collection[str], read_until: Mapping[str, datetime]
) -> None:
    """A poll that fails once only delays the verdict. One that keeps failing is an alert of its own."""
    with alerts_lock():
        withdraw_skipped_misses(uptime.until)
    due = Expectation.objects.filter(look_at__lte=uptime.until)

    def watch(ids: Collection[int]) -> None:
        with alerts_lock():
            if expectations := list(due.filter(asset__among=ids).select_related("asset")):
                _watch(expectations, uptime, now, unreachable, read_until)

    in_portions(watch, sorted(due.values_list("asset", flat=True)), WORKFLOWS_AT_ONCE, now)


def _watch(
    expectations: Sequence[Expectation],
    uptime: Uptime,
    now: datetime,
    unreachable: Collection[str],
    read_until: Mapping[str, datetime],
) -> None:
    skip_muted_runs(expectations, uptime.until)
    running = _running([expected for expected in expectations if expected.longest], uptime)
    earlier = _earlier_starts(expectations)
    found = []
    for expected in expectations:
        if expected.asset.source in unreachable:
            _excuse(expected, uptime.until, f'the source "{expected.asset.source}" could not be reached')
            expected.unheard_until = uptime.until
            continue  # and look again next time, when it may be back
        _excuse(expected, uptime.first_at, "Tocsin was not running yet")
        # A poll reads the whole gap, so an outage loses none of its source's runs.
        back_at = None if expected.asset.source in read_until else uptime.back_at
        if back_at and _outlasted_the_next_run(expected, back_at):
            _excuse(expected, back_at, "Tocsin was down")
        pending = [
            *_missing(expected, back_at, earlier.get(expected.pk, expected.last_start)),
            *_hanging(expected, running[expected.pk], back_at),
        ]
        known_until = min(uptime.until, read_until.get(expected.asset.source, uptime.until))
        found += [finding for deadline, finding in pending if deadline < known_until]
        expected.look_at = min((deadline for deadline, _ in pending if deadline >= known_until), default=None)
    rows = [(e.pk, e.unheard_until, e.excuse, e.look_at) for e in expectations]
    update_rows(Expectation, ["asset", "unheard_until", "excuse", "look_at"], rows)
    raise_alerts(found, now)


def _excuse(expected: Expectation, until: datetime, why: str) -> None:
    """A run that was due while its report could not have been heard is not asked for."""
    if (due := expected.next_due()) and due <= until:
        expected.unheard_until = until
        expected.excuse = f"The run due at {findings.local(due, expected)} was not checked: {why}."


def _outlasted_the_next_run(expected: Expectation, back_at: datetime) -> bool:
    """Such an outage would put every frequent workflow in doubt, and their next runs will soon tell."""
    due, timetable = expected.next_due(), expected.timetable
    following = due and timetable and next_working_due(timetable, expected.holiday_window, due, None)
    return bool(following and following + expected.grace <= back_at)


def _earlier_starts(expectations: Collection[Expectation]) -> dict[int, datetime]:
    """The last start of each workflow that has not run under its present schedule, and so has none noted."""
    unnoted = [e.pk for e in expectations if e.timetable and (not e.last_start or e.last_start < e.since)]
    if not unnoted:
        return {}
    begun = Run.objects.filter(asset=OuterRef("asset")).exclude(status=RunStatus.PENDING).order_by("-at")
    latest = Expectation.objects.filter(asset__among=unnoted).values_list(Subquery(begun.values("id")[:1]))
    return {run.asset_id: run.begun_at for run in Run.objects.filter(id__in=latest).timings()}


def _missing(
    expected: Expectation, back_at: datetime | None, last_start: datetime | None
) -> Iterator[tuple[datetime, Finding]]:
    if due := expected.next_due():
        deadline = due + expected.grace
        if outage_end := back_at if back_at and back_at > due - EARLY else None:
            deadline = max(deadline, _late_reports_until(expected, outage_end))
        yield deadline, findings.missed(expected, due, deadline, outage_end, last_start)


def _late_reports_until(expected: Expectation, heard_again: datetime) -> datetime:
    return heard_again + min(expected.grace, LONGEST_EXTENSION)


def _hanging(
    expected: Expectation, runs: Collection[RunTiming], back_at: datetime | None
) -> Iterator[tuple[datetime, Finding]]:
    if expected.is_suspended or not expected.longest:
        return
    heard_again = max(filter(None, [back_at, expected.unheard_until]), default=None)
    for run in runs:
        deadline = run.begun_at + expected.longest
        # One left running from before the limit was set, or loaded as history, has most likely ended unheard.
        if max(deadline, run.reported_at) < expected.since or is_history(
            deadline, run.reported_at, run.late_at
        ):
            continue
        if heard_again and run.reported_at < heard_again:  # the report of its end may be on its way
            deadline = max(deadline, _late_reports_until(expected, heard_again))
        yield deadline, findings.overlong(expected, run, run.begun_at, expected.longest)


def _running(expectations: Collection[Expectation], uptime: Uptime) -> defaultdict[int, list[RunTiming]]:
    running = defaultdict(list)
    if expectations:
        oldest = min(
            (e.look_at or uptime.until) - e.longest - ALERT_WINDOW for e in expectations if e.longest
        )
        retried = Run.objects.filter(
            asset=OuterRef("asset"), run_id=OuterRef("run_id"), attempt__gt=OuterRef("attempt")
        )
        runs = Run.objects.filter(
            ~Exists(retried),
            asset__among=[e.pk for e in expectations],
            at__gte=oldest,
            status=RunStatus.RUNNING,
        )
        for run in runs.timings():
            running[run.asset_id].append(run)
    return running
