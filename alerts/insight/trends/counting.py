"""From pages of records to the figures of many views. It keeps sums, and no record beyond its page."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import islice
from operator import attrgetter
from statistics import mean
from typing import NamedTuple, TypeVar

from alerts.common.environments import PRODUCTION
from alerts.common.progress import UNWATCHED, Progress
from alerts.incidents.causes.regroup import regroup
from alerts.insight.trends.figures import Noisy, Period, Summary, Trends, Woken, midnight
from alerts.insight.trends.records import (
    IncidentRecord,
    NightRecord,
    Record,
    Records,
    WaitRecord,
    last_alerts,
)
from deliveries.db.snapshot import snapshot

_NOISIEST = 10

Assets = frozenset[int] | None  # None is all of them
Sums = TypeVar("Sums")


class View(NamedTuple):
    assets: Assets
    period: Period


class _Part(NamedTuple):
    """The records of some assets, from one time to just before another."""

    assets: Assets
    start: float
    end: float


class _Median:
    """Once it has the `count`, it takes the waits from the shortest up, and keeps only the middle ones."""

    def __init__(self) -> None:
        self.count, self._passed, self._middle = 0, 0, list[float]()

    def take(self, waits: Sequence[WaitRecord]) -> None:
        """They may be in any order among themselves."""
        for place in {(self.count - 1) // 2, self.count // 2}:
            if 0 <= place - self._passed < len(waits):
                self._middle.append(sorted(one.seconds for one in waits)[place - self._passed])
        self._passed += len(waits)

    @property
    def length(self) -> timedelta | None:
        return timedelta(seconds=round(mean(self._middle))) if self._middle else None


class _Incidents:
    def __init__(self) -> None:
        self._by_severity, self.to_acknowledge, self.to_recover = Counter[str](), _Median(), _Median()

    def take(self, incidents: Sequence[IncidentRecord]) -> None:
        self._by_severity.update(map(attrgetter("severity"), incidents))
        self.to_acknowledge.count += sum(map(attrgetter("is_acknowledged"), incidents))
        self.to_recover.count += sum(map(attrgetter("is_recovered"), incidents))

    @property
    def summary(self) -> Summary:
        answers, recoveries = self.to_acknowledge, self.to_recover
        return Summary(
            dict(self._by_severity), answers.count, recoveries.count, answers.length, recoveries.length
        )


class _Nights:
    def __init__(self) -> None:
        self.pages, self._began = Counter[int](), dict[int, float]()
        self._assets = defaultdict[int, Counter[int]](Counter)

    def take(self, nights: Iterable[NightRecord]) -> None:
        """What reaches a person within a minute, as by push and by email, is one page."""
        for night in nights:
            self._assets[night.user_id][night.asset_id] += 1
            if night.at >= self._began.get(night.user_id, 0) + 60:
                self._began[night.user_id] = night.at
                self.pages[night.user_id] += 1

    @property
    def woken(self) -> list[Woken]:
        return [
            Woken(pk, count, self._assets[pk].most_common(1)[0][0]) for pk, count in self.pages.most_common()
        ]


def count_trends(
    views: Sequence[View], environment: str = PRODUCTION, progress: Progress = UNWATCHED
) -> list[Trends]:
    """In the order of the views."""
    wholes = [_whole(view.assets, one) for view in views for one in (view.period, view.period.before) if one]
    days = [day for view in views for day in _days(view).values()]
    incidents, nights = {part: _Incidents() for part in wholes + days}, {part: _Nights() for part in wholes}
    chosen = [view.assets for view in views if view.assets is not None]
    among = frozenset[int]().union(*chosen) if len(chosen) == len(views) else None
    regroup()
    with snapshot():  # a median needs the same incidents in two readings
        records = Records(min(view.period.read_from for view in views), environment, among)
        step = progress.step(0, 0.3, "Counting incidents")
        for sums, opened in _dealt(records.incidents(), incidents, step):
            sums.take(opened)
        step = progress.step(0.3, 0.45, "Finding the time to acknowledge")
        for sums, waits in _dealt(records.to_acknowledge(), incidents, step):
            sums.to_acknowledge.take(waits)
        step = progress.step(0.45, 0.75, "Finding the time to recover")
        for sums, waits in _dealt(records.to_recover(), incidents, step):
            sums.to_recover.take(waits)
        step = progress.step(0.75, 0.85, "Counting pages at night")
        for people, sent in _dealt(records.nights(), nights, step):
            people.take(sent)
        progress.step(0.85, 1, "Finding the noisiest assets")
        noisiest = _noisiest(records, views)

    def trends_of(view: View) -> Trends:
        whole, earlier = _whole(view.assets, view.period), view.period.before
        before = _whole(view.assets, earlier) if earlier else None
        return Trends(
            at=view.period.end,
            whole=incidents[whole].summary,
            before=incidents[before].summary if before else None,
            days={day: incidents[part].summary for day, part in _days(view).items()},
            woken=nights[whole].woken,
            pages_before=nights[before].pages.total() if before else None,
            noisiest=noisiest[whole],
        )

    return list(map(trends_of, views))


def _whole(assets: Assets, period: Period) -> _Part:
    return _Part(assets, period.start.timestamp(), period.end.timestamp())


def _days(view: View) -> dict[date, _Part]:
    dates, end = view.period.dates, view.period.end
    edges = [*(midnight(day, end.tzinfo).timestamp() for day in dates), end.timestamp()]
    return {day: _Part(view.assets, edges[n], edges[n + 1]) for n, day in enumerate(dates)}


def _dealt(
    pages: Iterable[list[Record]], by_part: Mapping[_Part, Sums], progress: Progress
) -> Iterator[tuple[Sums, list[Record]]]:
    """For each page, each part's sums with its records, the oldest first."""
    parts, holders = defaultdict[Assets, list[_Part]](list), defaultdict[int, list[Assets]](list)
    for part in by_part:
        parts[part.assets].append(part)
    for held in filter(None, parts):
        for pk in held:
            holders[pk].append(held)
    for page in pages:
        progress.reach(0)  # which stops it if nobody waits any more
        page.sort(key=attrgetter("at"))
        own = defaultdict[Assets, list[Record]](list, {None: page})
        for record in page:
            for assets in holders.get(record.asset_id, ()):
                own[assets].append(record)
        for assets, records in own.items():
            times = [record.at for record in records]
            for part in parts[assets]:
                if found := records[bisect_left(times, part.start) : bisect_left(times, part.end)]:
                    yield by_part[part], found


def _noisiest(records: Records, views: Iterable[View]) -> dict[_Part, list[Noisy]]:
    """Two queries for each period, whatever the number of teams."""
    alike = defaultdict[tuple[datetime, datetime], list[View]](list)
    noisiest: dict[_Part, list[Noisy]] = {}
    for view in views:
        alike[view.period.start, view.period.end].append(view)
    for span, some in alike.items():
        ranked = sorted(records.repeats(*span), key=lambda one: (-one.incidents, -one.alerts, one.asset_id))
        tops = {}
        for assets, period in some:
            own = (one for one in ranked if assets is None or one.asset_id in assets)
            tops[_whole(assets, period)] = list(islice(own, _NOISIEST))
        last = last_alerts({one.asset_id for top in tops.values() for one in top}, *span)
        noisiest |= {part: [Noisy(*one, *last[one.asset_id]) for one in top] for part, top in tops.items()}
    return noisiest
