"""The weeks before the bad night, lived through at speed: jobs fail, people are paged, answer and recover."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from alerts.detection.check.check import run_check
from alerts.detection.check.models import BY_SCHEDULE
from alerts.detection.expectations.watch import watch_runs
from alerts.detection.judging import judge_backlog
from alerts.detection.silence import judge_silence
from alerts.facts.uptime.models import Uptime
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.incidents.alerts.models import Incident
from alerts.routing.incidents.actions import acknowledge
from alerts.routing.rotations.rota import Rota
from config.demo.clock import Clock
from config.demo.story import DAYS_OF_RUNS, WORKFLOWS, nightly_run, run
from deliveries.courier import Courier

_MISSING = "export_to_bank"
# Each workflow's error, and how many days ago it struck. Nobody hears of the last: Overview finds that.
_TROUBLE = {
    "sync_crm": ("requests.exceptions.HTTPError: 429 Too Many Requests", (40, 34, 27, 22, 17, 13, 9, 6, 2)),
    "extract_orders": ("psycopg.OperationalError: the server closed the connection", (37, 25, 15, 5)),
    "refresh_dashboards": ("TimeoutError: the extract took over 600 seconds", (31, 19, 8)),
    "daily_revenue": ("KeyError: no exchange rate for CHF", (29, 11)),
    "archive_logs": ("OSError: No space left on device", (12, 4, 3)),
}


class _Failure(NamedTuple):
    at: datetime
    workflow: str
    error: str


class Weeks:
    def __init__(self, clock: Clock, now: datetime) -> None:
        self._clock, self._now, self._chance = clock, now, random.Random(0)
        self._to_come = list(_routine(now))
        Uptime.objects.create(pk=1, first_at=timezone.now(), until=timezone.now())

    def live(self) -> None:
        for failure in sorted(self._failures()):
            self._live_through(failure)
        self._report(self._now)
        judge_silence(lambda uptime, now: watch_runs(uptime, now, (), {}))

    def _failures(self) -> Iterator[_Failure]:
        """At any hour, but each is over before the next nightly run."""
        for workflow, (error, days) in _TROUBLE.items():
            for days_ago in days:
                ago = timedelta(days=days_ago, hours=-self._chance.uniform(1, 19))
                yield _Failure(self._now - ago, workflow, error)

    def _live_through(self, failure: _Failure) -> None:
        at, workflow, error = failure
        self._report(at, run(workflow, at - timedelta(minutes=1), error))
        run_check(BY_SCHEDULE)
        Courier().run(horizon=timedelta())
        if workflow != "archive_logs":
            at += timedelta(minutes=self._chance.uniform(3, 35))
            self._clock.set(at)
            rota = Rota()
            [on_call] = rota.duty(next(iter(rota.rotations)), at).people
            acknowledge(list(Incident.objects.filter(resolved_at=None).values_list("id", flat=True)), on_call)
        at += timedelta(minutes=self._chance.uniform(15, 150))
        self._report(at + timedelta(minutes=5), run(workflow, at))

    def _report(self, at: datetime, *runs: dict[str, Any]) -> None:
        """With the routine runs that have ended by then."""
        self._clock.set(at)
        Uptime.objects.update(until=at)
        ended = [one for one in self._to_come if datetime.fromisoformat(one["ended_at"]) <= at]
        self._to_come = [one for one in self._to_come if one not in ended]
        store_runs(RUN_REPORTS.validate_python([*ended, *runs]))
        judge_backlog()


def _routine(now: datetime) -> Iterator[dict[str, Any]]:
    for days_ago in range(DAYS_OF_RUNS, 0, -1):
        for workflow in WORKFLOWS:
            yield nightly_run(workflow, now - timedelta(days=days_ago))
    for hours_ago in range(7, 24 * 7, 6):  # the one that was due an hour ago never came
        yield run(_MISSING, now - timedelta(hours=hours_ago))
