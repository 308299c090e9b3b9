"""Shifts as people think of them: one person's unbroken time on call."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from alerts.routing.rotations.duty import NEVER, Plan, duty_at
from alerts.routing.rotations.rota import Rota, Shift

_STEPS = 500  # of a preview


class Spell(NamedTuple):
    start: datetime
    end: datetime
    rotation_id: int
    person: str


def joined(shifts: Iterable[Shift]) -> list[Shift]:
    """A change of who is next in turn starts no new shift."""
    found: list[Shift] = []
    for shift in shifts:
        if found and found[-1].duty._replace(backup=shift.duty.backup) == shift.duty:
            found[-1] = found[-1]._replace(end=shift.end)
        else:
            found.append(shift)
    return found


def spells_in(rota: Rota, rotation_id: int, start: datetime, end: datetime, person: str) -> list[Spell]:
    """Cut to the period."""
    spells: list[Spell] = []
    for shift in rota.shifts(rotation_id, start, end):
        if person not in shift.duty.people:
            continue
        if spells and spells[-1].end == shift.start:
            spells[-1] = spells[-1]._replace(end=shift.end)
        else:
            spells.append(Spell(shift.start, shift.end, rotation_id, person))
    return spells


def foreseen(plan: Plan, gone: set[str], moment: datetime, count: int) -> list[Shift]:
    """The next shifts of a plan that is not saved. The last may never end."""

    def pieces(start: datetime) -> Iterator[Shift]:
        while start < NEVER:
            duty, until = duty_at(plan, start, gone)
            yield Shift(start, until, duty)
            start = until

    *whole, last = joined(islice(pieces(moment), _STEPS))
    return [*whole, last._replace(end=NEVER)][:count]
