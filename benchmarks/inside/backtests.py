"""The time to accept events and to backtest a rule on them, and how soon a form shows progress."""

import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import orjson
from django.test import Client

from alerts.accounts.models import User
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.report import compare
from alerts.routing.rules.models import Rule
from alerts.web.pages.progress import END
from benchmarks.forms import RULE_FOR_EVERY_RUN
from benchmarks.inside import clock
from benchmarks.inside.inputs import FORMS
from benchmarks.measure import seconds
from tests.support.factories import Api, make_channel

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


def accept_and_replay(count: int, repeats: int) -> tuple[float, list[float]]:
    """The rule matches every event, which is the most that a replay can be asked."""
    make_channel("hook", url="https://example.com/hook")
    api, bodies = Api(), requests(count)
    api.get("alerts")  # imports the application
    rule = Rule(name="Tests", sources=["test_case"], destinations=[{"channel": "hook"}])
    rule.triggers = [{"test_case_status": []}]

    def accept() -> None:
        for body in bodies:
            assert api.post("events", body).status_code < 300

    def replay() -> None:
        history = History(datetime.now(UTC))
        assert compare(history, Plan(history), Plan(history, rule)).changed

    return seconds(accept, clock.now), [seconds(replay, clock.now) for _ in range(repeats)]


def forms() -> dict[str, tuple[float, float, float]]:
    """On the survey's data: seconds to the first progress, at most between its moves, and to the result."""
    browser = Client()
    browser.force_login(User.objects.earliest("id"))
    browser.get("/rules/new/")  # imports the application
    failures = {"trigger": "pipeline_status", "trigger-pipeline_status": "failed"}
    posts = {"/backtest/rule/?whole": RULE_FOR_EVERY_RUN | failures}
    posts |= {url: FORMS[url] for url in ("/backtest/workflow/1/", "/settings/smart-alerts/1/simulate/")}
    found = {}
    for url, fields in posts.items():
        began, first_seen = time.perf_counter(), dict[bytes, float]()
        for piece in browser.post(url, fields).streaming_content:  # type: ignore[attr-defined]
            first_seen.setdefault(piece, time.perf_counter() - began)
        assert piece.endswith(END.encode()), piece
        assert b"t-note t-bad" not in piece, piece
        times = list(first_seen.values())
        found[url] = times[0], max(later - earlier for earlier, later in pairwise(times)), times[-1]
    return found
