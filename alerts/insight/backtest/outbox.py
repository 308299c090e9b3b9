"""The outbox in memory and on a clock that jumps. Its verdicts are those of the live path's functions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from heapq import heappop, heappush
from itertools import count
from operator import attrgetter

from alerts.incidents.alerts.models import State
from alerts.incidents.alerts.mutes import mute_verdict
from alerts.incidents.life import Life
from alerts.incidents.news import Why
from alerts.insight.backtest.causes import Causes
from alerts.insight.backtest.following import Following
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.rerouting import rerouted
from alerts.insight.backtest.sifting import Sifter
from alerts.insight.backtest.threads import Thread, Threads
from alerts.insight.backtest.tracked import (
    ACKNOWLEDGED,
    AWAITING_CHECK,
    CANCELLED,
    COVERED,
    HELD,
    RAISED,
    REPEATS,
    RESOLVED,
    SENT,
    UNANSWERED,
    WAITING,
    Pending,
    PlaceKey,
    Sent,
    Tracked,
)
from channels.message import Topic
from channels.models import Pace
from deliveries.holds import hold_on, starts_methods
from deliveries.outbox import hears_news, news_goes_at_once, only_as_follower, wants_news
from deliveries.release import burst_of
from deliveries.source import Hold

_BY_ID = attrgetter("id")


def _is_open(alert: Tracked) -> bool:
    """As `alerts.routing.source.news`."""
    return alert.life.state == State.OPEN if alert.life else not (alert.resolved_at or alert.taken)


class Outbox:
    def __init__(self, history: History, plan: Plan, causes: Causes, sifter: Sifter) -> None:
        self._sorts, self._plan, self._sifter = history.sorts, plan, sifter
        # A notice that has been moved or finished stays listed, and its `due_at` tells.
        self._due: dict[datetime, list[Pending]] = {}
        self._times: list[datetime] = []
        self._ids = count(1)
        self._gather_until: dict[int, datetime] = {}
        self._followed: set[tuple[Tracked, PlaceKey, int, Topic]] = set()
        self._pages: dict[tuple[Life, PlaceKey], Pending] = {}
        self._threads = defaultdict[int, Threads](lambda: Threads(causes))  # by channel
        self._pagers_answers = history.pagers_answers
        self.following = Following(plan)
        self.tried: list[Tracked] = []  # see `runs.Try`; the replay takes them out

    @property
    def next_due(self) -> datetime | None:
        return self._times[0] if self._times else None

    def add(self, notice: Pending, now: datetime, due_at: datetime | None = None) -> None:
        notice.id, notice.queued_at = next(self._ids), now
        if notice.topic is RAISED:
            notice.alert.notices.append(notice)
        if notice.delay:
            notice.occasion, notice.batch = UNANSWERED, ""
        self._move(notice, (due_at or now) + notice.delay)

    def add_for_check(self, notice: Pending, now: datetime) -> None:
        if check := self._plan.checks.first_from(now):
            notice.state, notice.batch = AWAITING_CHECK, "check"
            self.add(notice, now, check)

    def _move(self, notice: Pending, due_at: datetime) -> None:
        notice.due_at = due_at
        if (listed := self._due.get(due_at)) is None:
            listed = self._due[due_at] = []
            heappush(self._times, due_at)
        listed.append(notice)

    def muted(self, alert: Tracked, now: datetime, *, of_recovery: bool = False) -> Hold | None:
        if not (mutes := self._plan.mutes.get(self._sorts[alert.sort].asset_id)):
            return None
        return mute_verdict(mutes, alert.item.occurred_at, None if of_recovery else alert.resolved_at, now)

    def withdraw(self, alert: Tracked, *, covered: bool = False) -> None:
        """A webhook still gets what is only covered. What waits for a check is decided by the check."""
        for notice in alert.notices:
            is_queued = notice.due_at and notice.state is not AWAITING_CHECK
            if is_queued and not (
                covered and (notice.channel.provider.takes_every_alert or notice.only_follows)
            ):
                notice.finish(COVERED if covered else CANCELLED)

    def announce(
        self,
        alerts: Iterable[Tracked],
        topic: Topic,
        now: datetime,
        only: Callable[[Pending], bool] | None = None,
    ) -> None:
        """As `deliveries.outbox.announce`."""
        for alert in alerts:
            # Listed first, as a follow-up closes all of an alert's notices at its destination.
            for notice in [one for one in filter(only, alert.notices) if not self._is_closed(one)]:
                if notice.state is SENT:
                    self._follow_up(notice, topic, now)
                elif notice.due_at and (notice.step or notice.occasion == UNANSWERED):
                    notice.finish(CANCELLED)
                elif topic is RESOLVED and not only and (notice.state, notice.occasion) == (WAITING, REPEATS):
                    self._move(notice, now)

    def reconsider_held(self, alert: Tracked, now: datetime) -> None:
        for notice in alert.notices:
            if notice.state is HELD:
                self._move(notice, now)

    def tell_spared(self, now: datetime) -> None:
        self.uncover([*self._sifter.no_longer_spared(), *self.following.recoveries_due()], now)

    def uncover(self, notices: Iterable[Pending], now: datetime) -> None:
        for notice in notices:
            notice.state = WAITING
            self._move(notice, now)

    def release(self) -> Iterator[Sent]:
        now = heappop(self._times)
        due = [notice for notice in dict.fromkeys(self._due.pop(now)) if notice.due_at == now]
        messages = defaultdict(list)
        going = self._sift(self._gather_bursts(self._screen(due, now), now), now)
        for notice in self.following.sift(going):
            notice.finish(SENT)
            if not notice.only_follows:
                self.tried.append(notice.alert)
            form = notice.channel.id, notice.address, notice.topic, notice.template
            messages[form, self._thread_of(notice, now), notice.batch].append(notice)
        for ((_, address, topic, _), thread, _), notices in messages.items():
            channel = notices[0].channel
            if topic is RAISED and wants_news(channel, RESOLVED):
                self._follow_up_late(notices, now)
            size = self._plan.capacities.get(channel.id) or len(notices)
            for start in range(0, len(notices), size):
                part = notices[start : start + size]
                if topic is RAISED and channel.provider.has_threads:
                    self._threads[channel.id].record(part, thread, now)
                yield Sent(now, channel, address, topic, part)
        for alert in (notice.alert for notice in due if not notice.alert.life):
            # It only informs, so nothing follows. Its notices refer to it, and would keep it in memory.
            if not any(notice.due_at for notice in alert.notices):
                alert.notices.clear()

    def _screen(self, due: list[Pending], now: datetime) -> list[Pending]:
        waited = [n for n in due if n.state is HELD or n.occasion in (UNANSWERED, REPEATS)]
        cleared = [notice for notice in due if self._passes(notice, now)]
        if new := list(rerouted([n for n in waited if n.due_at and n.topic is RAISED], self._plan, now)):
            for notice in new:
                self.add(notice, now)
            cleared += [n for n in new if n.due_at == now and self._passes(n, now)]
        cleared = [notice for notice in cleared if notice.due_at]
        if places := {n.place for n in cleared if n.state is HELD and n.channel.pace == Pace.CHECK}:
            # What waits for the next check joins what was held.
            later = self._due.get(self._plan.checks.first_from(now) or now, ())
            joining = [n for n in later if n.state is AWAITING_CHECK and n.place in places]
            cleared += [notice for notice in joining if self._passes(notice, now)]
            for notice in cleared:
                if notice.place in places and not notice.occasion:
                    notice.batch = ""
        for first in [n for n in cleared if n.state is HELD and starts_methods(n, n.channel)]:
            for behind in first.alert.notices:
                if behind.due_at and behind.occasion == UNANSWERED and behind.turn == first.turn:
                    behind.state = WAITING
                    self._move(behind, now + behind.delay)
        return sorted((n for n in cleared if not n.delay or n.due_at == now), key=_BY_ID)

    def _passes(self, notice: Pending, now: datetime) -> bool:
        """If not, it has been ended or put off."""
        is_raised = notice.topic is RAISED
        if notice.state is AWAITING_CHECK:
            notice.state, notice.queued_at = WAITING, now
            if is_raised and notice.alert.acknowledged:
                notice.finish(CANCELLED)
                return False
        if notice.occasion == UNANSWERED and not _is_open(notice.alert):
            notice.finish(CANCELLED)
            return False
        mute = self.muted(notice.alert, now, of_recovery=not is_raised)
        hold, notice.digest_from = hold_on(notice, notice.channel, mute, self._plan.quiet, now)
        if hold and hold.until:
            notice.batch, notice.state = "", HELD
            self._move(notice, hold.until)
        elif hold:
            notice.finish(CANCELLED)
        return not hold

    def _gather_bursts(self, cleared: list[Pending], now: datetime) -> list[Pending]:
        ready, opened = [], set()
        for notice in cleared:
            if notice.channel.is_phone:
                notice.batch = ""
            if not notice.batch and (pk := notice.channel.id) not in opened:
                if (busy_until := self._gather_until.get(pk, now)) > now:
                    self._move(notice, busy_until)
                    continue
                self._gather_until[pk] = now + burst_of(notice.channel)
                opened.add(pk)
            ready.append(notice)
        return ready

    def _sift(self, ready: list[Pending], now: datetime) -> list[Pending]:
        if not (verdicts := self._sifter.sift(ready, now)):
            return ready
        closing = []
        for notice, verdict in verdicts.items():
            is_page = notice.channel.is_pager
            if verdict.why in (Why.FOLLOWS, Why.CAUSE_ACKNOWLEDGED):
                self.tried.append(notice.alert)
            if verdict.until:
                notice.state = WAITING
                notice.batch = notice.occasion = notice.occasion if is_page else REPEATS
                self._move(notice, verdict.until)
            elif not verdict.goes:
                notice.finish(COVERED)
            elif is_page and notice.alert.life:
                earlier = self._pages.get(key := (notice.alert.life, notice.place))
                self._pages[key] = notice
                if earlier and (closer := self._follow_up(earlier, RESOLVED, now)):
                    closing.append(closer)
        return [*closing, *(n for n in ready if n not in verdicts or verdicts[n].goes)]

    def _thread_of(self, notice: Pending, now: datetime) -> Thread | None:
        return (
            self._threads[notice.channel.id].of(notice, now) if notice.channel.provider.has_threads else None
        )

    def _follow_up_late(self, notices: list[Pending], now: datetime) -> None:
        is_pager = notices[0].channel.is_pager
        for notice in notices:
            life = notice.alert.life
            # The message itself shows what has resolved already, though a pager still has to be told.
            if not life or life.resolved_at:
                if is_pager:
                    self._follow_up(notice, RESOLVED, now)
            elif life.acknowledged_at:
                self._follow_up(notice, ACKNOWLEDGED, now)

    def _is_closed(self, notice: Pending) -> bool:
        return (notice.alert, notice.place, notice.opening, RESOLVED) in self._followed

    def _follow_up(self, told: Pending, topic: Topic, now: datetime) -> Pending | None:
        key, channel = (told.alert, told.place, told.opening, topic), told.channel
        if not hears_news(told, channel, topic) or key in self._followed:
            return None
        self._followed.add(key)
        if (told.item.key, channel.id, told.opening, topic) in self._pagers_answers:
            return None
        notice = Pending(told.alert, channel, told.address, topic=topic, opening=told.opening)
        if topic is RESOLVED:
            told.recovery, notice.only_follows = notice, only_as_follower(told, channel, topic)
        if news_goes_at_once(channel):
            self.add(notice, now)
        else:
            self.add_for_check(notice, now)
        return notice
