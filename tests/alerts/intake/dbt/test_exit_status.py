"""Which artifacts can explain dbt's exit status. The real ones hold a stale source, then a failed build."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from alerts.intake.dbt.exit_status import account_for_exit
from alerts.intake.dbt.invocation import read_target
from tests.support.dbt import copy_artifacts

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)


def is_reported_as_crash(target, last, **artifacts):
    """`last` was written with the manifest. Each artifact has its age in minutes, and keys to change."""
    for path in target.glob("*.json"):
        document = json.loads(path.read_text())
        if path.stem == "manifest":
            document["metadata"]["invocation_id"] = last
        elif path.stem in artifacts:
            age, changes = artifacts[path.stem]
            ended_at = (NOW - timedelta(minutes=age)).isoformat()
            document["metadata"] |= {"generated_at": ended_at, "invocation_id": path.stem}
            document |= changes
        else:
            path.unlink()
            continue
        path.write_text(json.dumps(document))
    reports = read_target(target, "nightly")
    account_for_exit(reports, 1, NOW)
    return any(run.get("error", "").startswith("dbt exited with status 1") for run in reports.runs)


GOOD = {"results": [{"unique_id": "model.shop.orders", "status": "success"}], "elapsed_time": 3 * 3600}
DAYS = 3 * 24 * 60


@pytest.mark.parametrize(
    ("last", "artifacts", "crash"),
    [
        ("sources", {"sources": (1, {})}, False),
        ("sources", {"sources": (DAYS, {})}, True),
        ("a build that died", {"sources": (1, {})}, True),
        ("run_results", {"sources": (1, {}), "run_results": (0, {"results": []})}, True),
        ("catalog", {"sources": (2, {}), "catalog": (1, {})}, False),
        ("run_results", {"sources": (182, {}), "run_results": (1, GOOD)}, False),
        ("run_results", {"sources": (DAYS, {}), "run_results": (1, GOOD)}, True),
        ("a later `dbt ls`", {"run_results": (1, {})}, False),
        ("run_results", {"run_results": (DAYS, {})}, True),
    ],
)
def test_only_a_failure_of_this_job_explains_the_status(dbt_target, tmp_path, last, artifacts, crash):
    assert is_reported_as_crash(copy_artifacts(dbt_target, tmp_path), last, **artifacts) == crash
