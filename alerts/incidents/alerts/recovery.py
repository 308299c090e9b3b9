"""When problems really ended, which is not when Tocsin heard of it if reports come late or together."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet

PROMPTLY = timedelta(minutes=1)  # a recovery heard of this soon needs no time of its own


class Failure(NamedTuple):
    asset_id: int
    at: datetime
    partition: str | None = None  # of a run: only successes of the same count


def recovery_times(failures: Collection[Failure], successes: QuerySet[Any]) -> dict[Failure, datetime]:
    """The first of these runs or events after each failure, for those that have one."""
    if not failures:
        return {}
    since = min(failure.at for failure in failures)
    later = successes.filter(asset__among={failure.asset_id for failure in failures}, at__gte=since)
    times = defaultdict[tuple[int, str | None], list[datetime]](list)
    if not all(failure.partition for failure in failures):
        for asset_id, at in later.order_by("at").values_list("asset", "at"):
            times[asset_id, None].append(at)
    if partitions := {failure.partition for failure in failures if failure.partition}:
        own = later.filter(partition__among=partitions).order_by("at")
        for asset_id, partition, at in own.values_list("asset", "partition", "at"):
            times[asset_id, partition].append(at)
    found = {}
    for failure in failures:
        moments = times[failure.asset_id, failure.partition]
        if (place := bisect_left(moments, failure.at)) < len(moments):
            found[failure] = moments[place]
    return found
