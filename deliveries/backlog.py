"""Questions about what is still to be sent."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Min, Q, QuerySet

from deliveries.models import ChannelHealth, Envelope, Notice


class Due(NamedTuple):
    notice: datetime | None
    message: datetime | None
    lease: datetime | None


def next_due() -> Due:
    unfinished = Envelope.objects.filter(due_at__isnull=False).values_list("state").annotate(Min("due_at"))
    by_state = dict(unfinished)
    notice = Notice.objects.filter(due_at__isnull=False).aggregate(first=Min("due_at"))["first"]
    return Due(notice, by_state.get(Envelope.State.PENDING), by_state.get(Envelope.State.SENDING))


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
