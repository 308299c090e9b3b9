"""Whether a destination is in its quiet hours."""

from collections import defaultdict
from datetime import datetime
from functools import cache, lru_cache

from django.db.models import QuerySet, prefetch_related_objects

from deliveries.codes import ReasonCode
from deliveries.db.compiled import compiled
from deliveries.models import QuietHours
from deliveries.source import Hold, OnCallFrom, alert_source
from deliveries.windows import covered_until


class QuietCalendar:
    """All quiet hours, loaded once, to ask about many destinations and moments."""

    def __init__(self, on_call_from: OnCallFrom | None = None) -> None:
        self._on_call_from = on_call_from or alert_source().on_call_from()
        self._for_everyone: list[QuietHours] = []
        self._by_channel: dict[int, list[QuietHours]] = defaultdict(list)
        self._by_address: dict[str, list[QuietHours]] = defaultdict(list)
        prefetch_related_objects(every := _every(), "channels", "people")
        for hours in every:
            if hours.everyone:
                self._for_everyone.append(hours)
            for channel in hours.channels.all():
                self._by_channel[channel.pk].append(hours)
            for person in hours.people.all():
                self._by_address[person.email].append(hours)
        self._hold_by = cache(_hold_by)
        self.hold = lru_cache(maxsize=4_096)(self._hold)  # it is asked once for each notice of a storm

    def _hold(self, channel_id: int, address: str, critical: bool, now: datetime) -> Hold | None:
        shared = (*self._for_everyone, *self._by_channel.get(channel_id, ()))
        own = self._by_address.get(address, ())
        hold = self._hold_by((*shared, *own), critical, now) if shared or own else None
        # A person's own hours hold no critical alert while they are on call.
        if hold and hold.until and critical and own and (at := self._on_call_from(address, now, hold.until)):
            return self._hold_by(shared, critical, now) if at == now else hold._replace(until=at)
        return hold


@compiled
def _every() -> QuerySet[QuietHours]:
    return QuietHours.objects.all()


def _hold_by(hours: tuple[QuietHours, ...], critical: bool, now: datetime) -> Hold | None:
    in_force = [h for h in hours if not (critical and h.allow_critical)]
    until = covered_until([window for h in in_force for window in h.windows], now)
    if until is None:
        return None
    current = next(h for h in in_force if h.is_in_force(now))
    weekly, holidays = current.windows
    local = until.astimezone(weekly.zone)
    occasion = "" if weekly.span_at(now) else f" on {holidays.name_at(now)}"
    return Hold(
        until,
        ReasonCode.QUIET_HOURS,
        f'Quiet hours "{current.name}"{occasion}, until {local:%a %d %b %H:%M} {current.timezone}',
    )
