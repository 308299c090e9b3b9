"""From records to the figures of one period. Nothing here reads the database."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from heapq import nsmallest
from statistics import median
from typing import NamedTuple, TypeVar

from pydantic import BaseModel

from alerts.insight.trends.records import AlertRecord, IncidentRecord, NightRecord, Records

LENGTHS = (7, 30, 90)  # the periods on offer, in days
_LONGEST_COMPARED = 30  # history is not kept for long enough to have the 90 days before
_NOISIEST = 10

Record = TypeVar("Record", IncidentRecord, AlertRecord, NightRecord)


class Period(NamedTuple):
    """Calendar days in the zone of `end`. The last is cut short unless `end` is a midnight."""

    end: datetime
    days: int

    @property
    def dates(self) -> list[date]:
        last = (self.end - timedelta.resolution).date()
        return [last - timedelta(days=back) for back in reversed(range(self.days))]

    @property
    def start(self) -> datetime:
        return midnight(self.dates[0], self.end.tzinfo)

    @property
    def before(self) -> "Period | None":
        """It is cut short at the same time of day, so that the two can be compared."""
        earlier = Period(self.end - timedelta(days=self.days), self.days)
        return earlier if self.days <= _LONGEST_COMPARED else None

    @property
    def read_from(self) -> datetime:
        return (self.before or self).start


def midnight(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time(), zone)


class Summary(NamedTuple):
    by_severity: dict[str, int]
    acknowledged: int
    recovered: int
    # Medians, so that one incident forgotten over a weekend does not hide the usual.
    to_acknowledge: timedelta | None
    to_recover: timedelta | None

    @property
    def incidents(self) -> int:
        return sum(self.by_severity.values())


class Woken(NamedTuple):
    user_id: int
    pages: int
    asset_id: int  # that most of them were about


class Noisy(NamedTuple):
    asset_id: int
    incidents: int
    answered: int  # of the incidents
    alerts: int
    last_alert_id: int
    last_kind: str


class Trends(BaseModel):
    at: datetime
    whole: Summary
    before: Summary | None
    days: dict[date, Summary]
    woken: list[Woken]
    pages_before: int | None
    noisiest: list[Noisy]

    @property
    def pages(self) -> int:
        return sum(person.pages for person in self.woken)


def count_trends(records: Records, period: Period) -> Trends:
    def within(rows: Sequence[Record], span: Period) -> Sequence[Record]:
        return _between(rows, span.start, span.end)

    before = period.before
    starts = [midnight(day, period.end.tzinfo) for day in period.dates]
    days = zip(starts, [*starts[1:], period.end], strict=True)
    return Trends(
        at=period.end,
        whole=_summary(within(records.incidents, period)),
        before=_summary(within(records.incidents, before)) if before else None,
        days={start.date(): _summary(_between(records.incidents, start, end)) for start, end in days},
        woken=_woken(within(records.nights, period)),
        pages_before=sum(one.pages for one in _woken(within(records.nights, before))) if before else None,
        noisiest=_noisiest(within(records.alerts, period)),
    )


def _between(rows: Sequence[Record], start: datetime, end: datetime) -> Sequence[Record]:
    first, last = (bisect_left(rows, edge.timestamp(), key=lambda row: row.at) for edge in (start, end))
    return rows[first:last]


def _summary(incidents: Sequence[IncidentRecord]) -> Summary:
    answers = [one.to_acknowledge for one in incidents if one.to_acknowledge is not None]
    recoveries = [one.to_recover for one in incidents if one.to_recover is not None]
    by_severity = dict(Counter(one.severity for one in incidents))
    return Summary(by_severity, len(answers), len(recoveries), _median(answers), _median(recoveries))


def _median(seconds: Sequence[float]) -> timedelta | None:
    return timedelta(seconds=round(median(seconds))) if seconds else None


def _woken(nights: Iterable[NightRecord]) -> list[Woken]:
    """What reaches a person within a minute, as by push and by email, is one page."""
    pages, began, assets = Counter[int](), dict[int, float](), defaultdict[int, Counter[int]](Counter)
    for night in nights:
        assets[night.user_id][night.asset_id] += 1
        if night.at >= began.get(night.user_id, 0) + 60:
            began[night.user_id] = night.at
            pages[night.user_id] += 1
    return [
        Woken(pk, count, max(assets[pk], key=assets[pk].__getitem__)) for pk, count in pages.most_common()
    ]


def _noisiest(alerts: Sequence[AlertRecord]) -> list[Noisy]:
    totals, last = Counter(one.asset_id for one in alerts), {one.asset_id: one for one in alerts}
    incidents = Counter({one.incident_id: one.asset_id for one in alerts}.values())
    answered = Counter({one.incident_id: one.asset_id for one in alerts if one.is_answered}.values())
    repeating = (pk for pk, total in totals.items() if total > 1)
    return [
        Noisy(pk, incidents[pk], answered[pk], totals[pk], last[pk].id, last[pk].kind)
        for pk in nsmallest(_NOISIEST, repeating, key=lambda pk: (-incidents[pk], -totals[pk], pk))
    ]
