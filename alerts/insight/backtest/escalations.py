"""Reminders and steps, by the acknowledgements and recoveries that really came."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from heapq import heappop, heappush

from alerts.insight.backtest.history import History, ReplayedAlert
from alerts.insight.backtest.outbox import Outbox, Pending, happened_by
from alerts.insight.backtest.plan import Plan
from alerts.routing.escalation.schedule import GATHERING, EscalationStep, Position, progress_together
from alerts.routing.resolver.hearing import Place
from alerts.routing.resolver.steps import DueStep, routes_to, to_remind


@dataclass(order=True, slots=True)
class _Running:
    due_at: datetime
    item: ReplayedAlert = field(compare=False)
    position: Position = field(compare=False)
    over: bool = field(compare=False, default=False)
    stops_at: datetime | None = field(compare=False, default=None)  # when one of its repeats is acknowledged

    def is_stopped(self, now: datetime) -> bool:
        return _answered(self.item, now) or happened_by(self.stops_at, now)


def _answered(item: ReplayedAlert, now: datetime) -> bool:
    return happened_by(item.acknowledged_at, now) or happened_by(item.resolved_at, now)


class Escalations:
    def __init__(self, history: History, plan: Plan, outbox: Outbox) -> None:
        self._sorts, self._plan, self._outbox = history.sorts, plan, outbox
        self._running: list[_Running] = []
        self._leaders: dict[tuple[int, int, str], _Running] = {}
        self._begun: set[str] = set()
        self.notices: defaultdict[str, list[Pending]] = defaultdict(list)  # by the alert's key
        self.heard: defaultdict[str, list[Place]] = defaultdict(list)

    @property
    def next_due(self) -> datetime | None:
        return self._running[0].due_at if self._running else None

    def start(self, item: ReplayedAlert, now: datetime) -> None:
        if item.key in self._begun or _answered(item, now):
            return
        self._begun.add(item.key)
        sort, muted = self._sorts[item.sort], self._outbox.muted(item, now)
        started_at = (muted and muted.until) or now
        for policy in self._plan.policies[item.sort]:
            leader = self._leaders.get(key := (policy, sort.asset_id, sort.problem))
            if not leader or leader.over or leader.is_stopped(now):
                due_at = started_at + self._plan.timetables[policy][0].after
                self._leaders[key] = running = _Running(
                    due_at, item, Position(policy, started_at, timedelta())
                )
                heappush(self._running, running)
            elif item.acknowledged_at and not happened_by(leader.stops_at, item.acknowledged_at):
                leader.stops_at = item.acknowledged_at

    def advance(self) -> None:
        now, near = self._running[0].due_at, []
        while self._running and self._running[0].due_at <= now + GATHERING:
            if not (running := heappop(self._running)).is_stopped(now):
                near.append(running)
        moves = progress_together(self._plan.timetables, [running.position for running in near], now)
        placed = []
        for running, moved in zip(near, moves, strict=True):
            placed += [self._placed(running.item, step) for step in moved.steps]
            running.position, running.over = running.position._replace(done=moved.done), moved.due_at is None
            if moved.due_at:
                running.due_at = moved.due_at
                heappush(self._running, running)
        items = {id(running.item): running.item for running in near}
        for route in routes_to(placed):
            notice = Pending.of(items[route.alert_id], route)
            notice.batch, notice.occasion = route.batch, route.occasion
            self.notices[notice.item.key].append(notice)
            self._outbox.add(notice, now)

    def _placed(self, item: ReplayedAlert, step: EscalationStep) -> tuple[DueStep, list[Place]]:
        sort = self._sorts[item.sort]
        due = DueStep(id(item), sort.asset_id, sort.severity, step, reason="")  # a replayed alert has no id
        if not step.is_reminder:
            return due, self._plan.places_of(step, sort.asset_id)
        awaiting = {(n.channel, n.address) for n in self.notices[item.key] if not n.finished}
        return due, to_remind(self.heard[item.key], awaiting)
