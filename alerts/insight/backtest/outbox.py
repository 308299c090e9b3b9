"""The outbox in memory and on a clock that jumps. Its verdicts are those of the live path's functions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from heapq import heappop, heappush
from typing import NamedTuple

from alerts.incidents.alerts.mutes import mute_verdict
from alerts.insight.backtest.history import History, ReplayedAlert
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.threads import Threads
from channels.message import Topic
from channels.models import Channel, Pace
from deliveries.envelopes import Form
from deliveries.holds import hold_on
from deliveries.models import Notice
from deliveries.outbox import news_goes_at_once, wants_news
from deliveries.queueing import Route
from deliveries.release import BURST
from deliveries.source import Hold

RAISED, ACKNOWLEDGED, RESOLVED = Topic.RAISED, Topic.ACKNOWLEDGED, Topic.RESOLVED


@dataclass(slots=True)
class Pending:
    """A notice."""

    item: ReplayedAlert
    channel: Channel
    address: str
    critical: bool = False
    template: str = ""
    batch: object = ""
    occasion: str = ""
    topic: Topic = RAISED
    digest_from: datetime | None = None
    finished: bool = False
    held: bool = False
    awaits_check_since: datetime | None = None

    @classmethod
    def of(cls, item: ReplayedAlert, route: Route) -> "Pending":
        return cls(item, route.channel, route.address, route.critical, route.template)


class Sent(NamedTuple):
    """A message."""

    at: datetime
    channel: Channel
    address: str
    topic: Topic
    notices: list[Pending]


def happened_by(moment: datetime | None, now: datetime) -> bool:
    return moment is not None and moment <= now


class Outbox:
    def __init__(self, history: History, plan: Plan) -> None:
        self._sorts, self._plan = history.sorts, plan
        self._due: dict[datetime, list[Pending]] = {}
        self._times: list[datetime] = []
        self._gather_until: dict[int, datetime] = {}
        self._followed: set[tuple[str, int, str]] = set()
        self._threads = defaultdict[int, Threads](lambda: Threads(history.sorts))  # by channel

    @property
    def next_due(self) -> datetime | None:
        return self._times[0] if self._times else None

    def add(self, notice: Pending, due_at: datetime) -> None:
        if due_at not in self._due:
            self._due[due_at] = []
            heappush(self._times, due_at)
        self._due[due_at].append(notice)

    def add_until_resolved(self, notice: Pending, now: datetime, until: datetime) -> None:
        """A recovery has what is held looked at again."""
        resolved_at = notice.item.resolved_at
        early = notice.topic is RAISED and resolved_at and now < resolved_at < until
        self.add(notice, resolved_at if early and resolved_at else until)

    def muted(self, item: ReplayedAlert, now: datetime) -> Hold | None:
        if not (mutes := self._plan.mutes.get(self._sorts[item.sort].asset_id)):
            return None
        resolved_at = item.resolved_at if happened_by(item.resolved_at, now) else None
        return mute_verdict(mutes, item.occurred_at, resolved_at, now)

    def release(self) -> Iterator[Sent]:
        now = heappop(self._times)
        messages, opened = defaultdict(list), set()
        cleared = [notice for notice in self._due.pop(now) if self._passes(notice, now)]
        if places := {(n.channel.id, n.address) for n in cleared if n.held and n.channel.pace == Pace.CHECK}:
            cleared += [n for n in self._take_from_check(places, now) if self._passes(n, now)]
            for notice in cleared:
                if (notice.channel.id, notice.address) in places and not notice.occasion:
                    notice.batch = ""
        for notice in cleared:
            pk = notice.channel.id
            if not notice.batch and pk not in opened:
                if (busy_until := self._gather_until.get(pk, now)) > now:
                    self.add(notice, busy_until)
                    continue
                self._gather_until[pk] = now + BURST
                opened.add(pk)
            notice.finished = True
            form = Form(pk, notice.address, notice.topic, notice.template, self._thread_of(notice, now))
            messages[form, notice.batch].append(notice)
        for (form, _batch), notices in messages.items():
            channel, topic = notices[0].channel, notices[0].topic
            if topic is RAISED and wants_news(channel, RESOLVED):
                self._follow_up(notices, channel, now)
            size = self._plan.capacities.get(channel.id) or len(notices)
            for start in range(0, len(notices), size):
                part = notices[start : start + size]
                if topic is RAISED and channel.provider.has_threads:
                    told = [(n.item, n.critical) for n in sorted(part, key=lambda n: n.item.raised_at)]
                    self._threads[channel.id].record(told, form.template, form.thread_id, now)
                yield Sent(now, channel, form.address, topic, part)

    def _thread_of(self, notice: Pending, now: datetime) -> int | None:
        if not notice.channel.provider.has_threads:
            return None
        threads = self._threads[notice.channel.id]
        if notice.topic is RAISED:
            return threads.of_repeat(notice.item, notice.template, notice.critical, now)
        return threads.of_news(notice.item)

    def _take_from_check(self, places: set[tuple[int, str]], now: datetime) -> list[Pending]:
        """What waits for the next check joins what was held."""
        check = self._plan.checks.first_from(now)
        if check is None or check not in self._due:
            return []
        taken, left = list[Pending](), list[Pending]()
        for notice in self._due[check]:
            joins = (
                happened_by(notice.awaits_check_since, now) and (notice.channel.id, notice.address) in places
            )
            (taken if joins else left).append(notice)
        self._due[check] = left
        return taken

    def _passes(self, notice: Pending, now: datetime) -> bool:
        """If not, it has been ended or put off."""
        item = notice.item
        if notice.topic is RAISED:
            is_step = notice.occasion and notice.occasion != Notice.Occasion.REPEATS
            if happened_by(item.acknowledged_at, now) or (is_step and happened_by(item.resolved_at, now)):
                notice.finished = True
                return False
        mute = self.muted(item if notice.topic is RAISED else item._replace(resolved_at=None), now)
        hold, notice.digest_from = hold_on(notice, notice.channel, mute, self._plan.quiet, now)
        if hold and hold.until:
            notice.batch, notice.held, notice.awaits_check_since = "", True, None
            self.add_until_resolved(notice, now, hold.until)
        elif hold:
            notice.finished = True
        return not hold

    def _follow_up(self, notices: list[Pending], channel: Channel, now: datetime) -> None:
        at_once, is_pager = news_goes_at_once(channel), channel.provider.is_pager
        tells_of_acknowledging = wants_news(channel, ACKNOWLEDGED)
        for notice in notices:
            item = notice.item
            if (key := (item.key, channel.id, notice.address)) in self._followed:
                continue
            self._followed.add(key)
            news = []
            if (
                tells_of_acknowledging
                and item.acknowledged_at
                and not happened_by(item.resolved_at, item.acknowledged_at)
            ):
                news.append((ACKNOWLEDGED, item.acknowledged_at))
            # The message itself shows what has recovered already, though a pager still has to be told.
            if item.resolved_at and (item.resolved_at > now or is_pager):
                news.append((RESOLVED, max(item.resolved_at, now)))
            for topic, at in news:
                if due_at := at if at_once else self._plan.checks.first_from(at):
                    follower = Pending(item, channel, notice.address, topic=topic)
                    if not at_once:
                        follower.batch, follower.awaits_check_since = due_at, at
                    self.add(follower, due_at)
