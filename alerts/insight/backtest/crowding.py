"""As `alerts.routing.resolver.crowding`, whose tallies it keeps, and `alerts.routing.storm_summaries`."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from alerts.incidents.life import Life
from alerts.incidents.news import REMEMBERED_FOR
from alerts.insight.backtest.outbox import Outbox
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.tracked import RAISED, Pending, Sent, Tracked
from alerts.routing.resolver.crowding import PERIOD, Lane, Tally
from alerts.routing.storm_summaries import Listener, summary_time


class Crowding:
    def __init__(self, plan: Plan, outbox: Outbox) -> None:
        self._plan, self._tallies, self._begun = plan, defaultdict[Lane, Tally](Tally), set[Life]()
        self._outbox = outbox
        self._last: dict[tuple[Life, str], tuple[Tracked, datetime]] = {}  # by incident and severity
        self._owed: list[Tracked] = []
        self._sum_up_at: datetime | None = None
        self._summaries: dict[datetime, dict[Listener, list[Pending]]] = {}

    @property
    def next_due(self) -> datetime | None:
        return min(filter(None, (self._sum_up_at, *self._summaries)), default=None)

    def decide(self, alert: Tracked, now: datetime) -> None:
        """Once it has its incident. If anyone is left out, it notes who is not."""
        if not (hearing := self._plan.spreading(alert.sort, now)):
            return
        case, is_repeat, told, is_cut = hearing.case, alert.life in self._begun, {}, False
        if alert.life:
            self._begun.add(alert.life)
        for match in hearing.matches:
            lane = Lane(match.rule.pk or 0, case.severity, is_repeat, alert.withheld)
            names = frozenset[str]().union(*(one.below for one in match.recipients))
            told[lane.rule_id] = names - self._tallies[lane].full(case.asset_id, now)
            self._tallies[lane].note(case.asset_id, told[lane.rule_id], now)
            is_cut |= told[lane.rule_id] != names
        alert.told = told if is_cut else None
        if not alert.withheld:
            is_known = self._is_known(alert, case.severity, now)
            if is_cut:
                self._sum_up_at = self._sum_up_at or now + PERIOD
                self._owed += [alert] * (not is_known)

    def _is_known(self, alert: Tracked, severity: str, now: datetime) -> bool:
        if not alert.life:
            return False
        earlier, raised_at = self._last.get((alert.life, severity), (None, now))
        self._last[alert.life, severity] = alert, now
        return bool(earlier and not earlier.resolved_at and now - raised_at < REMEMBERED_FOR)

    def release(self, now: datetime) -> Iterator[Sent]:
        if now == self._sum_up_at:
            self._sum_up(now)
        for notices in self._summaries.pop(now, {}).values():
            yield Sent(now, notices[0].channel, notices[0].address, RAISED, notices)

    def _sum_up(self, now: datetime) -> None:
        holds = {alert: hold for alert in self._owed if (hold := self._outbox.muted(alert, now))}
        latest = {alert.life or alert: alert for alert in self._owed if alert not in holds}
        self._owed = [alert for alert, hold in holds.items() if hold.until]
        self._sum_up_at = now + PERIOD if self._owed else None
        missed = defaultdict[Listener, list[Pending]](list)
        for alert in latest.values():
            told = {route.address or route.channel.pk for route in self._plan.routes_at(alert, now)}
            for route in self._plan.routes_without_limit(alert.sort, now):
                if not route.delay and (listener := route.address or route.channel.pk) not in told:
                    told.add(listener)
                    missed[listener].append(Pending.of(alert, route))
        for listener, notices in missed.items():
            channel, address = notices[0].channel, notices[0].address
            at = summary_time(channel, now)
            if hold := self._plan.quiet.hold(channel.pk, address, False, at):
                at = hold.until or at
            self._summaries.setdefault(at, {}).setdefault(listener, []).extend(notices)
