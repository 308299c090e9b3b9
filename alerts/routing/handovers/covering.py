"""Overrides that people and scripts make. Those whose shifts change are told."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.utils import timezone

from alerts.accounts.audit.actor import current_actor
from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.roles import Permission
from alerts.routing.handovers.models import ShiftNotice
from alerts.routing.handovers.wording import period
from alerts.routing.rotations.configure import add_overrides, booking_of, remove_override
from alerts.routing.rotations.duty import Booking, read_plan
from alerts.routing.rotations.models import Override, Rotation
from alerts.routing.rotations.rota import Rota
from alerts.routing.rotations.spells import spells_in
from deliveries.db.locks import rules_lock


def members_of(rotation: Rotation) -> list[str]:
    """Those who take turns, in order. Having covered once makes nobody a member."""
    plan = read_plan(rotation.versions.get(until=None).plan)
    in_layers = [person for layer in plan.layers for person in layer.people]
    return list(dict.fromkeys([*in_layers, *(event.person for event in plan.events)]))


def may_book(user: User, booking: Booking, members: Sequence[str]) -> bool:
    """Anyone may hand over their own shifts, and a member may take others'."""
    is_own = user.email == booking.instead_of or (user.email == booking.person and user.email in members)
    return is_own or user.can(Permission.MANAGE_NOTIFICATIONS)


def may_withdraw(user: User, override: Override) -> bool:
    is_own = bool(override.made_by) and user.email in (override.person, override.instead_of)
    return is_own or user.can(Permission.MANAGE_NOTIFICATIONS)


def book(rotation: Rotation, booking: Booking) -> Override:
    """Raises ValidationError. Making the same override twice changes nothing."""
    booking = _by_address(booking)
    with rules_lock():
        if same := rotation.overrides.filter(**booking._asdict()).first():
            return same
        before = Rota()
        if booking.instead_of and booking.instead_of not in before.people_of(rotation.pk):
            raise ValidationError({"instead_of": f"{booking.instead_of} is not in this rotation."})
        (override := _override(booking)).clean()
        relieved = _relieved(before, rotation, booking)
        add_overrides(rotation, [override])
        _tell(rotation, booking, relieved, "has put {who}")
    return override


def withdraw(override: Override) -> None:
    with rules_lock():
        booking = booking_of(override)
        remove_override(override)
        _tell(
            override.rotation,
            booking,
            _relieved(Rota(), override.rotation, booking),
            "has removed the override that put {who}",
        )


def hand_over(rotation: Rotation, bookings: Sequence[Booking]) -> None:
    """Each gives the shifts of `instead_of` to its person; two are a swap. Raises ValidationError."""
    bookings = list(map(_by_address, bookings))
    with rules_lock():
        before, now = Rota(), timezone.now()
        for booking in bookings:
            _override(booking).clean()
            if not spells_in(before, rotation.pk, max(booking.start, now), booking.end, booking.instead_of):
                raise ValidationError(f"{booking.instead_of} has no shift to come in this period.")
        for booking in bookings:
            _give(rotation, booking, before)
            if spells_in(
                Rota(), rotation.pk, max(booking.start, timezone.now()), booking.end, booking.instead_of
            ):
                raise ValidationError("Other overrides decide this period. Remove those first.")
            _tell(rotation, booking, {booking.instead_of}, "has put {who}")


def _give(rotation: Rotation, booking: Booking, before: Rota) -> None:
    given_back = booking._replace(person=booking.instead_of, instead_of=booking.person)
    if undone := rotation.overrides.filter(**given_back._asdict()).exclude(made_by="").first():
        return remove_override(undone)
    # Someone who stands in for a leaver is on call in the leaver's name.
    inherited = [
        Booking(shift.start, shift.end, booking.person, leaver)
        for shift in before.shifts(rotation.pk, max(booking.start, timezone.now()), booking.end)
        if shift.duty.people == (booking.instead_of,)
        for leaver in shift.duty.gone
    ]
    return add_overrides(rotation, list(map(_override, [booking, *inherited])))


def _by_address(booking: Booking) -> Booking:
    """A rotation knows people by their present address, and not by an alias or in other letter case."""
    directory = Directory()
    if miss := directory.find_user(booking.person).miss:
        raise ValidationError({"person": f"{miss.text}."})
    person, instead_of = (
        user.email if isinstance(user := directory.holder(name), User) else name.lower()
        for name in (booking.person, booking.instead_of)
    )
    return booking._replace(person=person, instead_of=instead_of)


def _override(booking: Booking) -> Override:
    return Override(**booking._asdict(), made_by=current_actor.get().name)


def _tell(rotation: Rotation, booking: Booking, relieved: set[str], did: str) -> None:
    actor, now = current_actor.get().name, timezone.now()
    notices = []
    for user in User.objects.filter(email__among={booking.person, *relieved} - {actor}, is_active=True):
        you = {user.email: "you"}
        who = f"{you.get(booking.person, booking.person)} on call for {rotation}"
        who += f" instead of {you.get(booking.instead_of, booking.instead_of)}" * bool(booking.instead_of)
        text = f"{actor} {did.format(who=who)}, {period(booking.start, booking.end, user.timezone)}."
        notices.append(ShiftNotice(rotation=rotation, user=user, text=text, stale_at=booking.end, due_at=now))
    ShiftNotice.objects.bulk_create(notices)


def _relieved(without: Rota, rotation: Rotation, booking: Booking) -> set[str]:
    """`without` is the rota as it is without this booking."""
    if booking.instead_of:
        return {booking.instead_of}
    shifts = without.shifts(rotation.pk, max(booking.start, timezone.now()), booking.end)
    return {person for shift in shifts for person in shift.duty.people}
