"""Reminders and steps, by the acknowledgements and recoveries that really came."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from heapq import heappop, heappush

from alerts.backtest.history import History, Item
from alerts.backtest.outbox import Outbox, Pending, by
from alerts.backtest.plan import Plan
from alerts.escalation.routes import Place
from alerts.escalation.schedule import Step, progress
from channels.message import Severity
from deliveries.models import Notice

_NEAR = timedelta(minutes=1)


@dataclass(order=True, slots=True)
class _Running:
    due_at: datetime
    item: Item = field(compare=False)
    policy: int = field(compare=False)
    started_at: datetime = field(compare=False)
    done: timedelta = field(compare=False, default=timedelta())
    over: bool = field(compare=False, default=False)
    stops_at: datetime | None = field(compare=False, default=None)  # when one of its repeats is acknowledged

    def is_stopped(self, now: datetime) -> bool:
        return _answered(self.item, now) or by(self.stops_at, now)


def _answered(item: Item, now: datetime) -> bool:
    return by(item.acknowledged_at, now) or by(item.resolved_at, now)


class Escalations:
    def __init__(self, history: History, plan: Plan, outbox: Outbox) -> None:
        self._sorts, self._plan, self._outbox = history.sorts, plan, outbox
        self._running: list[_Running] = []
        self._leaders: dict[tuple[int, int, str], _Running] = {}
        self._begun: set[str] = set()
        self.notices: defaultdict[str, list[Pending]] = defaultdict(list)  # by the alert's key
        self.heard: defaultdict[str, set[tuple[int, str]]] = defaultdict(set)

    @property
    def next_due(self) -> datetime | None:
        return self._running[0].due_at if self._running else None

    def start(self, item: Item, now: datetime) -> None:
        if item.key in self._begun or _answered(item, now):
            return
        self._begun.add(item.key)
        sort, muted = self._sorts[item.sort], self._outbox.muted(item, now)
        started_at = (muted and muted.until) or now
        for policy in self._plan.policies[item.sort]:
            leader = self._leaders.get(key := (policy, sort.asset_id, sort.problem))
            if not leader or leader.over or leader.is_stopped(now):
                due_at = started_at + self._plan.timetables[policy][0].after
                self._leaders[key] = running = _Running(due_at, item, policy, started_at)
                heappush(self._running, running)
            elif item.acknowledged_at and not by(leader.stops_at, item.acknowledged_at):
                leader.stops_at = item.acknowledged_at

    def advance(self) -> None:
        now, tables, near = self._running[0].due_at, self._plan.timetables, []
        while self._running and self._running[0].due_at <= now + _NEAR:
            if not (running := heappop(self._running)).is_stopped(now):
                near.append(running)
        going = {(running.policy, running.done) for running in near if running.due_at <= now}
        due = []
        for running in near:
            in_company = (running.policy, running.done) in going
            moved = progress(tables[running.policy], running.started_at, running.done, now, in_company)
            due += [(running.item, step) for step in moved.steps]
            running.done, running.over = moved.done, moved.due_at is None
            if moved.due_at:
                running.due_at = moved.due_at
                heappush(self._running, running)
        for item, step in sorted(due, key=lambda one: one[1].is_reminder):
            self._take(item, step, now)

    def _take(self, item: Item, step: Step, now: datetime) -> None:
        sort, own = self._sorts[item.sort], self.notices[item.key]
        occasion = Notice.Occasion.REMINDER if step.is_reminder else Notice.Occasion.ESCALATION
        places = self._told(item) if step.is_reminder else self._plan.places_of(step, sort.asset_id)
        for channel, address in dict.fromkeys(places):
            critical, batch = sort.severity == Severity.CRITICAL, (occasion, step.after)
            own.append(notice := Pending(item, channel, address, critical, batch=batch, occasion=occasion))
            self._outbox.add(notice, now)

    def _told(self, item: Item) -> list[Place]:
        own = self.notices[item.key]
        idle = self.heard[item.key] - {(n.channel.id, n.address) for n in own if not n.finished}
        return [
            (n.channel, n.address)
            for n in own
            if (n.channel.id, n.address) in idle and not n.channel.provider.is_pager
        ]
