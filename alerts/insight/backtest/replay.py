"""The messages that a configuration makes of a history, if every receiver takes them at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial
from heapq import heappop, heappush
from itertools import count

from alerts.common.progress import UNWATCHED, Progress
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS
from alerts.insight.backtest.causes import Causes
from alerts.insight.backtest.checks import RUN_OUT
from alerts.insight.backtest.crowding import Crowding
from alerts.insight.backtest.deeds import Deed
from alerts.insight.backtest.escalations import Escalations
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History, ReplayedAlert
from alerts.insight.backtest.incidents import Incidents
from alerts.insight.backtest.noise import withheld
from alerts.insight.backtest.outbox import Outbox
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.sifting import Sifter
from alerts.insight.backtest.tracked import Pending, Sent, Tracked
from alerts.routing.resolver.routes import window_of


def replay(history: History, excerpt: Excerpt, plan: Plan, progress: Progress = UNWATCHED) -> Iterator[Sent]:
    """In order of time. What is on its way at the history's end follows, and escalates no further."""
    if plan.routes or plan.policies:
        with closing(_Replay(history, excerpt, plan)) as one:
            yield from one.messages(progress)


@dataclass(slots=True)
class _Moment:
    """What came of the alerts that had been raised."""

    acknowledged: list[Tracked] = field(default_factory=list)
    deeds: list[Deed] = field(default_factory=list)
    ended: list[Tracked] = field(default_factory=list)


