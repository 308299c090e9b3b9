"""From what monitors make of their loads to the alerts that begin and end. One alert for each episode."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from alerts.detection.tables import findings, freshness
from alerts.detection.tables.points import Report
from alerts.detection.tables.tables import OpenAlert, Table, Watched
from alerts.detection.tables.volume import Outcome
from alerts.incidents.news import REMEMBERED_FOR
from alerts.routing.raising import Finding

# For a source that was late together with another, and whose load may follow that one's.
_TIME_TO_CATCH_UP = timedelta(hours=3)


class Verdicts:
    """A monitor's `told` lists the signatures of the alerts that its present episode has had."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._found = defaultdict[int, list[Finding]](list)  # by table
        self._ended: dict[int, datetime] = {}  # by monitor

    def of_load(self, monitor: Watched, table: Table, outcome: Outcome, report: Report | None = None) -> None:
        """For a load that is news."""
        if outcome.is_normal:
            self.end(monitor, outcome.reading.at)
        elif outcome.reading.direction and not table.retired_at:
            finding, told = findings.unusual(monitor, table, outcome), monitor.state.get("told", [])
            if report:
                details = {**finding.details, "event_id": report.id, "is_bot": report.is_bot}
                finding = finding._replace(details=details, late_at=report.late_at)
            if finding.signature not in told and not self._is_known(finding, table):
                monitor.state["told"] = [*told, finding.signature]
                self._found[table.id].append(finding)

    def of_freshness(self, table: Table) -> None:
        """After loads, or a change of what is expected."""
        monitors = table.of_freshness
        fresh = [m for m in monitors if m.state.get("told") and not freshness.is_overdue(m, table, self._now)]
        for monitor in fresh:
            self.end(monitor, self._now)
        for monitor in monitors:
            was_covered = bool(fresh) and monitor.state.pop("covered", False)
            if was_covered:
                monitor.state.pop("told", None)
            freshness.arm(monitor, table, self._now)
            if was_covered and monitor.look_at:
                monitor.state["not_before"] = (self._now + _TIME_TO_CATCH_UP).timestamp()

    def end(self, monitor: Watched, at: datetime) -> None:
        if monitor.state.pop("told", None):
            self._ended.setdefault(monitor.id, at)
            self._found[monitor.asset_id] = [
                f._replace(resolved_at=self._now, recovered_at=at)
                if f.details["monitor_id"] == monitor.id and not f.resolved_at
                else f
                for f in self._found[monitor.asset_id]
            ]

    def carry_out(self, tables: Collection[Table]) -> None:
        findings.end_alerts(tables, self._ended, self._now)
        findings.raise_for_tables([f for found in self._found.values() for f in found], self._now)

    def _is_known(self, finding: Finding, table: Table) -> bool:
        """Another of the table's monitors has just seen the same, most likely in the same load."""
        standing: list[OpenAlert | Finding] = [f for f in self._found[table.id] if not f.resolved_at]
        standing += [alert for alert in table.alerts if alert.details["monitor_id"] not in self._ended]
        return any(
            (other.problem, other.signature) == (finding.problem, finding.signature)
            and finding.occurred_at - other.occurred_at < REMEMBERED_FOR
            for other in standing
        )
