"""Reminders and steps. `alerts.routing.escalation.runs` decides, as it does on the live path."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from heapq import heappop, heappush

from alerts.common.alert_window import ALERT_WINDOW
from alerts.incidents.life import Life
from alerts.incidents.news import REMEMBERED_FOR
from alerts.insight.backtest.causes import Causes
from alerts.insight.backtest.incidents import Incidents
from alerts.insight.backtest.outbox import Outbox
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.tracked import (
    AWAITING_CHECK,
    CANCELLED,
    COVERED,
    REPEATS,
    SENT,
    WAITING,
    Pending,
    Tracked,
)
from alerts.routing.escalation import runs
from alerts.routing.escalation.runs import Run, Taken, Try
from alerts.routing.escalation.schedule import GATHERING, EscalationStep, Position, progress_together
from alerts.routing.resolver.steps import DueStep, Stop, routes_to, to_remind
from deliveries.models import Notice

_Pair = tuple[Life, int]  # an incident and a policy's id


class Escalations:
    def __init__(self, plan: Plan, incidents: Incidents, causes: Causes, outbox: Outbox) -> None:
        self._plan, self._incidents, self._causes, self._outbox = plan, incidents, causes, outbox
        self._policies = defaultdict[Life, set[int]](set)
        self._tries = defaultdict[Life, deque[tuple[datetime, Tracked]]](deque)
        self._runs: dict[_Pair, Run] = {}
        self._due: list[tuple[datetime, int, int, Life]] = []  # a run that has moved on stays listed
        self._unheard: deque[tuple[datetime, Tracked]] = deque()  # with the check that finds that out

    @property
    def next_due(self) -> datetime | None:
        if self._unheard:
            return min(self._unheard[0][0], self._due[0][0]) if self._due else self._unheard[0][0]
        return self._due[0][0] if self._due else None

    def note_raised(self, alert: Tracked, now: datetime) -> None:
        if not (life := alert.life):
            return
        if new := self._plan.policies.get(alert.sort, set()) - self._policies[life]:
            self._policies[life] |= new
            self._start(life, now)
        is_unheard = not alert.withheld and self._plan.is_unheard(alert.sort)
        if is_unheard and (check := self._plan.checks.first_from(now)):
            self._unheard.append((check, alert))

    def note_tries(self, alerts: Iterable[Tracked], now: datetime) -> None:
        lives = {}
        for alert in alerts:
            if (life := alert.life) and not life.resolved_at:
                self._tries[life].append((now, alert))
                lives[life] = True
        for life in lives:
            self._start(life, now)

    def _start(self, life: Life, now: datetime) -> None:
        if not (tries := self._tries.get(life)):
            return
        while tries and tries[0][0] < now - ALERT_WINDOW:
            tries.popleft()
        reopened_at = self._incidents.reopened_at.get(life)
        for policy in self._policies[life]:
            if runs.may_start(life, last := self._runs.get((life, policy)), now):
                attempts = (Try(at, alert.id, alert.item.raised_at, alert.resolved_at) for at, alert in tries)
                if first := next(
                    (one for one in attempts if runs.starts(life, last, reopened_at, one)), None
                ):
                    latest = self._latest(life)
                    muted = latest and self._outbox.muted(latest, now)
                    started_at = (muted.until or now) if muted else first.at
                    self._set((life, policy), Run(life.opening, started_at, timedelta(), now))

    def _set(self, pair: _Pair, run: Run) -> None:
        self._runs[pair] = run
        if run.due_at:
            heappush(self._due, (run.due_at, pair[0].id, pair[1], pair[0]))

    def _latest(self, life: Life) -> Tracked | None:
        """As `facts.latest_alerts`."""
        over = None
        for alert in reversed(self._incidents.alerts[life]):
            if not (alert.withheld or alert.acknowledged):
                if not alert.resolved_at:
                    return alert
                over = over or alert
        return over

    def advance(self, now: datetime) -> None:
        while self._unheard and self._unheard[0][0] <= now:
            if not (alert := self._unheard.popleft()[1]).taken:
                self.note_tries([alert], now)
        while self._due and self._due[0][0] <= now and not self._is_running(*self._due[0]):
            heappop(self._due)
        if not self._due or self._due[0][0] > now:
            return
        near: dict[_Pair, Run] = {}
        while self._due and self._due[0][0] <= now + GATHERING:
            due_at, pk, policy, life = heappop(self._due)
            if self._is_running(due_at, pk, policy, life):
                near[life, policy] = self._runs[life, policy]
        for pair in [pair for pair in near if self._is_answered(*pair, now)]:
            run, delays = near.pop(pair), (step.after for step in self._plan.timetables[pair[1]])
            started_at, due_at = runs.wait_afresh(run.done, delays, now)
            self._set(pair, run._replace(started_at=started_at, due_at=due_at if due_at > now else None))
        self._move_on(near, now)

    def _is_running(self, due_at: datetime, _id: int, policy: int, life: Life) -> bool:
        run = self._runs[life, policy]
        return run.due_at == due_at and run.opening == life.opening and not runs.why_stopped(life)

    def _cause(self, life: Life) -> Life | None:
        cause = self._causes.of(life)
        return cause if cause and not cause.resolved_at else None

    def _notices(self, life: Life, now: datetime) -> Iterator[Pending]:
        """Those that would be stored by now. A check comes before the steps of its moment."""
        alerts = self._incidents.alerts[life]
        notices = (n for alert in alerts for n in alert.notices if not n.only_follows)
        return (n for n in notices if n.state is not AWAITING_CHECK or n.due_at == now)

    def _is_answered(self, life: Life, policy: int, now: datetime) -> bool:
        if not (cause := self._cause(life)) or not cause.acknowledged_at:
            return False
        hearers = {n.place for n in self._notices(life, now) if not n.step and n.state is not CANCELLED}
        heard = {notice.place for notice in self._notices(cause, now) if notice.state is SENT}
        return runs.is_answered(life, cause, hearers, heard, policy in self._policies[cause], now)

    def _move_on(self, near: dict[_Pair, Run], now: datetime) -> None:
        positions = [Position(policy, run.started_at, run.done) for (_, policy), run in near.items()]
        moves = progress_together(self._plan.timetables, positions, now)
        placed, told = [], {}
        for ((life, policy), run), moved in zip(near.items(), moves, strict=True):
            self._set((life, policy), run._replace(done=moved.done, due_at=moved.due_at))
            if moved.steps and (alert := self._latest(life)):
                told[alert.id] = alert, life
                self._runs[life, policy] = self._runs[life, policy]._replace(
                    alert_id=max(run.alert_id, alert.id)
                )
                for step in moved.steps:
                    due = DueStep(
                        alert.id, life.asset_id, life.severity, step, "", policy, life.id, run.opening
                    )
                    placed.append((due, self._places(step, life, alert, now)))
            if not moved.due_at:
                self._start(life, now)
        if not placed:
            return
        taken = self._taken_lately({cause for _, life in told.values() if (cause := self._cause(life))}, now)
        for route in routes_to(placed):
            alert, life = told[route.alert_id]
            notice = Pending.of(alert, route)
            notice.batch, notice.occasion = route.batch, route.occasion
            notice.step, notice.opening = route.step, route.opening
            if any(
                (n.step, n.opening, n.place) == (route.step, route.opening, notice.place)
                for n in alert.notices
            ):
                continue
            self._outbox.add(notice, now)
            cause = self._cause(life)
            if cause and runs.is_spared(
                life.id, Taken(cause.id, notice.place, route.step, route.critical), taken
            ):
                notice.finish(COVERED)
                self.note_tries([alert], now)

    def _taken_lately(self, causes: set[Life], now: datetime) -> dict[Taken, set[int]]:
        taken = defaultdict[Taken, set[int]](set)
        for cause in causes:
            for life in (cause, *(one for one in self._causes.followers(cause) if not one.resolved_at)):
                for n in self._notices(life, now):
                    if n.step and (n.state is SENT or n.due_at) and n.was_queued_after(now - REMEMBERED_FOR):
                        taken[Taken(cause.id, n.place, n.step, n.critical)].add(life.id)
        return taken

    def _places(self, step: EscalationStep, life: Life, latest: Tracked, now: datetime) -> list[Stop]:
        if not step.is_reminder:
            return self._plan.places_of(step, life.asset_id, life.severity, now)
        since, heard, awaiting = now - step.after - ALERT_WINDOW, {}, set()
        for n in self._notices(life, now):
            if n.due_at and not (n.state is WAITING and n.occasion == REPEATS):
                awaiting.add((n.channel, n.address))
            is_recent = n.alert is latest or n.was_queued_after(since)
            if n.state is SENT and n.occasion != Notice.Occasion.REMINDER and is_recent:
                heard[n.channel, n.address] = True
        return to_remind(heard, awaiting, self._plan.relief(latest.sort, step, now))
