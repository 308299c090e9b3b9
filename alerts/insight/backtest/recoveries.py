"""When failures were known to be over, from the few successes that decide it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import Any

from django.db.models import Case, Exists, OuterRef, QuerySet, Subquery, When

from alerts.common.alert_window import is_history

TIMES = ("at", "reported_at", "late_at")  # the columns that `heard_at` reads
_JUDGED_TOGETHER = timedelta(milliseconds=50)
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


def heard_at(fact: Any) -> datetime:
    """Imported history is replayed as if it had been reported when it happened."""
    moment: datetime = fact.at if is_history(fact.at, fact.reported_at, fact.late_at) else fact.reported_at
    # The runs of one report are stamped a microsecond apart, and a worker judges them together.
    return moment + (_EPOCH - moment) % _JUDGED_TOGETHER


def next_result(results: QuerySet[Any], success: str) -> Subquery:
    """The id of what follows a failure. To look for the next success would walk a streak once per failure.

    `results` must have no bound in time, or PostgreSQL takes the later ones for few, and sorts them all.
    """
    later = results.filter(asset=OuterRef("asset"), at__gt=OuterRef("at"))
    return Subquery(later.order_by("at", Case(When(status=success, then=0), default=1)).values("id")[:1])


class Recoveries:
    """`following` holds the `next_result` of each failure. `successes` are those of all time."""

    def __init__(
        self, successes: QuerySet[Any], following: Collection[int], period: tuple[datetime, datetime]
    ) -> None:
        # Only one that happened before this was reported can have been heard of sooner.
        rivals = successes.filter(
            asset=OuterRef("asset"), at__gte=OuterRef("at"), at__lte=OuterRef("reported_at")
        ).exclude(id=OuterRef("id"))
        deciding = successes.filter(id__among=following, at__range=period).annotate(rivalled=Exists(rivals))
        rows: list[Any] = list(deciding.values_list("asset", *TIMES, "rivalled", named=True))
        unsure = {r.asset for r in rows if r.rivalled and not is_history(r.at, r.reported_at, r.late_at)}
        if unsure:
            others = successes.filter(asset__among=unsure, at__range=period)
            rows += others.values_list("asset", *TIMES, named=True)
        by_asset = defaultdict(list)
        for row in rows:
            by_asset[row.asset].append((row.at, heard_at(row)))
        self._by_asset = {asset_id: _first_heard(found) for asset_id, found in by_asset.items()}

    def of(self, asset_id: int, failed_at: datetime, raised_at: datetime) -> datetime | None:
        times, first_heard = self._by_asset.get(asset_id, ((), ()))
        later = bisect_right(times, failed_at)
        return max(raised_at, first_heard[later]) if later < len(times) else None


def _first_heard(successes: Iterable[tuple[datetime, datetime]]) -> tuple[list[datetime], list[datetime]]:
    """When each happened, and when it or any later one was first heard of."""
    ordered = sorted(successes)
    return [at for at, _ in ordered], list(accumulate((heard for _, heard in reversed(ordered)), min))[::-1]
