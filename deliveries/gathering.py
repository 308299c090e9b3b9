"""Keeping the notices of several transactions back until the last, so that they share their messages."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple, TypeVar

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from deliveries.db.locks import outbox_lock
from deliveries.db.portions import Portions
from deliveries.models import Notice
from deliveries.wake import WakeUp

T = TypeVar("T")

# Should its worker die, what it has queued goes by itself then. No other wait has an odd microsecond.
LONGEST_GATHERING = timedelta(minutes=5, microseconds=1)
NOTICES_AT_ONCE = 3_000  # but a destination is never split

wake_up = WakeUp("tocsin.deliver")
_until: ContextVar[datetime | None] = ContextVar("until", default=None)


@contextmanager
def gathering(until: datetime | None) -> Iterator[None]:
    """What would be due at once is due at that time, by which `let_go` then finds it."""
    before = _until.set(until)
    try:
        yield
    finally:
        _until.reset(before)


def due_at_once(now: datetime) -> datetime:
    return _until.get() or now


def without_gathered(notices: QuerySet[Any]) -> QuerySet[Any]:
    """For work that must not take its own earlier portions for the past."""
    return notices.exclude(due_at=until) if (until := _until.get()) else notices


def let_go(waiting: QuerySet[Notice], now: datetime, **changes: Any) -> None:
    """Some destinations in each transaction, so the first messages leave meanwhile."""
    for some in by_destination(loads_of(waiting)):
        with outbox_lock():
            waiting.filter(some.as_condition()).update(due_at=now, **changes)
            wake_up.send()


def in_portions(work: Callable[[Sequence[T]], object], items: Sequence[T], most: int, now: datetime) -> None:
    """Each call of `work` is a whole transaction, and may be undone and repeated with fewer items."""
    portions, until = Portions(most, most), now + LONGEST_GATHERING
    if not items or (len(items) <= most and portions.attempt(partial(work, items), len(items))):
        return
    with gathering(until):
        while some := items[: portions.size]:
            if portions.attempt(partial(work, some), len(some)):
                items = items[len(some) :]
    let_go(Notice.objects.filter(due_at=until), timezone.now())


def loads_of(notices: QuerySet[Notice]) -> QuerySet[Any, Any]:
    return notices.values_list("channel", "address").annotate(Count("id"))


class Destinations(NamedTuple):
    channel_ids: Collection[int]  # of those that need no address
    addresses: Collection[str]  # on any channel, so that a person's methods stay together

    def as_condition(self) -> Q:
        return Q(address="", channel__among=self.channel_ids) | Q(address__among=self.addresses)


def by_destination(loads: Iterable[Sequence[Any]]) -> list[Destinations]:
    """In portions, those with the fewest notices first."""
    sizes = Counter[int | str]()
    for channel_id, address, count, *_ in loads:
        sizes[address or channel_id] += count
    portions: list[list[int | str]] = []
    total = NOTICES_AT_ONCE
    for key in sorted(sizes, key=sizes.__getitem__):
        if total >= NOTICES_AT_ONCE:
            portions.append([])
            total = 0
        portions[-1].append(key)
        total += sizes[key]
    return [
        Destinations([k for k in keys if isinstance(k, int)], [k for k in keys if isinstance(k, str)])
        for keys in portions
    ]
