import time
from datetime import datetime, timedelta
from itertools import islice

from celery import shared_task
from django.utils import timezone

from alerts.inbox.raising import alerts_lock
from alerts.intake.judging import judge_backlog
from alerts.retention.policy import EXPIRING, Expiry
from deliveries.notices import outbox_lock
from deliveries.wake import OneAtATime

ROWS_AT_ONCE = 500
ROWS_FOUND_AT_ONCE = 50_000
# Longer than SQLite's longest sleep between tries for the lock, so that another process gets its turn.
BETWEEN_STEPS = timedelta(milliseconds=120)


def prune(now: datetime) -> None:
    judge_backlog()
    for expiry in EXPIRING.values():
        if (age := expiry.age()) is not None:
            _delete_in_steps(expiry, now - age)


def _delete_in_steps(expiry: Expiry, cutoff: datetime) -> None:
    """The search holds no lock. Each step asks again under the locks, in case a row is needed after all."""
    expired = expiry.older_than(cutoff).order_by()
    while found := list(expired.values_list("pk", flat=True)[:ROWS_FOUND_AT_ONCE]):
        ids = iter(found)
        while step := list(islice(ids, ROWS_AT_ONCE)):
            with alerts_lock(), outbox_lock():
                rows = expired.filter(pk__in=step)
                expiry.before_deleting(rows)
                rows.delete()
            if len(step) == ROWS_AT_ONCE:
                time.sleep(BETWEEN_STEPS.total_seconds())


_prune = OneAtATime(lambda: prune(timezone.now()))


@shared_task(name="tocsin.prune")
def prune_history() -> None:
    _prune()
