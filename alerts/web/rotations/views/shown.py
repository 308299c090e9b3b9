"""Shifts with the names and colours that pages give their people."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.routing.rotations.duty import NEVER, Booking
from alerts.routing.rotations.rota import Rota, Shift

COLOURS = 8  # in on_call.css


class Person(NamedTuple):
    address: str
    name: str

    def __str__(self) -> str:
        return self.name


class ShownShift(NamedTuple):
    start: datetime
    end: datetime | None  # none if it is not in sight
    people: list[Person]
    covered: list[Person]
    gone: list[Person]
    is_override: bool
    style: str  # a class


class Standing(NamedTuple):
    """Who is on now, and who follows."""

    now: ShownShift
    then: ShownShift | None
    goes_to: list[Person]  # in a gap


class Display:
    def __init__(self) -> None:
        self.directory = Directory()
        self.rota = Rota(self.directory)

    def person(self, address: str) -> Person:
        user = self.directory.holder(address)
        return Person(address, str(user) if isinstance(user, User) else address)

    def people(self, addresses: Iterable[str]) -> list[Person]:
        return list(map(self.person, addresses))

    def shifts(
        self, shifts: Iterable[Shift], everyone: Iterable[str], overrides: Sequence[Booking] = ()
    ) -> list[ShownShift]:
        """`overrides` show which of them fill a gap, and so cover for nobody."""
        colours = {person: number % COLOURS for number, person in enumerate(sorted(everyone))}
        return [
            ShownShift(
                start,
                end if end < NEVER else None,
                self.people(duty.people),
                self.people(duty.covered),
                self.people(duty.gone),
                is_override=bool(duty.covered)
                or any(o.person in duty.people and o.start <= start < o.end for o in overrides),
                style=f"c-person-{colours.get(duty.people[0], COLOURS)}" if duty.people else "c-gap",
            )
            for start, end, duty in shifts
        ]

    def standing(self, rotation_id: int, now: datetime) -> Standing:
        rota = self.rota
        duty, change = rota.duty(rotation_id, now), rota.next_change(rotation_id, now)
        shifts = [Shift(now, change.start if change else NEVER, duty), *filter(None, [change])]
        present, *then = self.shifts(shifts, rota.people_of(rotation_id))
        goes_to = self.people(rota.answerers(rotation_id, now, False).people)
        return Standing(present, then[0] if then else None, goes_to)
