"""Every rotation over time, with the versions that were in force."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache, cached_property
from typing import NamedTuple

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.routing.rotations.duty import NEVER, Duty, duty_at, read_plan
from alerts.routing.rotations.models import Rotation, RotationVersion

HORIZON = timedelta(days=400)  # how far ahead the end of a shift or of a gap is looked for
_STEPS = 2_000  # nor further than this many changes of layer


class Shift(NamedTuple):
    start: datetime
    end: datetime
    duty: Duty


class Answerers(NamedTuple):
    people: Sequence[str]
    role: str  # completes "They are ..."
    are_on_call: bool  # or else administrators


class Rota:
    """Reads each table once, and the earlier versions only when it is asked about the past."""

    def __init__(self, directory: Directory | None = None) -> None:
        self._directory = directory or Directory()
        self._read_from = NEVER
        self._earlier = defaultdict[int, list[RotationVersion]](list)
        self._gone_now = cache(self._gone_from)
        self.answerers = cache(self._answerers)

    @cached_property
    def rotations(self) -> dict[int, Rotation]:
        return {version.rotation_id: version.rotation for version in self._present.values()}

    def called(self, name: str) -> Rotation | None:
        return self._by_name.get(name.casefold())

    def people_of(self, rotation_id: int) -> set[str]:
        return read_plan(self._present[rotation_id].plan).people

    def people_since(self, rotation_id: int, moment: datetime) -> set[str]:
        """Everyone who can have been on call since then, and perhaps a few more."""
        self._version_at(rotation_id, moment)  # which reads the earlier ones
        earlier = {name for one in self._earlier[rotation_id] for name in read_plan(one.plan).people}
        return self.people_of(rotation_id).union(map(self._address, earlier))

    def duty(self, rotation_id: int, moment: datetime) -> Duty:
        return self._duty(rotation_id, moment)[0]

    def shifts(self, rotation_id: int, start: datetime, end: datetime) -> list[Shift]:
        """They fill the period, gaps included, and are cut to it."""
        shifts: list[Shift] = []
        for piece in self._pieces(rotation_id, start, end):
            if shifts and shifts[-1].duty == piece.duty:
                shifts[-1] = shifts[-1]._replace(end=piece.end)
            else:
                shifts.append(piece)
        return shifts

    def next_change(self, rotation_id: int, moment: datetime) -> Shift | None:
        """The first shift after the moment that has other people, or none. Its end is left open."""
        people = self.duty(rotation_id, moment).people
        pieces = zip(self._pieces(rotation_id, moment, moment + HORIZON), range(_STEPS), strict=False)
        return next((one._replace(end=NEVER) for one, _ in pieces if one.duty.people != people), None)

    def is_on_call(self, address: str, moment: datetime) -> bool:
        """Whether some rotation's alerts go to them, which they also do in the gap before their shift."""
        answerers = (self.answerers(pk, moment, False) for pk in self.rotations)
        return any(one.are_on_call and address in one.people for one in answerers)

    def eras(self, rotation_ids: Collection[int], start: datetime, end: datetime) -> list[datetime]:
        """The start, and each later moment up to the end at which one of these rotations changes."""
        after = end + timedelta.resolution
        return sorted({start, *(one.start for pk in rotation_ids for one in self.shifts(pk, start, after))})

    def _answerers(self, rotation_id: int, moment: datetime, is_next: bool) -> Answerers:
        """Who gets what is sent to a rotation. A gap falls to the next person, and then to administrators."""
        duty, name = self.duty(rotation_id, moment), self.rotations[rotation_id].name
        role = f'{"next " * is_next}on call for "{name}"'
        if not duty.people and (coming := self.next_change(rotation_id, moment)):
            duty, why = coming.duty, f'on the next shift of "{name}", as nobody is on call before it'
            why = role if is_next else why
        else:
            why = role + f", as {' and '.join(duty.gone)} is not an active user" * bool(duty.gone)
        if people := tuple(filter(None, [duty.backup])) if is_next else duty.people:
            return Answerers(people, why, True)
        admins = self._directory.admins
        return Answerers(admins, f"an admin, as nobody is {role}" if admins else role, False)

    def _pieces(self, rotation_id: int, start: datetime, end: datetime) -> Iterator[Shift]:
        while start < end:
            duty, until = self._duty(rotation_id, start)
            yield Shift(start, min(until, end), duty)
            start = until

    def _duty(self, rotation_id: int, moment: datetime) -> tuple[Duty, datetime]:
        version = self._version_at(rotation_id, moment)
        gone = version.gone if version.until else self._gone_now(rotation_id)
        duty, until = duty_at(read_plan(version.plan), moment, gone)
        if version.until:  # an address may have changed since
            people, backup = tuple(map(self._address, duty.people)), self._address(duty.backup)
            duty = duty._replace(
                people=people, backup=backup, covered=tuple(map(self._address, duty.covered))
            )
        return duty, min(until, version.until or NEVER)

    def _version_at(self, rotation_id: int, moment: datetime) -> RotationVersion:
        present = self._present[rotation_id]
        if moment >= present.since:
            return present
        if moment < self._read_from:
            self._read_from, self._earlier = moment - timedelta(days=1), defaultdict(list)
            for version in RotationVersion.objects.filter(until__gt=self._read_from).order_by("until", "id"):
                self._earlier[version.rotation_id].append(version)
        earlier = self._earlier[rotation_id]
        position = bisect_right(earlier, moment, key=lambda version: version.until or NEVER)
        return earlier[position] if position < len(earlier) else present

    def _address(self, name: str) -> str:
        user = self._directory.holder(name)
        return user.email if isinstance(user, User) else name

    def _gone_from(self, rotation_id: int) -> set[str]:
        return those_gone(self.people_of(rotation_id), self._directory)

    @cached_property
    def _present(self) -> dict[int, RotationVersion]:
        present = RotationVersion.objects.filter(until=None).select_related("rotation")
        return {one.rotation_id: one for one in present.defer("rotation__calendar_copy")}

    @cached_property
    def _by_name(self) -> dict[str, Rotation]:
        return {rotation.name.casefold(): rotation for rotation in self.rotations.values()}


def those_gone(people: Collection[str], directory: Directory) -> set[str]:
    return {person for person in people if directory.find_user(person).miss}