class _Replay:
    def __init__(self, history: History, excerpt: Excerpt, plan: Plan) -> None:
        self._history, self._excerpt, self._plan = history, excerpt, plan
        self._raised: dict[str, Tracked] = {}
        causes = Causes(excerpt.links, self._raised)
        sifter = Sifter(history, plan, causes)
        self._outbox = Outbox(history, plan, causes, sifter)
        self._incidents = Incidents(history, plan, causes, sifter, self._outbox)
        self._escalations = Escalations(plan, self._incidents, causes, self._outbox)
        self._withheld, self._ids = withheld(excerpt, plan.noise), count(1)
        self._crowding = Crowding(plan, self._outbox)
        self._informs = [sort.kind in INFORMATIONAL_KINDS for sort in history.sorts]
        # Such an alert has no incident to change, so where it goes nowhere it changes nothing.
        self._idle = {sort for sort, informs in enumerate(self._informs) if informs} - plan.routes.keys()
        self._of_events = set(history.event_sorts.values())
        self._window = lru_cache(maxsize=10_000)(partial(_window_of, plan))
        self._moments = defaultdict[datetime, _Moment](_Moment)
        self._times: list[datetime] = []
        for deed in history.deeds:
            self._at(deed.at).deeds.append(deed)

    def close(self) -> None:
        """Alerts and notices refer to each other, and would stay in memory until a rare full collection."""
        for alert in self._raised.values():
            alert.notices.clear()

    def _at(self, moment: datetime) -> _Moment:
        if moment not in self._moments:
            heappush(self._times, moment)
        return self._moments[moment]

    def messages(self, progress: Progress) -> Iterator[Sent]:
        outbox, incidents, escalations, end = (
            self._outbox,
            self._incidents,
            self._escalations,
            self._history.end,
        )
        reports = self._excerpt.reports(progress)
        raised_at, items = next(reports, (None, ()))
        while True:
            answered_at = self._times[0] if self._times else None
            times = (raised_at, answered_at, incidents.next_due, escalations.next_due, outbox.next_due)
            summed_up_at = self._crowding.next_due
            if (now := min(filter(None, (*times, summed_up_at)), default=None)) is None or now > end:
                break
            if now == answered_at:
                self._live(self._moments.pop(heappop(self._times)), items if now == raised_at else (), now)
            elif now == raised_at:
                self._raise(items, now)
            elif now == incidents.next_due:
                incidents.tend(now)
            elif now == escalations.next_due:
                escalations.advance(now)
            elif now == summed_up_at:
                yield from self._crowding.release(now)
            else:
                yield from outbox.release()
            if now == raised_at:
                raised_at, items = next(reports, (None, ()))
            outbox.tell_spared(now)
            if outbox.tried and self._plan.policies:
                escalations.note_tries(outbox.tried, now)
            outbox.tried.clear()
        while outbox.next_due and outbox.next_due <= end + RUN_OUT:
            yield from outbox.release()

    def _live(self, moment: _Moment, items: Sequence[ReplayedAlert], now: datetime) -> None:
        for alert in moment.acknowledged:
            self._incidents.acknowledge_alert(alert, now)
        for deed in moment.deeds:
            for alert in self._incidents.do(deed, now):
                if ends_at := self._excerpt.next_end(alert.item, now):
                    self._at(ends_at).ended.append(alert)
        # A report's runs are judged for recoveries first, and its test results for failures first.
        runs = [alert for alert in moment.ended if alert.item.sort not in self._of_events]
        if runs and items:
            items = self._raise_outlasting(items, runs, now)
        self._incidents.end(runs, now)
        if items:
            self._raise(items, now)
        if len(runs) < len(moment.ended):
            self._incidents.end(moment.ended, now)

    def _raise_outlasting(
        self, items: Sequence[ReplayedAlert], recovering: Sequence[Tracked], now: datetime
    ) -> list[ReplayedAlert]:
        """A partition that failed before the report's successes keeps its incident open. Returns the rest."""
        sorts, early, rest = self._history.sorts, list[ReplayedAlert](), list[ReplayedAlert]()
        times = sorted(
            (a.item.recovered_at, sorts[a.sort].asset_id) for a in recovering if a.item.recovered_at
        )
        succeeded = {asset_id: at for at, asset_id in times}
        for item in items:
            # At the same time, it is a run that mends one table and breaks another.
            at = succeeded.get(sorts[item.sort].asset_id)
            is_earlier = at is not None and item.occurred_at <= at
            (early if is_earlier and item.resolved_at != now else rest).append(item)
        self._raise(early, now)
        return rest

    def _raise(self, items: Sequence[ReplayedAlert], now: datetime) -> None:
        alerts, problems = [], []
        for item in items:
            if item.sort in self._idle:
                continue
            if (is_unasked := item.sort in self._plan.unraised) and item.key not in self._excerpt.causes:
                continue
            alerts.append(alert := Tracked(item, next(self._ids), item.sort))
            for at in self._excerpt.acknowledged.get(item.key, ()):
                self._at(max(now, at)).acknowledged.append(alert)
            if self._informs[item.sort]:
                alert.resolved_at = now
                continue
            problems.append(alert)
            self._raised[item.key], alert.withheld = alert, is_unasked or item.key in self._withheld
            if item.resolved_at and item.resolved_at <= now and item.sort not in self._of_events:
                alert.resolved_at, alert.recovered_at = now, item.recovered_at or now
            elif item.resolved_at:
                self._at(item.resolved_at).ended.append(alert)
        if problems:
            self._incidents.gather(problems, now)
        for alert in alerts:
            self._crowding.decide(alert, now)
            if not alert.withheld:
                self._route(alert, now)
        for alert in problems if self._plan.policies else ():
            self._escalations.note_raised(alert, now)

    def _route(self, alert: Tracked, now: datetime) -> None:
        for route in self._plan.routes_at(alert, now):
            notice = Pending.of(alert, route)
            if route.due_at and (gathering := self._window(alert.sort, now)):
                notice.batch, due_at = gathering
                self._outbox.add(notice, now, due_at)
            elif route.waits_for_check:
                self._outbox.add_for_check(notice, now)
            else:
                self._outbox.add(notice, now)


def _window_of(plan: Plan, sort: int, raised_at: datetime) -> tuple[str, datetime] | None:
    return window_of(plan.cases[sort]._replace(raised_at=raised_at), raised_at)
