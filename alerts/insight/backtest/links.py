"""The stored links between a period's alerts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from alerts.detection.rules.event_findings import PROBLEM
from alerts.incidents.causes.models import Link

T = TypeVar("T")


class Links:
    def __init__(self, period: tuple[datetime, datetime]) -> None:
        self._rows = Link.objects.filter(alert__occurred_at__range=period)
        self._needs = defaultdict[int, set[int]](set)
        pairs = self._rows.values_list("alert__asset", "via__asset", "via__problem").distinct()
        for follower, cause, problem in pairs:
            self._needs[follower].add(cause)
            if problem == PROBLEM:  # a failed test with followers has its own message, and needs a rule
                self._needs[cause].add(follower)

    def bearing_on(self, asset_ids: Collection[int]) -> set[int]:
        """The assets whose incidents can change what is told of these."""
        return reached({pk for one in asset_ids for pk in self._needs.get(one, ())}, self._needs)

    def by_key(self, asset_ids: Collection[int]) -> dict[str, str]:
        """The alert that each follows directly."""
        return dict(self._rows.filter(alert__asset__among=asset_ids).values_list("alert__key", "via__key"))


def reached(starts: Iterable[T], edges: Mapping[T, Collection[T]]) -> set[T]:
    """With the starts themselves."""
    found = set(starts)
    ahead = list(found)
    while ahead:
        new = [one for one in edges.get(ahead.pop(), ()) if one not in found]
        found.update(new)
        ahead += new
    return found
