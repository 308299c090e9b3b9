"""The threads of a replay. Replies to different threads are separate messages, as in `deliveries.threads`."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from typing import NamedTuple

from alerts.insight.backtest.history import ReplayedAlert, Sort
from deliveries.threads import THREAD_LIFE


class Opener(NamedTuple):
    """An alert in the message that began a thread."""

    thread: int
    sent_at: datetime
    resolved_at: datetime | None
    critical: bool


class Threads:
    """Those of one channel."""

    def __init__(self, sorts: Sequence[Sort]) -> None:
        self._sorts, self._numbers = sorts, count(1)
        self._openers: defaultdict[tuple[int, str, str], list[Opener]] = defaultdict(list)
        self._latest: dict[str, int] = {}  # by the alert's key

    def of_news(self, item: ReplayedAlert) -> int | None:
        return self._latest.get(item.key)

    def of_repeat(self, item: ReplayedAlert, template: str, critical: bool, now: datetime) -> int | None:
        openers = self._openers[self._case(item, template)]
        while openers and _is_over(openers[-1], now):
            openers.pop()
        return openers[-1].thread if openers and (openers[-1].critical or not critical) else None

    def record(
        self, told: Sequence[tuple[ReplayedAlert, bool]], template: str, thread: int | None, now: datetime
    ) -> None:
        """A message, as its alerts and whether each is critical. Outside a thread it begins one."""
        number = thread or next(self._numbers)
        for item, critical in told:
            self._latest[item.key] = number
            if not thread:
                self._openers[self._case(item, template)].append(
                    Opener(number, now, item.resolved_at, critical)
                )

    def _case(self, item: ReplayedAlert, template: str) -> tuple[int, str, str]:
        sort = self._sorts[item.sort]
        return sort.asset_id, sort.problem, template


def _is_over(opener: Opener, now: datetime) -> bool:
    resolved = opener.resolved_at is not None and opener.resolved_at <= now
    return resolved or opener.sent_at <= now - THREAD_LIFE
