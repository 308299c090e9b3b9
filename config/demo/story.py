"""Two quiet weeks, then a bad night: one job breaks three more, another fails apart, and a third is stuck."""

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
_WORKFLOWS = {
    "extract_orders": (
        'Traceback (most recent call last):\n  File "jobs/extract_orders.py", line 41, in fetch\n'
        '    cursor.execute(QUERY)\npsycopg.errors.UndefinedColumn: column "discount_code" does not exist'
    ),
    "load_orders": "FileNotFoundError: no export in s3://landing/orders/ for this run",
    "customer_segments": "ValueError: the table orders has no rows for today",
    "daily_revenue": "AssertionError: revenue is 0.00, expected at least 1000.00",
    "sync_crm": "requests.exceptions.HTTPError: 401 Client Error: the API key has expired",
    "refresh_dashboards": "",
    "archive_logs": "",
}
_STUCK = "sync_inventory"
_LOCKED = "psycopg.errors.LockNotAvailable: canceling statement due to lock timeout"
_DAYS = 14
# It has no alert, so nobody heard of these: something for Overview and a backtest to find.
_UNHEARD = {("archive_logs", days_ago): "OSError: No space left on device" for days_ago in (3, 4, 8, 11)}
_ORDERS = {
    "type": "schema",
    "table": "shop.orders",
    "columns": [{"name": "id", "type": "bigint"}, {"name": "customer_id", "type": "bigint"}],
    "upstream": [{"name": "load_orders", "type": "pipeline", "source": "airflow"}],
}


def tell(api: Api) -> None:
    now = datetime.now(UTC)
    _tell_of_the_stuck_job(api, now)
    api("runs", list(_runs(now)))
    api("events", [_ORDERS, *_test_results(now)])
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
    api(f"{stuck}/assign", {"to": "on-call@example.com"})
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


def _runs(now: datetime) -> Iterator[dict[str, Any]]:
    chance = random.Random(0)
    for days_ago in range(_DAYS, -1, -1):
        for place, (workflow, last_error) in enumerate(_WORKFLOWS.items()):
            started = now - timedelta(days=days_ago, minutes=5 * (len(_WORKFLOWS) - place))
            error = _UNHEARD.get((workflow, days_ago), "") if days_ago else last_error
            yield {
                "workflow": workflow,
                "source": "airflow",
                "run_id": f"scheduled__{started:%Y-%m-%dT%H:%M}",
                "metadata_id": str(4700 + (_DAYS - days_ago) * len(_WORKFLOWS) + place),
                "status": "failed" if error else "successful",
                "started_at": started.isoformat(),
                "ended_at": (
                    started + timedelta(seconds=40 if error else chance.uniform(150, 240))
                ).isoformat(),
                "error": error,
            }
