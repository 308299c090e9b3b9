"""Telling people that they have come on call, and of changes to their shifts.

It compares who is on now with who was last seen on, and does not replay hand-overs. So an edit or a restart
repeats nothing, and after an outage only those who are on by then hear.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from django.utils import timezone

from alerts.accounts.models import User
from alerts.common.absolute_urls import absolute_url
from alerts.routing.contacts.errands import send_due
from alerts.routing.contacts.messages import tell
from alerts.routing.handovers.models import ShiftNotice, Sighting
from alerts.routing.handovers.open_work import OpenIncidents
from alerts.routing.handovers.wording import Takeover, hand_over_text, subject_of
from alerts.routing.rotations.rota import HORIZON, Rota
from channels.provider import Outcome
from deliveries.db.locks import rules_lock
from deliveries.db.sql import append_rows, matching, upsert_rows

# Less than these is no break: an edit that was put right, or the night between two working days.
RELIEVED_FOR, OFF_FOR = timedelta(minutes=10), timedelta(hours=24)
SIGHTED_EVERY = timedelta(hours=1)
_LOOK_BACK = timedelta(days=35)
_MOST_CHANGES = 20  # in one message


def tell_of_shifts() -> None:
    if _sightings_due(Rota(), timezone.now()):
        with rules_lock():
            _note_arrivals(Rota(), timezone.now())
    incidents = OpenIncidents(timezone.now())
    due = ShiftNotice.objects.filter(due_at__lte=timezone.now())
    for user in User.objects.filter(id__in=due.values("user")).order_by("id"):
        send_due(ShiftNotice.objects.filter(user=user), partial(_send, user, incidents=incidents))


def _sightings_due(rota: Rota, now: datetime) -> dict[tuple[int, int], bool]:
    """Those to store, by rotation and user, each with whether the person has come on since the last."""
    on = [(pk, person) for pk in rota.rotations for person in rota.duty(pk, now).people]
    if not on:
        return {}
    users = dict(User.objects.filter(email__among={person for _, person in on}).values_list("email", "id"))
    stored = {
        (one.rotation_id, one.user_id): one for one in Sighting.objects.filter(user__among=users.values())
    }
    due = {}
    for pk, person in on:
        if person not in users:
            continue  # renamed or deleted this instant
        last = stored.get((pk, users[person]))
        is_new = last is None or _had_a_break(rota, pk, person, max(last.at, now - _LOOK_BACK), now)
        if last is None or is_new or last.at <= now - SIGHTED_EVERY:
            due[pk, users[person]] = is_new
    return due


def _had_a_break(rota: Rota, rotation_id: int, person: str, start: datetime, end: datetime) -> bool:
    off = relieved = timedelta()
    for shift in rota.shifts(rotation_id, start, end):
        if person in shift.duty.people:
            off = relieved = timedelta()
            continue
        off += shift.end - shift.start
        relieved += (shift.end - shift.start) * bool(shift.duty.people)
        if off >= OFF_FOR or relieved >= RELIEVED_FOR:
            return True
    return False


def _note_arrivals(rota: Rota, now: datetime) -> None:
    due, whose = _sightings_due(rota, now), ["rotation", "user"]
    upsert_rows(Sighting, [*whose, "at"], [(*pair, now) for pair in due], key_fields=2)
    if arrivals := [pair for pair, is_new in due.items() if is_new]:
        ShiftNotice.objects.filter(id__in=matching(ShiftNotice, whose, arrivals), text="").delete()
        append_rows(ShiftNotice, whose, arrivals, due_at=now)


def _send(user: User, notices: Sequence[ShiftNotice], incidents: OpenIncidents) -> Outcome | None:
    """None if nothing is left to say."""
    rota, now = Rota(), timezone.now()
    named = dict.fromkeys(one.rotation_id for one in notices if not one.text)
    taken = [pk for pk in named if pk in rota.rotations and user.email in rota.duty(pk, now).people]
    if missed := named.keys() - set(taken):  # so that they hear tomorrow, if it is the same turn
        with rules_lock():
            Sighting.objects.filter(user=user, rotation__among=missed).delete()
    changes = [one for one in notices if one.stale_at and one.stale_at > now]
    if not (user.is_active and (taken or changes)):
        return None
    takeovers = [_takeover(rota, pk, user.email, now) for pk in taken]
    paragraphs = [one.text for one in changes[-_MOST_CHANGES:]]
    if len(changes) > _MOST_CHANGES:
        paragraphs.append(f"There were {len(changes) - _MOST_CHANGES:,} more changes before these.")
    if taken:
        paragraphs.append(hand_over_text(takeovers, incidents.of(taken), user.timezone))
    one, *others = {*taken, *(change.rotation_id for change in changes)}
    url = absolute_url("on_call:list") if others else absolute_url("on_call:detail", one)
    return tell(user, subject_of(takeovers), "\n\n".join(paragraphs), url)


def _takeover(rota: Rota, rotation_id: int, person: str, now: datetime) -> Takeover:
    change = rota.next_change(rotation_id, now)
    while change and person in change.duty.people:  # only their company changes
        change = rota.next_change(rotation_id, change.start) if change.start < now + HORIZON else None
    duty = rota.duty(rotation_id, now)
    return Takeover(
        rota.rotations[rotation_id].name, change.start if change else None, duty.covered + duty.gone
    )
