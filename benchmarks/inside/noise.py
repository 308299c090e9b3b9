"""A month replayed through intake, judging and delivery, on a moved clock and to loopback receivers."""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from math import inf, log
from typing import Any

import time_machine
from django.utils import timezone

from alerts.detection.escalation import advance
from alerts.incidents.alerts.models import Alert, Incident, State
from alerts.incidents.life import HEALTHY_FOR
from alerts.routing.incidents import actions
from benchmarks.month import DAY, Month, Run
from channels.message import Topic
from deliveries.backlog import next_due
from deliveries.models import Notice
from tests.support.factories import deliver, make_channel, make_workflow, report, subscribe
from tests.support.pagers import pages_in
from tests.support.receivers import HttpReceiver

START = datetime(2027, 3, 1, tzinfo=UTC)
ACKNOWLEDGED = 0.8  # of pages, after 10 minutes at the median
_PAUSE = timedelta(seconds=2)  # channels leave a gap between two requests


def replay(seed: int, jobs: int = 400, days: int = 30) -> dict[str, dict[str, int]]:
    """Counts for each kind of problem."""
    month = Month(seed, jobs, days)
    with HttpReceiver() as receiver, time_machine.travel(START) as clock:
        team = _Team(month, receiver, clock, seed)
        team.live()
        return _count(month, receiver)


def _minute(moment: datetime | None) -> float:
    return (moment - START) / timedelta(minutes=1) if moment else inf


class _Team:
    """Each squad has a pager and a chat channel for its own jobs. One webhook hears of all."""

    def __init__(self, month: Month, receiver: HttpReceiver, clock: Any, seed: int) -> None:
        self._month, self._receiver, self._clock, self._chance = month, receiver, clock, random.Random(seed)
        self._acknowledging: list[tuple[float, str]] = []
        self._read = 0
        hook, channels = self._channel("hook", "webhook"), {}
        for squad in {job.squad for job in month.jobs}:
            pager = self._channel(f"pager{squad}", "pagerduty", routing_key="k" * 32)
            channels[squad] = pager, self._channel(f"chat{squad}", "slack"), hook
        for job in month.jobs:
            for channel in channels[job.squad]:
                asset = subscribe(job.name, channel)
            asset.upstream.add(*(make_workflow(one.name) for one in job.inputs))

    def _channel(self, name: str, type: str, **settings: str) -> Any:
        return make_channel(name, type, pace="immediate", url=self._receiver.url(name), **settings)

    def live(self) -> None:
        """Successes that end nothing are reported with the next run that matters, which saves hours."""
        waiting, failing = [], set()
        for minute, ended in groupby(enumerate(self._month.runs), key=lambda pair: pair[1].ends):
            matters = False
            for number, run in ended:
                waiting.append(_report_of(number, run))
                matters |= run.problem is not None or run.job in failing
                (failing.discard if run.problem is None else failing.add)(run.job)
            if matters:
                self._wait_until(minute)
                report(*waiting)
                waiting.clear()
                self._send()
        self._wait_until(self._month.runs[-1].ends + DAY)

    def _wait_until(self, minute: float) -> None:
        while (due := self._next_due()) < minute:
            self._move_to(due)
            while self._acknowledging and self._acknowledging[0][0] <= due:
                _, run_id = heapq.heappop(self._acknowledging)
                paged = Alert.objects.filter(run__run_id=run_id, incident__state=State.OPEN)
                actions.acknowledge(list(paged.values_list("incident", flat=True)), "on call")
            self._send()
        self._move_to(minute)

    def _next_due(self) -> float:
        due, unresolved = next_due(), Incident.objects.filter(resolved_at=None)
        times = [due.notice, due.message]
        for until, recovered_at in unresolved.values_list("acknowledged_until", "recovered_at"):
            times += [until, recovered_at and recovered_at + HEALTHY_FOR]
        return min([*map(_minute, times), *(minute for minute, _ in self._acknowledging[:1])])

    def _move_to(self, minute: float) -> None:
        self._clock.move_to(max(START + timedelta(minutes=minute), timezone.now()) + _PAUSE)

    def _send(self) -> None:
        advance()
        deliver()
        for request in self._receiver.requests[self._read :]:
            self._read += 1
            is_page = request.path.startswith("/pager") and request.json["event_action"] == "trigger"
            if is_page and self._chance.random() < ACKNOWLEDGED:
                minute = _minute(timezone.now()) + self._chance.lognormvariate(log(10), 0.9)
                heapq.heappush(self._acknowledging, (minute, _run_id(request.json)))


