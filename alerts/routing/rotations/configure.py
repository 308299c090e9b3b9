"""Changing rotations. Pages, the API and `apply` all come through here, so that the past is kept."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

import orjson
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.routing.rotations.calendars import CalendarError, read_events
from alerts.routing.rotations.duty import Booking, read_plan
from alerts.routing.rotations.models import MAX_OVERRIDES, Override, Rotation, RotationVersion
from alerts.routing.rotations.rota import those_gone
from deliveries import outbox
from deliveries.db.locks import rules_lock


def save_rotation(rotation: Rotation, listed: Iterable[Override] | None = None) -> None:
    """Raises ValidationError. `listed` take the place of the overrides that the configuration file made."""
    rotation.full_clean()
    events = _events(rotation)
    with rules_lock():
        rotation.save()
        if listed is not None:
            _replace_listed(rotation, listed)
        _keep_version(rotation, events)


def add_overrides(rotation: Rotation, overrides: Sequence[Override]) -> None:
    """Raises ValidationError. Each has its `made_by`."""
    directory, now = Directory(), timezone.now()
    for override in overrides:
        override.rotation = rotation
        override.full_clean()
        if miss := directory.find_user(override.person).miss:
            raise ValidationError({"person": f"{miss.text}."})
        if override.end <= now:
            raise ValidationError({"end": "This is over already, and the past is not changed."})
    if rotation.overrides.filter(end__gt=now).count() + len(overrides) > MAX_OVERRIDES:
        raise ValidationError(f"A rotation has at most {MAX_OVERRIDES:,} overrides to come.")
    with rules_lock():
        stored = set(map(booking_of, _stored_overrides(rotation)))
        for override in overrides:
            if booking_of(override) not in stored:
                override.save()
        _keep_version(Rotation.objects.get(pk=rotation.pk))


def remove_override(override: Override) -> None:
    with rules_lock():
        override.delete()
        _keep_version(Rotation.objects.get(pk=override.rotation_id))


def take_calendar(rotation: Rotation, text: str) -> None:
    """A newly fetched copy, or the last good one again as time passes. Raises CalendarError."""
    events = read_events(text, rotation.timezone, timezone.now(), Directory())
    with rules_lock():
        unchanged = {field: getattr(rotation, field) for field in ("pk", "timezone", "calendar_copy")}
        if Rotation.objects.filter(**unchanged).update(calendar_copy=text):
            _keep_version(Rotation.objects.get(pk=rotation.pk), events)


def booking_of(override: Override) -> Booking:
    return Booking(override.start, override.end, override.person, override.instead_of)


def _events(rotation: Rotation) -> list[Booking]:
    if not rotation.calendar_copy:
        return []
    try:
        return read_events(rotation.calendar_copy, rotation.timezone, timezone.now(), Directory())
    except CalendarError as error:
        raise ValidationError({"calendar_copy": f"{error}."}) from None


def _stored_overrides(rotation: Rotation) -> list[Override]:
    """As they are now. `rotation.overrides` may have been prefetched before they changed."""
    return list(Override.objects.filter(rotation=rotation))


def _replace_listed(rotation: Rotation, listed: Iterable[Override]) -> None:
    stored = {booking_of(one): one for one in _stored_overrides(rotation)}
    wanted = {booking_of(one): one for one in listed}
    for booking, override in stored.items():
        if booking not in wanted and not override.made_by:
            override.delete()
    for booking, override in wanted.items():
        if booking not in stored:
            override.rotation = rotation
            override.save()


def _keep_version(rotation: Rotation, events: Sequence[Booking] | None = None) -> None:
    """Start a new version, unless the present one says the same of the future. Events stay if not given."""
    now, present = timezone.now(), rotation.versions.filter(until=None).first()
    overrides = list(map(booking_of, _stored_overrides(rotation)))
    if present is None:
        plan = _written(rotation.timezone, rotation.layers, events or (), overrides)
    else:
        events = read_plan(present.plan).events if events is None else events
        plan = _written(rotation.timezone, rotation.layers, _ahead(events, now), _ahead(overrides, now))
    gone = sorted(those_gone(read_plan(plan).people, Directory()))
    if present:
        stored, before = orjson.loads(present.plan), read_plan(present.plan)
        still = (_ahead(bookings, now) for bookings in (before.events, before.overrides))
        if (plan, gone) == (_written(stored["timezone"], stored["layers"], *still), present.gone):
            return
        now = present.until = max(now, present.since)
        present.save(update_fields=["until"])
    rotation.versions.create(since=now, plan=plan, gone=gone)
    # After the commit, as the saver holds locks that others take after the outbox's.
    transaction.on_commit(outbox.reconsider_held, robust=True)


def _ahead(bookings: Iterable[Booking], now: datetime) -> list[Booking]:
    return [one for one in bookings if one.end > now]


def _written(zone: str, layers: Any, events: Iterable[Booking], overrides: Iterable[Booking]) -> str:
    plan = {"timezone": zone, "layers": layers, "events": sorted(events), "overrides": sorted(overrides)}
    return orjson.dumps(plan, default=tuple, option=orjson.OPT_SORT_KEYS).decode()


def follow_address(renamed: Callable[[Any], Any]) -> None:
    """While a user is saved with another address. `_note_leavers` then keeps the version."""
    for rotation in Rotation.objects.all():
        layers = [layer | {"people": list(map(renamed, layer["people"]))} for layer in rotation.layers]
        if layers != rotation.layers:
            rotation.layers = layers
            rotation.save(update_fields=["layers"])
    for override in Override.objects.all():
        people = renamed(override.person), renamed(override.instead_of)
        if people != (override.person, override.instead_of):
            override.person, override.instead_of = people
            override.save()


@receiver([post_save, post_delete], sender=User)
def _note_leavers(instance: User, update_fields: Any = None, **_: Any) -> None:
    if update_fields and not {"email", "is_active"} & update_fields:
        return
    note_comings_and_goings([instance])


def note_comings_and_goings(users: Iterable[User]) -> None:
    """Each rotation that names one of them starts a new version."""
    emails = {name: user.email for user in users for name in user.names}
    present = RotationVersion.objects.filter(until=None).select_related("rotation")
    if concerned := [
        version.rotation for version in present if emails.keys() & read_plan(version.plan).people
    ]:
        with rules_lock():
            for rotation in concerned:
                events = read_plan(rotation.versions.get(until=None).plan).events
                _keep_version(rotation, [e._replace(person=emails.get(e.person, e.person)) for e in events])
