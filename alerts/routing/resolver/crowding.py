"""How much of a storm someone hears only because they own something downstream of it.

Without a limit, every failure would be queued for nearly everyone, though no message could list them all.
The decision is kept in the rule's match, so that the check, a rerouting and Explain all come to the same.
What is left out goes in a summary; see `alerts.routing.storm_summaries`.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import orjson
from django.db.models import Exists, OuterRef

from alerts.incidents.alerts.models import Alert
from alerts.routing.rules.models import Match

MOST_UPSTREAM = 20  # assets
PERIOD = timedelta(minutes=10)
CROWDED = (
    f"In a storm, those further downstream are told of {MOST_UPSTREAM} assets in {PERIOD.seconds // 60} "
    "minutes. Some had reached that, and get one summary of the rest"
)


class Lane(NamedTuple):
    """Each is counted apart, so that neither warnings nor lasting problems keep out a new failure."""

    rule_id: int
    severity: str
    is_repeat: bool
    is_withheld: bool = False


class Share(NamedTuple):
    """Which of the names that can be left out are to be told: only these, or all but these."""

    names: frozenset[str] = frozenset()
    only: bool = False
    last: frozenset[str] = frozenset()  # it is the last that these are told of, for now


class Spread(NamedTuple):
    """What was decided for one rule and alert."""

    lane: Lane
    asset_id: int
    names: Collection[str]
    last: Collection[str]

    def as_text(self) -> str | None:
        stored = [list(self.lane), self.asset_id, sorted(self.names), sorted(self.last)]
        return orjson.dumps(stored).decode() if self.names else None

    @classmethod
    def read(cls, text: str) -> "Spread":
        lane, *rest = orjson.loads(text)
        return cls(Lane(*lane), *rest)


class Tally:
    """Who has lately been told of which assets, in one lane. Pure: delivery and backtests both keep one."""

    def __init__(self) -> None:
        self._told = defaultdict[int, set[str]](set)  # by asset
        self._counts = defaultdict[str, int](int)
        self._in_order: deque[tuple[datetime, int, set[str]]] = deque()
        self._full: frozenset[str] = frozenset()

    def full(self, asset_id: int, now: datetime) -> frozenset[str]:
        """The names that are not to be told of this asset."""
        self._forget(now)
        return self._full - told if (told := self._told.get(asset_id)) else self._full

    def note(self, asset_id: int, names: Iterable[str], now: datetime) -> frozenset[str]:
        """Returns those for whom it was the last."""
        self._forget(now)
        if not (new := set(names).difference(self._told.get(asset_id, ()))):
            return frozenset()
        self._told[asset_id] |= new
        self._in_order.append((now, asset_id, new))
        for name in new:
            self._counts[name] += 1
        if last := frozenset(name for name in new if self._counts[name] >= MOST_UPSTREAM):
            self._full |= last
        return last

    def _forget(self, now: datetime) -> None:
        while self._in_order and self._in_order[0][0] <= now - PERIOD:
            _, asset_id, names = self._in_order.popleft()
            self._told[asset_id] -= names
            for name in names:
                self._counts[name] -= 1
            self._full -= {name for name in names if self._counts[name] < MOST_UPSTREAM}


class Crowding:
    """The tallies and the decisions so far, for some stored alerts. Each is read when it is first needed."""

    def __init__(self, alert_ids: Collection[int], now: datetime) -> None:
        self._alert_ids, self.now = alert_ids, now

    @cached_property
    def decided(self) -> dict[tuple[int, int], Share]:
        """By rule and alert."""
        shares = {}
        matches = Match.objects.filter(alert__among=self._alert_ids)
        for rule_id, alert_id, text, is_cut in matches.values_list("rule", "alert", "spread", "is_cut"):
            spread = Spread.read(text) if text else None
            names, last = map(frozenset, (spread.names, spread.last) if spread else ((), ()))
            shares[rule_id, alert_id] = Share(names, True, last) if is_cut else Share(last=last)
        return shares

    @cached_property
    def repeats(self) -> set[int]:
        earlier = Alert.objects.filter(incident=OuterRef("incident"), id__lt=OuterRef("id"))
        alerts = Alert.objects.filter(Exists(earlier), id__among=self._alert_ids)
        return set(alerts.values_list("id", flat=True))

    @cached_property
    def tallies(self) -> defaultdict[Lane, Tally]:
        tallies = defaultdict[Lane, Tally](Tally)
        lately = Match.objects.filter(spread__isnull=False, decided_at__range=(self.now - PERIOD, self.now))
        for at, _, text in sorted(lately.values_list("decided_at", "alert", "spread")):
            spread = Spread.read(text or "")
            tallies[spread.lane].note(spread.asset_id, spread.names, at or self.now)
        return tallies
