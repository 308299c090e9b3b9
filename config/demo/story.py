"""A bad night: one job breaks three more, another fails apart, one is stuck, and a table is half loaded."""

import random
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

CONFIGURATION = Path(__file__).with_name("tocsin.yaml")
ADMIN = "admin@example.com"
PLAYGROUND = "playground"
Api = Callable[[str, object], Any]  # posts a body to a route, or with None reads it

# In the order in which they run, each with its error on the bad night.
WORKFLOWS = {
    "extract_orders": (
        'Traceback (most recent call last):\n  File "jobs/extract_orders.py", line 41, in fetch\n'
        '    cursor.execute(QUERY)\npsycopg.errors.UndefinedColumn: column "discount_code" does not exist'
    ),
    "load_orders": "FileNotFoundError: no export in s3://landing/orders/ for this run",
    "customer_segments": "ValueError: the table orders has no rows for today",
    "daily_revenue": "AssertionError: revenue is 0.00, expected at least 1000.00",
    "sync_crm": "requests.exceptions.HTTPError: 401 Client Error: the API key has expired",
    "load_payments": "",
    "refresh_dashboards": "",
    "archive_logs": "",
}
_STUCK = "sync_inventory"
_LOCKED = "psycopg.errors.LockNotAvailable: canceling statement due to lock timeout"
_DAYS = 14
DAYS_OF_RUNS = 42
_ORDERS = {
    "type": "schema",
    "table": "shop.orders",
    "columns": [{"name": "id", "type": "bigint"}, {"name": "customer_id", "type": "bigint"}],
    "upstream": [{"name": "load_orders", "type": "pipeline", "source": "airflow"}],
}


def tell(api: Api) -> None:
    now = datetime.now(UTC)
    api("checks", {})  # sends the missed run, which `weeks` ended with
    _tell_of_the_stuck_job(api, now)
    api("runs", [nightly_run(workflow, now, error) for workflow, error in WORKFLOWS.items()])
    api("events", [_ORDERS, *_test_results(now), *_loads(now)])
    api("metrics", list(_batches(now)))
    api("checks", {})


def _tell_of_the_stuck_job(api: Api, now: datetime) -> None:
    """It has failed twelve times, someone is on it, and an earlier incident's note says what helped."""

    def report(*endings: tuple[timedelta, str]) -> str:
        """Returns the route of the latest incident."""
        runs = [
            {
                "workflow": _STUCK,
                "source": "cron",
                "run_id": f"{now - ago:%Y-%m-%dT%H:%M}",
                "status": "failed" if error else "successful",
                "started_at": (now - ago - timedelta(seconds=30 if error else 12)).isoformat(),
                "ended_at": (now - ago).isoformat(),
                "error": error,
            }
            for ago, error in endings
        ]
        api("runs", runs)
        api("checks", {})
        return f"incidents/{api(f'incidents?workflow={_STUCK}', None)['items'][0]['id']}"

    quarter, earlier_by = timedelta(minutes=15), timedelta(hours=14)
    earlier = report((earlier_by + quarter, _LOCKED), (earlier_by, ""))
    api(f"{earlier}/comments", {"text": "A forgotten transaction held the lock. Ending it was enough."})
    stuck = report((13 * quarter, ""), *((n * quarter, _LOCKED) for n in range(12, 0, -1)))
    for _ in range(100):  # an acknowledgement would withdraw a message that has not left yet
        if any(entry["type"] == "sent" for entry in api(stuck, None)["timeline"]):
            break
        time.sleep(0.1)
    api(f"{stuck}/assign", {"to": "ben@example.com"})
    api(f"{stuck}/acknowledge", {"for": "4h", "note": "The lock again. I am asking its owner."})


def _test_results(now: datetime) -> Iterator[dict[str, Any]]:
    for days_ago in range(_DAYS, -1, -1):
        for test in ("has_rows_for_today", "unique_id", "not_null_customer_id"):
            yield {
                "type": "test_result",
                "table": "shop.orders",
                "test": test,
                "status": "failed" if (test, days_ago) == ("has_rows_for_today", 0) else "success",
                "at": (now - timedelta(days=days_ago, minutes=27)).isoformat(),
            }


def _batches(now: datetime) -> Iterator[dict[str, Any]]:
    """A healthy stream, for the detectors to learn from."""
    chance = random.Random(0)
    for entity, usual_rows in (("invoices", 1200), ("customers", 300)):
        for hours_ago in range(24 * _DAYS, -1, -1):
            yield {
                "pipeline": "billing_cdc",
                "entity": entity,
                "at": (now - timedelta(hours=hours_ago)).isoformat(),
                "rows": round(usual_rows * chance.uniform(0.9, 1.1)),
                "latency_ms": round(chance.uniform(700, 900)),
            }


def _loads(now: datetime) -> Iterator[dict[str, Any]]:
    """The last one brings half of the usual rows."""
    chance = random.Random(0)
    for days_ago in range(DAYS_OF_RUNS, -1, -1):
        yield {
            "type": "table_metrics",
            "table": "shop.payments",
            "rows_written": round(48_000 * chance.uniform(0.95, 1.05) * (1 if days_ago else 0.5)),
            "at": (now - timedelta(days=days_ago, minutes=12)).isoformat(),
        }


def nightly_run(workflow: str, all_done: datetime, error: str = "") -> dict[str, Any]:
    """In its place among the night's jobs."""
    started = all_done - timedelta(minutes=5 * (len(WORKFLOWS) - list(WORKFLOWS).index(workflow)))
    return run(workflow, started, error)


def run(workflow: str, started: datetime, error: str = "") -> dict[str, Any]:
    seconds = 40 if error else random.Random(f"{workflow} {started:%j}").uniform(150, 240)
    return {
        "workflow": workflow,
        "source": "airflow",
        "run_id": f"scheduled__{started:%Y-%m-%dT%H:%M}",
        "metadata_id": f"{started:%j%H%M}",
        "status": "failed" if error else "successful",
        "started_at": started.isoformat(),
        "ended_at": (started + timedelta(seconds=seconds)).isoformat(),
        "error": error,
    }
