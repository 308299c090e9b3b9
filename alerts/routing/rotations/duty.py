"""Who is on call at a moment. Pure: routing, the pages, the feeds and the hand-over all ask `duty_at`."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import orjson

from alerts.routing.rotations.layers import Layer, Turn

NEVER = datetime(9000, 1, 1, tzinfo=UTC)


class Booking(NamedTuple):
    """An override, or an event of a calendar."""

    start: datetime
    end: datetime
    person: str
    instead_of: str = ""


class Duty(NamedTuple):
    people: tuple[str, ...] = ()  # nobody in a gap
    backup: str = ""  # the next in turn, who is neither on call nor being covered for
    covered: tuple[str, ...] = ()  # whose turn it would be without an override
    gone: tuple[str, ...] = ()  # whose turn it would be, had they not left


@dataclass(frozen=True, eq=False)
class Plan:
    """A later layer wins where it has someone, the calendar wins over the layers, and overrides over both."""

    layers: Sequence[Layer] = ()
    events: Sequence[Booking] = ()  # by start
    overrides: Sequence[Booking] = ()

    @property
    def people(self) -> set[str]:
        named = {one.person for one in (*self.events, *self.overrides)}
        return named.union(*(layer.people for layer in self.layers))


@lru_cache(maxsize=512)
def read_plan(text: str) -> Plan:
    stored = orjson.loads(text)
    events, overrides = ([_booking(*row) for row in stored[key]] for key in ("events", "overrides"))
    return Plan([Layer.read(layer, stored["timezone"]) for layer in stored["layers"]], events, overrides)


def _booking(start: str, end: str, person: str, instead_of: str) -> Booking:
    return Booking(datetime.fromisoformat(start), datetime.fromisoformat(end), person, instead_of)


def duty_at(plan: Plan, moment: datetime, gone: Container[str] = ()) -> tuple[Duty, datetime]:
    """The duty, and the first moment at which it may differ."""
    turn = _turn_at(plan, moment)
    in_force, until = _at(plan.overrides, moment)
    people = turn.people
    # The order in which they were made does not count: the one that starts last, or else ends first, wins.
    in_force.sort(key=lambda one: (one.start, NEVER - one.end, one.person))
    for override in in_force:
        if not override.instead_of and (turn.people or not _spans_a_gap(plan, override)):
            people = (override.person,)
    covers = [one for one in in_force if one.instead_of]
    people = tuple(dict.fromkeys(_covering(person, covers) for person in people))

    covered = tuple(person for person in turn.people if person not in people)
    away = {*covered, *(one.instead_of for one in covers)}
    queue = sorted(dict.fromkeys((*turn.behind, *covered)), key=away.__contains__)
    queue = [person for person in queue if person not in people and person not in gone]
    left = tuple(person for person in people if person in gone)
    if left and not (people := tuple(person for person in people if person not in left)):
        people, queue = tuple(queue[:1]), queue[1:]
    return Duty(people, queue[0] if queue else "", covered, left), min(turn.until, until)


def _turn_at(plan: Plan, moment: datetime) -> Turn:
    booked, until = _at(plan.events, moment)
    coming = tuple(one.person for one in plan.events if one.start > moment) if booked else ()
    turns = [Turn(tuple(dict.fromkeys(one.person for one in booked)), coming, until)]
    turns += [layer.turn_at(moment) for layer in reversed(plan.layers)]
    first, *others = [turn for turn in turns if turn.people] or turns[:1]
    behind = first.behind + tuple(person for turn in others for person in turn.people + turn.behind)
    return Turn(first.people, behind, min(turn.until for turn in turns))


def _at(bookings: Sequence[Booking], moment: datetime) -> tuple[list[Booking], datetime]:
    """Those in force, and when one next starts or ends."""
    edges = (one.start if one.start > moment else one.end for one in bookings if one.end > moment)
    return [one for one in bookings if one.start <= moment < one.end], min(edges, default=NEVER)


def _covering(person: str, covers: Sequence[Booking]) -> str:
    """Whoever covers may be covered for in turn. Two halves of a swap over one period do not cancel out."""
    taken: list[Booking] = []
    while True:
        undoing = {one._replace(person=one.instead_of, instead_of=one.person) for one in taken}
        offers = [c for c in covers if c.instead_of == person and c not in taken and c not in undoing]
        if not offers:
            return person
        taken.append(offers[-1])
        person = offers[-1].person


@lru_cache(maxsize=1024)
def _spans_a_gap(plan: Plan, override: Booking) -> bool:
    """One that takes in several shifts is for those shifts, and not for the nights between them."""

    def staffed() -> Iterator[bool]:
        moment = override.start
        while moment < override.end:
            turn = _turn_at(plan, moment)
            yield bool(turn.people)
            moment = turn.until

    states = staffed()
    return any(states) and not all(states) and any(states)  # each goes on where the last one stopped
