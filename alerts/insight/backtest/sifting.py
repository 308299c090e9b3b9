"""`alerts.incidents.news` on a replay's notices, as `alerts.routing.incidents.sifting` has it on rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from alerts.incidents import news
from alerts.incidents.alerts.models import MONITOR_KINDS, RUN_KINDS, State
from alerts.incidents.life import Life
from alerts.incidents.news import Candidate, Heard, Verdict
from alerts.insight.backtest.causes import Causes
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.tracked import HELD, RAISED, REPEATS, Pending, PlaceKey
from alerts.routing.incidents.sifting import batch_with_cause, is_always_sifted


class Sifter:
    def __init__(self, history: History, plan: Plan, causes: Causes) -> None:
        self._sorts, self._plan, self._causes = history.sorts, plan, causes
        self._parts = history.parts
        self._heard = defaultdict[PlaceKey, dict[Life, Heard]](dict)
        self._last_news = defaultdict[Life, dict[PlaceKey, Pending]](dict)
        self._spared = defaultdict[Life, dict[PlaceKey, Pending]](dict)

    def sift(self, ready: Sequence[Pending], now: datetime) -> dict[Pending, Verdict]:
        """A notice with no verdict goes."""
        asked: defaultdict[PlaceKey, dict[Pending, Candidate]] = defaultdict(dict)
        plain, summaries = self._plan.take_all_as_they_come, self._plan.summaries
        for notice in ready:
            life = notice.alert.life
            if not life or notice.topic is not RAISED or notice.only_follows:
                continue
            if notice.channel.id not in plain or is_always_sifted(
                notice.step, notice.batch, life.asset_id in summaries
            ):
                asked[notice.place][notice] = self._candidate(notice, life)
        verdicts: dict[Pending, Verdict] = {}
        for place, candidates in asked.items():
            verdicts |= self._sift_for(place, candidates, now)
        return verdicts

    def _candidate(self, notice: Pending, life: Life) -> Candidate:
        alert = notice.alert
        sort = self._sorts[alert.sort]
        return Candidate(
            key=notice.id,
            alert_id=alert.id,
            life=life,
            cause=self._causes.of(life),
            signature=alert.item.signature,
            severity=sort.severity,
            of_run=sort.kind in RUN_KINDS or (sort.kind in MONITOR_KINDS and bool(self._causes.of(life))),
            covered=alert.covered,
            is_step=notice.step > 0,
            waited=notice.state is HELD or notice.occasion == REPEATS,
            summarise_every=self._plan.summaries.get(life.asset_id),
            parts=self._parts.get(alert.item.key, frozenset()),
        )

    def _sift_for(
        self, place: PlaceKey, candidates: dict[Pending, Candidate], now: datetime
    ) -> dict[Pending, Verdict]:
        known, roots = self._heard[place], {one.cause or one.life for one in candidates.values()}
        causes = {life: root for root in roots for life in self._causes.followers(root)}
        heard = {life: known[life] for life in (*roots, *causes) if life in known}
        verdicts = news.sift(candidates.values(), self._plan.manners[place[0]], heard, causes, now)
        known.update(heard)
        for notice, one in candidates.items():
            verdict = verdicts[one.key]
            if verdict.speaks:
                self._last_news[one.life][place] = notice
                self._spared.get(one.life, {}).pop(place, None)
            elif news.is_spared(one, verdict, heard.get(one.life)):
                self._spared[one.life][place] = notice
                known.pop(one.life, None)  # what it had heard before the incident reopened
                self._last_news[one.life].pop(place, None)
            if verdict.goes and causes:
                root = one.cause or one.life
                notice.batch = batch_with_cause(
                    notice.batch, root if self._causes.has_followers(root) else None
                )
        return {notice: verdicts[one.key] for notice, one in candidates.items()}

    def no_longer_spared(self) -> Iterator[Pending]:
        """What was left out as a follower, and now follows nothing."""
        unlinked = self._causes.unlinked
        for life in list(unlinked):
            if life not in self._spared or life.resolved_at or self._causes.of(life):
                unlinked.remove(life)
            elif life.state == State.OPEN:
                unlinked.remove(life)
                yield from self._spared.pop(life).values()

    def stands_for_others(self, life: Life) -> bool:
        is_told = bool(self._last_news.get(life))
        return self._causes.has_followers(life) or (is_told and bool(self._causes.of(life)))

    def left_behind(self, resolved: Life, now: datetime) -> Iterator[Pending]:
        """What was left out for the sake of this incident, and has outlasted it."""
        root = self._causes.of(resolved) or resolved
        followers = self._causes.followers(root)
        told = defaultdict[PlaceKey, list[Life]](list)
        for life in followers:
            for place in self._last_news.get(life, ()):
                told[place].append(life)
        for life in followers:
            spared = self._spared.get(life, {})
            for place in list(spared):
                if news.is_left_behind(life, root, told[place], now):
                    yield spared.pop(place)

    def forget_spared(self, life: Life) -> None:
        """It has resolved."""
        self._spared.pop(life, None)

    def told_beside(self, cause: Life) -> set[Pending]:
        """The last news of its open followers, at the destinations that have heard of it too."""
        places = self._last_news[cause].keys()
        followers = self._causes.followers(cause) if not self._causes.of(cause) else ()
        told = (self._last_news[life].items() for life in followers if life.state == State.OPEN)
        return {notice for news_of_one in told for place, notice in news_of_one if place in places}
