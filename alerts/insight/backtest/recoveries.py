"""When failures were known to be over, from the few successes that decide it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate
from typing import Any

from django.db.models import Case, Exists, OuterRef, QuerySet, Subquery, When

from alerts.common.alert_window import is_history

TIMES = ("at", "reported_at", "late_at")  # the columns that `heard_at` reads
_JUDGED_TOGETHER = timedelta(milliseconds=50)
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)

Subject = tuple[int, str | None]  # an asset's id, and the partition if only its own successes count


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
        self._successes = defaultdict[Subject, list[tuple[datetime, datetime]]](list)
        for row in rows:
            self.add((row.asset, None), row.at, heard_at(row))
        self._in_order = cache(lambda subject: _first_heard(self._successes[subject]))

    def add(self, subject: Subject, at: datetime, heard: datetime) -> None:
        """A success. All must be added before the first question."""
        self._successes[subject].append((at, heard))

    def of(
        self, subject: Subject, failed_at: datetime, raised_at: datetime
    ) -> tuple[datetime | None, datetime | None]:
        """When it was known to be over, and the time of the first success after it that was known then."""
        times, heard, first_heard = self._in_order(subject)
        if (later := bisect_right(times, failed_at)) == len(times):
            return None, None
        resolved_at = max(raised_at, first_heard[later])
        while heard[later] > resolved_at:
            later += 1
        return resolved_at, times[later]


def _first_heard(successes: Iterable[tuple[datetime, datetime]]) -> tuple[list[datetime], ...]:
    """When each happened, when it was heard of, and when it or any later one was first heard of."""
    ordered = sorted(successes)
    heard = [moment for _, moment in ordered]
    return [at for at, _ in ordered], heard, list(accumulate(reversed(heard), min))[::-1]
