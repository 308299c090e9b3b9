"""A replay's incidents: `life` decides, and this carries it out as `alerts.routing.incidents` does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from heapq import heappop, heappush
from itertools import count

from alerts.incidents.alerts.models import Activity, State
from alerts.incidents.alerts.recovery import PROMPTLY
from alerts.incidents.life import HEALTHY_FOR, Life, Occurrence, Turn, take_in
from alerts.incidents.news import TIME_TO_RECOVER
from alerts.insight.backtest.causes import Causes
from alerts.insight.backtest.deeds import Deed
from alerts.insight.backtest.history import History
from alerts.insight.backtest.outbox import Outbox
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.sifting import Sifter
from alerts.insight.backtest.tracked import ACKNOWLEDGED, RESOLVED, Pending, Tracked
from deliveries.models import Notice


class Incidents:
    def __init__(self, history: History, plan: Plan, causes: Causes, sifter: Sifter, outbox: Outbox) -> None:
        self._history, self._plan = history, plan
        self._causes, self._sifter, self._outbox = causes, sifter, outbox
        self._lives = defaultdict[tuple[int, str], list[Life]](list)
        self._ids = count(1)
        self.alerts = defaultdict[Life, list[Tracked]](list)
        self._ongoing = defaultdict[Life, set[Tracked]](set)
        self._healthy_since: dict[Life, datetime] = {}  # the latest end of any of its alerts
        self.reopened_at: dict[Life, datetime] = {}
        self._timers: list[tuple[datetime, int, Life]] = []

    @property
    def next_due(self) -> datetime | None:
        return self._timers[0][0] if self._timers else None

    def tend(self, now: datetime) -> None:
        while self._timers and self._timers[0][0] <= now:
            life = heappop(self._timers)[-1]
            self._carry_out(life, life.pass_time(now), now)
            if life.resolved_at:
                self._outbox.uncover(self._sifter.left_behind(life, now), now)

    def gather(self, alerts: Sequence[Tracked], now: datetime) -> None:
        """Those of one report, in the order of their times."""
        orphans = self._causes_ended(alerts)
        turns = []
        for alert in alerts:
            item, sort = alert.item, self._history.sorts[alert.sort]
            key, at = (sort.asset_id, sort.problem), item.occurred_at
            occurrence = Occurrence(
                asset_id=sort.asset_id,
                problem=sort.problem,
                kind=sort.kind,
                title="",
                summary="",
                signature=item.signature,
                severity=sort.severity,
                at=at,
                succeeded_at=item.succeeded_at,
                over_at=alert.recovered_at,
            )
            cause_is_over = key in orphans and orphans[key] <= at
            if cause_is_over:
                del orphans[key]
            life, taken = take_in(self._open_to(key, at), occurrence, now, cause_is_over=cause_is_over)
            self._put_last(life)
            alert.life, alert.covered = life, life.covers_error(item.signature, now)
            alert.taken = alert.covered
            if (severity := life.severity_of(occurrence)) != sort.severity:
                alert.sort = self._history.with_severity(alert.sort, severity)
            self.alerts[life].append(alert)
            self._note_state(life, alert)
            turns += taken
            if alert.resolved_at:
                self._set_timer(life, now)
        self._causes.take_in(alerts)
        for life, turn in turns:
            self._carry_out(life, [turn], now)

    def _open_to(self, key: tuple[int, str], at: datetime) -> list[Life]:
        """As `storing.recent`."""
        found = []
        for life in reversed(self._lives[key]):
            if life.resolved_at and life.resolved_at < at - HEALTHY_FOR:
                break
            found.append(life)
        return found[::-1]

    def _unresolved(self, key: tuple[int, str]) -> Life | None:
        lives = self._lives[key]
        return lives[-1] if lives and not lives[-1].resolved_at else None

    def _put_last(self, life: Life) -> None:
        """A problem's incidents are kept in the order in which they resolved."""
        lives = self._lives[life.asset_id, life.problem]
        if not lives or lives[-1] is not life:
            if life.id:
                lives.remove(life)
            lives.append(life)
            if len(lives) > 1 and not lives[-2].resolved_at:
                lives[-2], lives[-1] = life, lives[-2]
        life.id = life.id or next(self._ids)
        self._outbox.following.note(life)

    def _causes_ended(self, alerts: Sequence[Tracked]) -> dict[tuple[int, str], datetime]:
        ended = {}
        for alert in alerts:
            sort = self._history.sorts[alert.sort]
            life = self._unresolved(key := (sort.asset_id, sort.problem))
            cause = life and self._causes.of(life)
            at = cause and cause.resolved_at and (cause.recovered_at or cause.resolved_at)
            if life and at and life.last_alert_at <= at:
                ended[key] = at
        return ended

    def _note_state(self, life: Life, alert: Tracked) -> None:
        if ended_at := alert.recovered_at or alert.resolved_at:
            self._ongoing[life].discard(alert)
            self._healthy_since[life] = max(ended_at, self._healthy_since.get(life, ended_at))
        else:
            self._ongoing[life].add(alert)

    def end(self, alerts: Iterable[Tracked], now: datetime) -> None:
        """Their recovery is heard of."""
        ended = {alert: alert.life for alert in alerts if alert.life and not alert.resolved_at}
        for alert, life in ended.items():
            at = alert.item.recovered_at
            alert.resolved_at, alert.recovered_at = now, at if at and at < now - PROMPTLY else None
            self._note_state(life, alert)
        flapping = {life for life in ended.values() if life.flapping and not life.resolved_at}
        for life in dict.fromkeys(ended.values()):
            if not (life.resolved_at or self._ongoing[life]):
                self._carry_out(life, life.recover(self._healthy_since[life], now), now)
                self._set_timer(life, now)
        steady = (alert for alert, life in ended.items() if life not in flapping)
        self._outbox.announce(steady, RESOLVED, now, _is_to_a_webhook)
        for alert in ended:
            self._outbox.reconsider_held(alert, now)

    def _set_timer(self, life: Life, now: datetime) -> None:
        if life.recovered_at and not life.resolved_at:
            heappush(self._timers, (max(now, life.recovered_at + HEALTHY_FOR), next(self._ids), life))

    def _carry_out(self, life: Life, turns: Iterable[Turn], now: datetime) -> None:
        for turn in turns:
            if not turn.resolves:
                self.reopened_at[life] = now
            elif life.resolved_at:
                self._announce_resolved(life, now)
            if turn is Turn.RAN_OUT:
                self._remind(life, now)

    def _remind(self, life: Life, now: datetime) -> None:
        ongoing = self._ongoing[life]
        for alert in (alert for alert in ongoing if alert.taken):
            alert.covered, alert.acknowledged = alert.covered or alert.acknowledged, False
            alert.taken = False
        if ongoing and not (latest := max(ongoing, key=lambda alert: alert.id)).withheld:
            if self._plan.is_unheard(latest.sort):
                self._outbox.tried.append(latest)
            for route in (r for r in self._plan.routes_at(latest, now) if not r.only_follows):
                notice = Pending.of(latest, route)
                notice.batch = notice.occasion = Notice.Occasion.REOPENED
                notice.step, notice.opening = Notice.REOPENING_STEP, life.opening
                self._outbox.add(notice, now)

    def acknowledge_alert(self, alert: Tracked, now: datetime) -> None:
        was_open, life = not (alert.resolved_at or alert.taken), alert.life
        alert.acknowledged = alert.taken = True
        self._outbox.withdraw(alert)
        self._outbox.announce([alert] if was_open else [], ACKNOWLEDGED, now)
        if life and life.state == State.OPEN and life.signature == alert.item.signature:
            self._acknowledge(life, "someone", None, now)

    def do(self, deed: Deed, now: datetime) -> list[Tracked]:
        """Returns the alerts that are open again."""
        key = deed.asset_id, deed.problem
        begun = [life for life in self._lives[key] if life.opened_at <= deed.last_alert_at]
        if not (life := self._unresolved(key) or max(begun, key=lambda one: one.opened_at, default=None)):
            return []
        match deed.action:
            case Activity.Action.ACKNOWLEDGED if not life.resolved_at:
                self._cover(life)
                self._acknowledge(life, deed.by, deed.until, now)
                self._acknowledge_followers(life, now)
            case Activity.Action.RESOLVED if not life.resolved_at:
                cause = self._causes.of(life)
                if not (cause and cause.resolved_by and cause.resolved_at == now):
                    self._cover(life)
                life.resolve(now, deed.by)
                self._end_by_hand(life, now)
            case Activity.Action.REOPENED if life.state != State.OPEN:
                return self._reopen(life, now)
            case Activity.Action.SEVERITY_CHANGED:
                life.severity = deed.severity
        return []

    def _cover(self, life: Life) -> None:
        for alert in self.alerts[life]:
            alert.taken = True
            if not (alert.covered or alert.acknowledged):
                alert.covered = True
                self._outbox.withdraw(alert, covered=True)

    def _acknowledge(self, life: Life, by: str, until: datetime | None, now: datetime) -> None:
        life.acknowledge(by, until - now if until else None, now)
        if life.resolved_at:
            self._end_by_hand(life, now)
            return
        if until:
            heappush(self._timers, (until, next(self._ids), life))
        self._outbox.announce(self.alerts[life], ACKNOWLEDGED, now)

    def _acknowledge_followers(self, cause: Life, now: datetime) -> None:
        if told := self._sifter.told_beside(cause):
            self._outbox.announce(
                {notice.alert: None for notice in told}, ACKNOWLEDGED, now, told.__contains__
            )

    def _end_by_hand(self, life: Life, now: datetime) -> None:
        for alert in list(self._ongoing[life]):
            alert.resolved_at = now
            self._note_state(life, alert)
        self._announce_resolved(life, now)

    def _announce_resolved(self, life: Life, now: datetime) -> None:
        self._sifter.forget_spared(life)
        if self._sifter.stands_for_others(life):
            heappush(self._timers, (now + TIME_TO_RECOVER, next(self._ids), life))
        self._outbox.announce(self.alerts[life], RESOLVED, now)

    def _reopen(self, life: Life, now: datetime) -> list[Tracked]:
        alerts, again = self.alerts[life], []
        if life.resolved_at or life.recovered_at:
            by_hand = [a for a in alerts[:-1] if life.resolved_by and a.resolved_at == life.resolved_at]
            again = [*by_hand, alerts[-1]]
            for alert in again:
                alert.resolved_at = alert.recovered_at = None
                alert.taken = False
            self._healthy_since.pop(life, None)
            for alert in alerts:
                self._note_state(life, alert)
        life.reopen()
        self.reopened_at[life] = now
        self._put_last(life)
        self._remind(life, now)
        return again


def _is_to_a_webhook(notice: Pending) -> bool:
    return notice.channel.provider.takes_every_alert
