"""Messages about no alert that must not be lost. Each is a row with `due_at` and `failing_since`."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.utils import timezone

from channels.network.sockets import writing_only_while
from channels.provider import Outcome, Result
from deliveries.db.locks import rules_lock
from deliveries.retry import BACKOFF, retry_delay

LEASE = timedelta(minutes=5)  # longer than trying every method of a person takes
Row = TypeVar("Row", bound=Model)


def send_due(rows: QuerySet[Row], send: Callable[[list[Row]], Outcome | None]) -> None:
    """A worker that stands still for longer than the lease leaves them to whoever has taken over."""
    lease_end = timezone.now() + LEASE

    def holds() -> bool:
        return timezone.now() < lease_end

    if claimed := claim(rows):
        with writing_only_while(holds):
            outcome = send(claimed)
        if holds() or outcome is None or outcome.result is Result.SENT:
            _record(claimed, outcome)


def claim(rows: QuerySet[Row]) -> list[Row]:
    """Those that are due. If the worker dies while it sends, they are due again when the lease ends."""
    with rules_lock():
        now = timezone.now()
        due = rows.filter(due_at__lte=now)
        claimed = list(due.order_by("id"))
        due.update(due_at=now + LEASE)
    return claimed


def _record(claimed: Sequence[Any], outcome: Outcome | None) -> None:
    """Delete them, or put them off. Without an outcome there was nothing left to say.

    No refusal ends one: it is tried until its owner finds it stale.
    """
    rows, now = type(claimed[0]).objects.filter(id__among=[one.pk for one in claimed]), timezone.now()
    since = max(one.failing_since or now for one in claimed)
    with rules_lock():
        if outcome is None or outcome.result is Result.SENT:
            rows.delete()
        elif outcome.pause:  # quiet hours, or a receiver that asked for it
            rows.update(due_at=now + outcome.pause)
        else:
            # An alert with a refused payload is sent again at once in another form. These have only one.
            rows.update(due_at=now + (retry_delay(outcome, now - since) or BACKOFF[-1]), failing_since=since)
