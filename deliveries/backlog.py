"""Questions about what is still to be sent."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Min, Q, QuerySet, Value

from deliveries.db.compiled import compiled
from deliveries.models import ChannelHealth, Envelope, Notice

_NOTICE = "notice"


class Due(NamedTuple):
    notice: datetime | None
    message: datetime | None
    lease: datetime | None


def next_due() -> Due:
    first = dict(_first_due())
    return Due(first[_NOTICE], first.get(Envelope.State.PENDING), first.get(Envelope.State.SENDING))


@compiled
def _first_due() -> QuerySet[Any, Any]:
    """Of the envelopes in each state, and of the notices."""
    envelopes = Envelope.objects.filter(due_at__isnull=False).values_list("state")
    notices = Notice.objects.filter(due_at__isnull=False).values_list(Value(_NOTICE))
    return envelopes.annotate(Min("due_at")).union(notices.annotate(Min("due_at")), all=True)


def next_pause_end(now: datetime) -> datetime | None:
    paused = ChannelHealth.objects.filter(next_send_at__gt=now)
    return paused.order_by("next_send_at").values_list("next_send_at", flat=True).first()


def untried_messages(created_by: datetime) -> QuerySet[Envelope]:
    return Envelope.objects.filter(
        Q(attempts=0) | Q(attempts=1, state=Envelope.State.SENDING),
        due_at__isnull=False,
        notices__created_at__lte=created_by,
    ).distinct()


def awaits_first_attempt(created_by: datetime, paused_past: datetime) -> bool:
    """Whether anything queued by that time has yet to be tried. Channels paused for longer do not count."""
    paused = ChannelHealth.objects.filter(next_send_at__gt=paused_past).values("pk")
    waiting = Notice.objects.filter(
        due_at__lte=paused_past, state=Notice.State.WAITING, created_at__lte=created_by
    )
    untried = untried_messages(created_by)
    return waiting.exclude(channel__in=paused).exists() or untried.exclude(channel__in=paused).exists()
