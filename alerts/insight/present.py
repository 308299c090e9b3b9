"""What is broken or late now, and how the last day went, in a fixed number of queries."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, Value

from alerts.accounts.models import User
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Alert, Incident, Kind, State, Telling
from alerts.incidents.listing import Row, asked_for, concerning, heads, rows_of
from channels.message import Severity
from deliveries.db.epoch import Epoch, Whole

LISTED = 8
WORST_FIRST: list[str] = list(reversed(Severity.values))
_LATE = {
    Kind.RUN_MISSED: "Missed runs",
    Kind.RUN_OVERLONG: "Running too long",
    Kind.STALL: "Stalls",
    Kind.TABLE_STALE: "Stale tables",
}
_LATE_NAMED = 3
_HOURS = 24


class Broken(NamedTuple):
    """A cause and its followers count as one."""

    by_severity: dict[str, int]  # of the open ones
    mine: int  # of the open ones
    acknowledged: int
    rows: list[tuple[Row, bool]]  # the most pressing, each with whether it is the reader's

    @property
    def open(self) -> int:
        return sum(self.by_severity.values())

    @property
    def unlisted(self) -> int:
        return self.open + self.acknowledged - len(self.rows)


class Late(NamedTuple):
    kind: str
    label: str
    total: int
    longest: Sequence[Incident]


class _Standing(NamedTuple):
    id: int
    severity: str
    state: str
    mine: bool | None


def broken(user: User, of_assets: Q, *, on_call: bool) -> Broken:
    """Whoever is on call also answers for what they were sent."""
    matching = Incident.objects.filter(of_assets, asked_for())
    mine = concerning(user)
    if on_call:
        mine |= Q(Exists(Telling.objects.filter(incident=OuterRef("pk"), address=user.email)))
    # As the tabs of the Alerts page count them.
    tabs = heads(matching).filter(state=State.OPEN), heads(matching.filter(state=State.ACKNOWLEDGED))
    open_ones, taken = (
        list(map(_Standing._make, rows.annotate(mine=mine).values_list(*_Standing._fields))) for rows in tabs
    )
    ranked = sorted(
        open_ones + taken,
        key=lambda one: (one.state != State.OPEN, not one.mine, WORST_FIRST.index(one.severity), -one.id),
    )
    is_mine = {one.id: bool(one.mine) for one in ranked[:LISTED]}
    counts = Counter(one.severity for one in open_ones)
    return Broken(
        {severity: counts[severity] for severity in WORST_FIRST},
        sum(bool(one.mine) for one in open_ones),
        len(taken),
        [(row, is_mine[row.incident.pk]) for row in rows_of(list(is_mine), matching)],
    )


def late(of_assets: Q) -> list[Late]:
    """Also what follows from another incident, and what no rule asks for."""
    lasting = Incident.objects.filter(
        of_assets, state__in=(State.OPEN, State.ACKNOWLEDGED), kind__in=_LATE, recovered_at=None
    )
    by_kind = defaultdict(list)
    for kind, pk in lasting.order_by("opened_at", "id").values_list("kind", "id"):
        by_kind[kind].append(pk)
    shown = [pk for ids in by_kind.values() for pk in ids[:_LATE_NAMED]]
    found = Incident.objects.select_related("asset").in_bulk(shown)
    return [
        Late(kind, label, len(ids), [found[pk] for pk in ids if pk in found])
        for kind, label in _LATE.items()
        if (ids := by_kind[kind])
    ]


def alerts_by_hour(of_assets: Q, now: datetime) -> dict[datetime, Counter[str]]:
    """By severity. The hours are those of the clock in the zone of `now`, and the last is the present one."""
    this_hour = now.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
    starts = [this_hour - timedelta(hours=back) for back in reversed(range(_HOURS))]
    alerts = Alert.objects.filter(
        of_assets, occurred_at__gte=starts[0], occurred_at__lt=this_hour + timedelta(hours=1)
    ).exclude(kind__in=INFORMATIONAL_KINDS)
    hour = Whole((Epoch("occurred_at") - Value(starts[0].timestamp())) / 3600)
    hours = {start: Counter[str]() for start in starts}
    for number, severity, count in (
        alerts.annotate(hour=hour).values_list("hour", "severity").annotate(Count("id"))
    ):
        hours[starts[min(number, _HOURS - 1)]][severity] += count
    return hours
