"""Report a dbt invocation from its artifacts: results, freshness, lineage, owners and schemas."""

import argparse
import gc
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from alerts.intake.dbt.artifacts import BrokenArtifactError
from alerts.intake.dbt.exit_status import account_for_exit
from alerts.intake.dbt.invocation import Reports, read_target
from config.client.environment import environment_field
from config.client.masking import prepare_masking
from config.client.reporter import ReportSender
from config.client.server import Report
from config.client.words import ENVIRONMENT_HELP, WHERE_TO, say

ROUTE = "/api/v1/dbt"
PATIENCE = timedelta(seconds=60)
LARGEST_BODY = 16 * 1024 * 1024  # the server takes 20 MB


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    gc.disable()  # a manifest is millions of objects and no garbage; looking for some doubles the time
    prepare_masking()
    try:
        reports = read_target(options.target, options.workflow)
    except BrokenArtifactError as error:
        say(f"{error}. Nothing was reported.")
        return 1
    account_for_exit(reports, options.exit_status, datetime.now(timezone.utc))
    for remark in reports.remarks:
        say(remark)
    if not reports.runs and not reports.events:
        say(f"There is nothing to report in {options.target}. Is it dbt's target folder?")
        return 1

    reporter = ReportSender.from_environment()
    requests = _requests(reports.runs, reports.events, environment_field(options.environment))
    if problem := reporter.deliver(list(requests), PATIENCE):
        say(problem)
        return 1 if reporter.has_lost_one else 0
    sys.stdout.write(_summary(reports))
    return 0


def _requests(runs: list[Any], events: list[Any], shared: dict[str, str]) -> Iterator[Report]:
    """One request, unless it would be too large. The runs go last, after the lineage that explains them."""
    report = Report.of(ROUTE, {"runs": runs, "events": events, **shared})
    if len(report.body) <= LARGEST_BODY or len(events) < 2:
        yield report.compressed()
    else:
        yield from _requests([], events[: len(events) // 2], shared)
        yield from _requests(runs, events[len(events) // 2 :], shared)


def _summary(reports: Reports) -> str:
    lines = [f"{run['workflow']}: {run['status']}" for run in reports.runs]
    kinds = [event.get("asset_type", event["type"]) for event in reports.events]
    tables, tests, schemas = map(kinds.count, ("asset", "test_result", "schema"))
    return "\n".join([*lines, f"Tables: {tables:,}. Test results: {tests:,}. Schemas: {schemas:,}.\n"])


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tocsin report_dbt",
        description=__doc__,
        epilog=WHERE_TO,
    )
    parser.add_argument("target", metavar="TARGET_DIR", type=Path, help="dbt's target folder")
    parser.add_argument(
        "--workflow",
        type=str.strip,
        default="",
        help="the workflow's name (default: from the project and command)",
    )
    parser.add_argument(
        "--exit-status",
        type=int,
        default=0,
        help="dbt's own, so that a crash without results is a failure too",
    )
    parser.add_argument("--environment", help=ENVIRONMENT_HELP)
    return parser.parse_args(arguments)