def _report_of(number: int, run: Run) -> dict[str, str]:
    ended = START + timedelta(minutes=run.ends)
    return {
        "workflow": run.job.name,
        "run_id": str(number),
        "status": "successful" if run.problem is None else "failed",
        "error": run.error,
        "started_at": (ended - timedelta(minutes=run.job.length)).isoformat(),
        "ended_at": ended.isoformat(),
    }


def _run_id(page: Any) -> str:
    return str(page["payload"]["custom_details"]["run_id"])


def _count(month: Month, receiver: HttpReceiver) -> dict[str, dict[str, int]]:
    counts = defaultdict[str, Counter[str]](Counter)

    def add(name: str, problems: Iterable[Any]) -> None:
        for problem in problems:
            counts[month.kinds[problem]][name] += 1

    def place_of(run_id: str) -> tuple[int | None, int]:
        run = month.runs[int(run_id)]
        return run.problem, run.job.squad

    failed = [run for run in month.runs if run.problem is not None]
    places = {(run.problem, run.job.squad) for run in failed}
    paged = []
    for squad in {job.squad for job in month.jobs}:
        pages, still_open = pages_in([request.json for request in receiver.requests_to(f"pager{squad}")])
        paged += [place_of(_run_id(page)) for page in pages]
        counts["all"]["left open"] += len(still_open)
    # A chat message names no run ids, so Tocsin's own record says what it was about.
    sent = Notice.objects.filter(state=Notice.State.SENT, channel__name__startswith="chat")
    about = dict(Alert.objects.values_list("id", "run__run_id"))
    chatted = {(envelope, place_of(about[pk])) for envelope, pk in sent.values_list("envelope", "alert_id")}
    bodies = [request.json for request in receiver.requests_to("hook")]
    # A reminder names its alert again.
    hooked = {alert["id"]: alert for body in reversed(bodies) for alert in body["data"]["alerts"]}.values()
    blamed = [
        (place_of(a["run"]["run_id"])[0], place_of(about[a["caused_by"]])[0])
        for a in hooked
        if a["caused_by"]
    ]
    reminders = Notice.objects.filter(
        state=Notice.State.SENT,
        channel__name__startswith="pager",
        topic=Topic.RAISED,
        step=Notice.REOPENING_STEP,
    )
    changes = list(_changes_of_state(month))

    add("problems", {run.problem for run in failed})
    add("destinations", (problem for problem, _ in places))
    add("failed runs", (run.problem for run in failed))
    add("at the webhook", (place_of(alert["run"]["run_id"])[0] for alert in hooked))
    add("pages", (problem for problem, _ in paged))
    add("reminders", (place_of(about[pk])[0] for pk in reminders.values_list("alert_id", flat=True)))
    add("chat messages", (problem for _, (problem, _) in chatted))
    add("not paged", (problem for problem, _ in places - set(paged)))
    add("not in chat", (problem for problem, _ in places - {place for _, place in chatted}))
    add("causes", (problem for problem, _ in blamed))
    add("wrong causes", (problem for problem, cause in blamed if cause != problem))
    add("changes of state", (problem for problem, _ in changes))
    add("changes to down", (problem for problem, is_down in changes if is_down))
    return {kind: dict(counted) for kind, counted in counts.items()}


def _changes_of_state(month: Month) -> Iterator[tuple[int, bool]]:
    """Healthchecks' rule: a message when a job goes down, and one when it is up again."""
    down = {}
    for run in month.runs:
        if run.problem is not None and run.job not in down:
            down[run.job] = run.problem
            yield run.problem, True
        elif run.problem is None and run.job in down:
            yield down.pop(run.job), False
