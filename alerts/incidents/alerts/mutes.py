"""What mutes do to alerts that are about to be sent."""

from collections.abc import Collection, Sequence
from datetime import datetime, tzinfo
from itertools import count

from django.db.models import QuerySet
from django.db.models.signals import post_delete, post_save

from alerts.common.alert_window import ALERT_WINDOW
from alerts.facts.catalog.subjects import subjects_of
from alerts.incidents.alerts.models import Alert, Mute
from channels.text import cut
from deliveries.codes import ReasonCode
from deliveries.db.compiled import compiled
from deliveries.outbox import reconsider_held
from deliveries.source import Hold
from deliveries.window_words import when

post_save.connect(reconsider_held, sender=Mute)
post_delete.connect(reconsider_held, sender=Mute)


def mute_holds(alert_ids: Collection[int], now: datetime, *, of_recovery: bool = False) -> dict[int, Hold]:
    """A recovery only waits for the end of the mute, as those who heard of the failure need it."""
    if not alert_ids:
        return {}
    mutes = _overlapping(now - ALERT_WINDOW, now)
    if not mutes:
        return {}
    alerts = list(
        Alert.objects.filter(id__among=alert_ids).values_list("id", "asset_id", "occurred_at", "resolved_at")
    )
    covering = mutes_by_asset(mutes, {asset_id for _, asset_id, _, _ in alerts})
    verdicts = (
        (pk, mute_verdict(covering.get(asset_id, []), occurred_at, None if of_recovery else resolved_at, now))
        for pk, asset_id, occurred_at, resolved_at in alerts
    )
    return {pk: hold for pk, hold in verdicts if hold}


@compiled
def _overlapping(since: datetime, until: datetime) -> QuerySet[Mute]:
    return Mute.objects.filter(start__lte=until, end__gt=since)


def mutes_by_asset(mutes: Sequence[Mute], asset_ids: Collection[int]) -> dict[int, list[Mute]]:
    return {pk: [m for m in mutes if m.covers(subject)] for pk, subject in subjects_of(asset_ids).items()}


def mute_verdict(
    mutes: Sequence[Mute], occurred_at: datetime, resolved_at: datetime | None, now: datetime
) -> Hold | None:
    """An alert that resolves during its mute is dropped. One that was over before the mute only waits."""
    for mute in mutes:
        until = mute.in_force_until(now)
        # A mute that has just ended still accounts for an alert that came and went during it.
        was_muted = until or (mute.end > now - ALERT_WINDOW and mute.in_force_until(occurred_at))
        if was_muted and resolved_at and mute.in_force_until(resolved_at):
            return Hold(None, ReasonCode.RESOLVED_WHILE_MUTED, f'Resolved during the mute "{mute.name}"')
        if until:
            return Hold(
                until,
                ReasonCode.MUTED,
                f'Muted by "{mute.name}" until {until:%a %d %b %H:%M} UTC: {mute.reason}',
            )
    return None


def free_name(wanted: str) -> str:
    """That name for a new mute, with a number if it is taken."""
    stem = cut(wanted, 90)
    taken = set(Mute.objects.filter(name__startswith=stem).values_list("name", flat=True))
    names = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
    return next(name for name in names if name not in taken)


def take_name_back(name: str, now: datetime) -> None:
    """Number an ended mute of that name, so that a script can mute and unmute by one name every day."""
    if ended := Mute.objects.filter(name=name, end__lte=now, from_file=False).first():
        ended.name = free_name(name)
        ended.save(update_fields=["name"])


def end_mute(mute: Mute, now: datetime) -> None:
    """End it early. It stays on record, to explain what it held."""
    if now < mute.end:
        mute.start, mute.end = min(mute.start, now - datetime.resolution), now
        mute.save()


def mute_outlook(mute: Mute, now: datetime, zone: tzinfo) -> str:
    """When it next starts and ends, in words."""
    if mute.end <= now:
        return f"Ended {when(mute.end, now, zone)}"
    if until := mute.in_force_until(now):
        return f"In force now; ends {when(until, now, zone)}"
    start = max(mute.start, now)
    if mute.window:
        start = max(start, mute.window.next_span(start).start)
    if until := mute.in_force_until(start):
        return f"Starts {when(start, now, zone)} and ends {when(until, now, zone)}"
    return "Its window does not come again before its end"
