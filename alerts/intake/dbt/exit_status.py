"""dbt's exit status against its artifacts. It leaves those of earlier commands in place when it dies."""

import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from alerts.intake.dbt.invocation import SOURCE, Report, Reports
from alerts.intake.dbt.times import read_time

LONGEST_PAUSE = timedelta(hours=1)  # between the commands of one job, the report included


def account_for_exit(reports: Reports, exit_status: int, now: datetime) -> None:
    """Add a failed run, unless an artifact of this job says why dbt failed."""
    if not exit_status or _explains(reports, list(_of_this_job(reports.runs, now)), exit_status):
        return
    # Results without any node are what dbt 2 writes on a compile error.
    reports.runs = [run for run in reports.runs if run["status"] != "skipped"]
    reports.runs.append(
        {
            "workflow": reports.workflow,
            "source": SOURCE,
            "run_id": str(uuid.uuid4()),
            "status": "failed",
            "ended_at": now.isoformat(),
            "error": f"dbt exited with status {exit_status}, and its artifacts do not say why. See its log.",
        }
    )


def _of_this_job(runs: list[Report], now: datetime) -> Iterator[Report]:
    """Newest first, for as long as each ended shortly before the next began."""
    for run in sorted(runs, key=lambda run: _time(run["ended_at"]), reverse=True):
        if _time(run["ended_at"]) < now - LONGEST_PAUSE:
            return
        now = _time(run["started_at"])
        yield run


def _explains(reports: Reports, runs: list[Report], exit_status: int) -> bool:
    """dbt exits with 1 after writing an artifact that says what failed, and with 2 when it broke off."""
    failed = [run for run in runs if run["status"] not in ("successful", "skipped")]
    own = [run for run in failed if run["workflow"] == reports.workflow]
    if exit_status == 1:
        return bool(own or (failed and not reports.last_left_nothing))
    return bool(own) and own[0] is runs[0]


def _time(text: str) -> datetime:
    moment = read_time(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)
