"""Messages and their alerts, made without a database."""

from datetime import UTC, datetime, timedelta

from channels.message import AssetInfo, Item, Message, RunInfo

NOW = datetime(2027, 1, 2, 2, 3, 10, tzinfo=UTC)


def traceback(last_line="KeyError: 'id'", size=2000, code="row = transform(row)"):
    frame = f'  File "/opt/jobs/load_orders.py", line 42, in step\n    {code}\n'
    return f"Traceback (most recent call last):\n{frame * (size // len(frame) + 1)}{last_line}"


def failure(number=1, name=None, error="KeyError: 'id'", **fields):
    name = name or f"load_orders_{number}"
    run = RunInfo(
        run_id=f"2027-01-02T02:{number % 60:02}",
        attempt=1,
        status="failed",
        metadata_id=str(4710 + number),
        started_at=NOW - timedelta(minutes=3),
        ended_at=NOW,
        error=error,
        url=f"https://airflow.example.com/runs/{number}",
    )
    defaults = {
        "id": number,
        "kind": "run_failed",
        "severity": "critical",
        "state": "open",
        "title": f"{name} failed",
        "summary": error,
        "url": f"https://tocsin.example.com/alerts/{number}/",
        "raised_at": NOW,
        "occurred_at": NOW,
        "asset": AssetInfo(number, "pipeline", "airflow-prod", name),
        "run": run,
    }
    return Item(**defaults | fields)


def finding(number=1, **fields):
    defaults = {
        "kind": "test_failed",
        "severity": "warning",
        "title": "not_null_id failed on shop.orders",
        "summary": "12 rows have no id.",
        "asset": AssetInfo(number, "table", "warehouse", "shop.orders"),
        "details": {"affected_rows": 12},
        "run": None,
    }
    return failure(number, **defaults | fields)


def failures(count, error="KeyError: 'id'"):
    return [failure(number, error=error) for number in range(1, count + 1)]


def message(items=None, **fields):
    items = [failure()] if items is None else items
    defaults = {
        "id": "msg_1",
        "topic": "raised",
        "subject": f"Job Failure Alert - {len(items)} Failed Job{'s' * (len(items) != 1)}",
        "items": items,
        "url": "https://tocsin.example.com/messages/7/",
        "created_at": NOW,
        "total": len(items),
        "address": "ana@example.com",
        "installation_id": "installation-1",
        "own_subject": "subject" in fields,
    }
    return Message(**defaults | fields)
