"""`python -m benchmarks.backtests [EVENTS]`: CPU time to accept events, and to backtest a rule on them."""

import os
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta

import django
import orjson

PER_REQUEST = 500


def requests(count: int) -> list[bytes]:
    """Results of 1,000 tests on 200 tables, spread over 29 days. One in eleven fails."""
    now = datetime.now(UTC)
    events = [
        {
            "type": "test_result",
            "table": f"table_{number % 200}",
            "test": f"test_{number % 1000}",
            "status": "failed" if number % 11 == 0 else "success",
            "at": now - timedelta(days=29) * (1 - number / count),
        }
        for number in range(count)
    ]
    return [orjson.dumps(events[start : start + PER_REQUEST]) for start in range(0, count, PER_REQUEST)]


def measure(count: int) -> None:
    from django.core.management import call_command

    from alerts.backtest.history import History
    from alerts.backtest.plan import Plan
    from alerts.backtest.report import compare
    from alerts.rules.models import Rule
    from tests.support.factories import Api, make_channel

    call_command("migrate", verbosity=0)
    make_channel("hook", url="https://example.com/hook")
    api, bodies = Api(), requests(count)
    api.get("alerts")  # imports the application
    began = time.process_time()
    for body in bodies:
        assert api.post("events", body).status_code < 300
    print(f"Accepting {count:,} events: {time.process_time() - began:.2f} s of CPU")

    for label, statuses in (("failures", ["failed"]), ("every event", [])):
        rule = Rule(name="Tests", sources=["test_case"], destinations=[{"channel": "hook"}])
        rule.triggers = [{"test_case_status": statuses}]
        began = time.process_time()
        history = History(datetime.now(UTC))
        [row] = compare(history, Plan(history), Plan(history, rule)).changed
        print(f"Backtest of a rule on {label}: {time.process_time() - began:.2f} s of CPU, {row.proposed}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("DATABASE_URL", None)
        os.environ.pop("REDIS_URL", None)
        os.environ.update(TOCSIN_HOME=scratch, DJANGO_SETTINGS_MODULE="config.settings")
        django.setup()
        from django.conf import settings

        settings.ALLOWED_HOSTS = ["testserver"]
        measure(int(sys.argv[1]) if sys.argv[1:] else 100_000)
