import time
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import QuerySet
from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.facts.uptime.heartbeat import outages
from alerts.system.retention.policy import EXPIRING, Expiry
from deliveries.db.locks import alerts_lock, outbox_lock
from deliveries.wake import OneAtATime

# A row may take thousands of others with it, so each step's size follows from the time of the one before.
FEWEST_ROWS_AT_ONCE, ROWS_AT_ONCE = 100, 2_000
STEP = timedelta(milliseconds=100)
ROWS_FOUND_AT_ONCE = 50_000
AFTER_OUTAGE = timedelta(minutes=15)
LONG_OUTAGE, AFTER_LONG_OUTAGE = timedelta(days=1), timedelta(days=3)  # time for someone to notice the date


def prune(now: datetime) -> None:
    judge_backlog()
    for expiry in EXPIRING.values():
        if (age := expiry.age()) is not None:
            _delete_in_steps(expiry, now - age)


def _delete_in_steps(expiry: Expiry, cutoff: datetime) -> None:
    """The search holds no lock. Each step asks again under the locks, in case a row is needed after all."""
    size = min(FEWEST_ROWS_AT_ONCE, ROWS_AT_ONCE)
    while True:
        expired = _candidates(expiry, cutoff)
        ids = iter(list(expired.values_list("pk", flat=True)[:ROWS_FOUND_AT_ONCE]))
        deleted = 0
        while step := list(islice(ids, size)):
            with alerts_lock(), outbox_lock():
                began = time.monotonic()
                # Reports take neither lock. A row that one is changing is left, and the rest cannot change.
                free = expired.model._base_manager.filter(pk__in=step).select_for_update(skip_locked=True)
                held = list(free.values_list("pk", flat=True))
                confirmed = (
                    expiry.older_than(cutoff).filter(pk__in=held).order_by().values_list("pk", flat=True)
                )
                rows = expired.model._base_manager.filter(pk__in=list(confirmed)).order_by()
                expiry.before_deleting(rows)
                deleted += rows.delete()[0]
            if len(step) == size:
                took = timedelta(seconds=time.monotonic() - began)
                time.sleep(max(took, STEP).total_seconds())  # others get the locks for half of the time
                size = next_size(size, took)
        if not deleted:
            return


def _candidates(expiry: Expiry, cutoff: datetime) -> QuerySet:
    """With `written_at`, only ids below the first row written in the day after the cutoff are searched.

    Looking only at that day means that a row with a wrong date delays the deleting by a day at most.
    """
    expired = expiry.older_than(cutoff).order_by()
    if not expiry.written_at:
        return expired
    next_day = {f"{expiry.written_at}__range": (cutoff, cutoff + timedelta(days=1))}
    end = expired.model._base_manager.filter(**next_day).order_by("pk").values_list("pk", flat=True).first()
    return expired.filter(pk__lt=end) if end else expired


def next_size(size: int, took: timedelta) -> int:
    fitting = 2 * size if took < STEP / 2 else int(size * (STEP / took))
    return min(max(fitting, FEWEST_ROWS_AT_ONCE), ROWS_AT_ONCE)


@OneAtATime
def prune_when_safe() -> None:
    """Not just after an outage, which is how a clock that leaps ahead looks: it would age all history."""
    now = timezone.now()
    pauses = (
        end + (AFTER_LONG_OUTAGE if end - start > LONG_OUTAGE else AFTER_OUTAGE)
        for start, end in outages(now)
    )
    if max(pauses, default=now) <= now:
        prune(now)
