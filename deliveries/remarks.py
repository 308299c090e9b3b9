"""What a message adds to its alerts: that it is a reminder, say, and how long the problem has lasted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from operator import attrgetter
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.timesince import timesince

from channels.message import Item, Topic
from channels.models import Pace
from channels.text import cut
from channels.wording import times
from deliveries.attempt import Attempt
from deliveries.models import Notice

_CROWDED = "So much is failing upstream of you that any more of it will come in one summary"
_FIELDS_OF = attrgetter(*Item.__slots__)
_UNANSWERED = (Notice.Occasion.ESCALATION, Notice.Occasion.REMINDER, Notice.Occasion.UNANSWERED)
_BY_URGENCY = (*_UNANSWERED, Notice.Occasion.REOPENED, *Notice.Occasion)


def heading(attempt: Attempt, items: Sequence[Item]) -> str:
    """The start of the subject."""
    if attempt.notices and all(notice.only_follows for notice in attempt.notices):
        followed = cut(", ".join(dict.fromkeys(notice.followed or "" for notice in attempt.notices)), 60)
        return (
            f"{followed} affected: " if attempt.envelope.topic == Topic.RAISED else f"{followed} well again: "
        )
    occasions = {notice.occasion for notice in attempt.notices}
    if occasions == {Notice.Occasion.ASSIGNED}:
        names = {item.incident.assignee for item in items if item.incident} - {""}
        whom = "you" if attempt.envelope.address else ", ".join(sorted(names)) or "nobody"
        return f"Assigned to {whom}: "
    is_daily = attempt.channel and attempt.channel.pace == Pace.DIGEST
    if is_daily and attempt.envelope.topic == Topic.RAISED and occasions != {Notice.Occasion.ESCALATION}:
        return f"{Pace.DIGEST.label}: "
    if not occasions or "" in occasions:
        return ""
    if occasions == {Notice.Occasion.REPEATS} and items and all(item.cause for item in items):
        # Followers wait for a summary too, though nobody has heard of them yet.
        names = {item.cause.name for item in items if item.cause}
        return f"Following from {cut(names.pop(), 60) if len(names) == 1 else 'earlier failures'}: "
    return f"{next(one for one in _BY_URGENCY if one in occasions).label}: "


def streak_note(failures: int, succeeded_at: datetime | None, now: datetime, zone: ZoneInfo) -> str:
    note = f"Failed {times(failures)} in a row"
    if succeeded_at is None:
        return note
    then, today = succeeded_at.astimezone(zone), now.astimezone(zone).date()
    days = (today - then.date()).days
    if days < 2:
        return f"{note}, last succeeded {'yesterday' if days == 1 else 'today'} at {then:%H:%M %Z}"
    return f"{note}, last succeeded on {f'{then:%A}' if days < 7 else f'{then.day} {then:%B %Y}'}"


def unanswered_note(occasion: str, opened_at: datetime, now: datetime) -> str:
    return f"{Notice.Occasion(occasion).label}: open for {_length(opened_at, now)}, and not acknowledged"


def late_note(occurred_at: datetime, now: datetime) -> str:
    length = "under a minute" if now - occurred_at < timedelta(minutes=1) else _length(occurred_at, now)
    return f"Late: this happened {length} ago"


def _length(since: datetime, now: datetime) -> str:
    return timesince(since, max(now, since + timedelta(minutes=1))).replace("\xa0", " ")


class Remarks:
    """Words each alert's notes once for each zone and occasion, however many messages hold it."""

    def __init__(self, items: Mapping[int, Item]) -> None:
        self._items, self._now = items, timezone.now()
        self._noted = cache(self._with_notes)

    def items_of(self, attempt: Attempt, zone: str) -> list[Item]:
        """Each alert once, though several of its steps may have been held together."""
        occasions = {n.alert_id: n.occasion for n in attempt.notices if n.alert_id in self._items}
        if is_raised := attempt.envelope.topic == Topic.RAISED:
            items = [self._noted(pk, occasion, zone) for pk, occasion in occasions.items()]
        else:
            items = [self._items[pk] for pk in occasions]
        if items and any(notice.crowded for notice in attempt.notices):
            items[0] = replace(items[0], notes=[_CROWDED, *items[0].notes])
        if followed := {n.alert_id: n.followed for n in attempt.notices if n.only_follows}:
            how = "This affects what you follow" if is_raised else "Well again"
            return [
                replace(item, notes=[f"{how}: {followed[item.id]}", *item.notes])
                if item.id in followed
                else item
                for item in items
            ]
        return items

    def _with_notes(self, alert_id: int, occasion: str, zone: str) -> Item:
        item, notes = self._items[alert_id], []
        # A message that was queued before an outage goes before any check has marked its alert.
        late = item.late or (not occasion and self._now - item.raised_at > timedelta(days=1))
        if late:
            notes.append(late_note(item.occurred_at, self._now))
        if occasion in _UNANSWERED and item.standing == "open":
            since = item.incident.opened_at if item.incident else item.raised_at
            notes.append(unanswered_note(occasion, since, self._now))
        if item.streak > 1:
            notes.append(streak_note(item.streak, item.succeeded_at, self._now, ZoneInfo(zone)))
        if notes:
            item = Item(*_FIELDS_OF(item))  # several times quicker than `dataclasses.replace`
            item.notes, item.late = [*notes, *item.notes], late
        return item
