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


def recovery_times(failures: Collection[Failure], successes: QuerySet[Any]) -> dict[Failure, datetime]:
    """The first of these runs or events after each failure, for those that have one."""
    if not failures:
        return {}
    since = min(failure.at for failure in failures)
    later = successes.filter(asset__among={failure.asset_id for failure in failures}, at__gte=since)
    times = defaultdict(list)
    for asset_id, at in later.order_by("at").values_list("asset", "at"):
        times[asset_id].append(at)
    places = {failure: bisect_left(times[failure.asset_id], failure.at) for failure in failures}
    return {f: times[f.asset_id][place] for f, place in places.items() if place < len(times[f.asset_id])}
