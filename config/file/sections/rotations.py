import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from pydantic import AfterValidator, Field

from alerts.routing.people.warnings import uses_of_rotation
from alerts.routing.rotations.calendars import check_calendar_url
from alerts.routing.rotations.configure import booking_of, save_rotation
from alerts.routing.rotations.duty import Booking
from alerts.routing.rotations.models import MAX_OVERRIDES, Override, Rotation, check_layer
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.problems import Path
from config.file.referents import ROTATIONS, USERS, StoredNames
from config.file.section import ModelSection
from config.file.session import Session, difference, differences
from config.file.values import (
    Address,
    Holidays,
    Length,
    Line,
    Many,
    Moment,
    Name,
    Weekdays,
    Zone,
    clock_of,
    clock_text,
    moment_text,
)
from config.file.variables import VariableNames


def _hours(text: str) -> str:
    if len(ends := re.split(r"\s*(?:-|\u2013|to)\s*", text)) != 2:
        raise ValueError('Expected two times of day, such as "09:00-17:00"')
    return "-".join(clock_text(clock_of(end)) for end in ends)


class LayerEntry(Entry):
    people: Many[Address] = []
    """The addresses of users, in turn."""
    start: Moment | None = None
    """When the first person's first turn starts. Every hand-over is at this local time."""
    every: Length = ""
    """The length of a turn. The default is 7d."""
    hours: Annotated[Name, AfterValidator(_hours)] | None = None
    """Working hours, such as 09:00-17:00. Outside them the layer has nobody."""
    days: Weekdays = []
    """Working days. The default is every day."""
    holidays: Holidays = []
    """Countries, regions and dates on which the layer has nobody."""
    timezone: Zone | None = None


class OverrideEntry(Entry):
    person: Address
    start: Moment
    end: Moment
    instead_of: Address | None = None
    """Only this person's turns are taken over. The default is anyone's."""


class RotationEntry(LayerEntry):
    name: Name
    layers: Many[LayerEntry] = []
    """More layers, which take the keys that they leave out from the rotation. A later one wins."""
    ical: str = ""
    """The address of an iCal calendar to follow, or the text of one. Its events win over the layers."""
    overrides: Annotated[Many[OverrideEntry], Field(max_length=MAX_OVERRIDES)] = []
    """Those that people made in the browser stay."""
    deleted: Many[Line] = []
    """People in the layers and overrides who are no longer users."""


class Rotations(ModelSection[RotationEntry, Rotation]):
    """Who is on call when. Workflows, rules, teams and escalation steps name one."""

    key = ROTATIONS.section
    noun = ROTATIONS.noun
    entry = RotationEntry
    model = Rotation
    keys = {"calendar_copy": "ical"}

    def rows(self) -> QuerySet[Rotation]:
        return Rotation.objects.prefetch_related("overrides")

    def draft(self, entries: Sequence[RotationEntry], draft: Draft) -> None:
        for entry in entries:
            draft.foresee(ROTATIONS, entry.name)

    def apply_entry(self, entry: RotationEntry, row: Rotation, session: Session) -> None:
        zone, known = entry.timezone or "UTC", len(session.problems)
        given: list[tuple[Path, LayerEntry]] = [(("layers", i), one) for i, one in enumerate(entry.layers)]
        given = [((), entry), *given] if entry.people else given
        layers = [_layer(entry, path, one, zone, session) for path, one in given]
        overrides = list(_overrides(entry, zone, session))
        details = list(_follow_calendar(entry, row, session))
        if len(session.problems) > known:
            return
        for position in range(max(len(layers), len(row.layers))):
            before, after = (dict(*one[position : position + 1]) for one in (row.layers, layers))
            details += differences(before, after, f"layer {position + 1}: " * bool(position))
        row.layers = layers
        details += _changed_overrides(list(row.overrides.all()) if row.pk else [], overrides)
        self.save(entry, row, {"timezone": zone}, session, details, partial(save_rotation, listed=overrides))

    def delete(self, row: Rotation, session: Session) -> None:
        if uses := uses_of_rotation(row):
            session.note(f'Warning: kept the rotation "{row}", because it is named in {uses}.')
        else:
            super().delete(row, session)

    def export(self) -> Iterator[dict[str, Any]]:
        variables, users = VariableNames(), StoredNames()[USERS]
        for name, rotation in self.stored().items():
            overrides, layers = list(map(booking_of, rotation.overrides.all())), rotation.layers
            people = {person for layer in layers for person in layer["people"]}
            people |= {person for one in overrides for person in (one.person, one.instead_of) if person}
            is_plain = len(layers) == 1 and "timezone" not in layers[0]
            yield RotationEntry.written(
                name=name,
                timezone=rotation.timezone,
                **_in_order(layers[0]) if is_plain else {"layers": list(map(_in_order, layers))},
                ical=variables.new(self.noun, name, "ical")
                if rotation.sealed_calendar
                else rotation.calendar_copy,
                overrides=[_written(one) for one in overrides],
                deleted=sorted(people - users.keys()),
            )


def _layer(
    entry: RotationEntry, path: Path, given: LayerEntry, zone: str, session: Session
) -> dict[str, Any]:
    keys = entry.given(*LayerEntry.model_fields) | given.given(*LayerEntry.model_fields)
    own_zone = keys.pop("timezone", zone)
    keys |= {"people": given.people, "every": keys.get("every") or "7d"}
    for position, address in enumerate(given.people):
        _find_user(entry, (*path, "people", position), address, session)
    if not keys.get("start"):
        session.refuse(entry, path, 'Say when the first turn starts, as in start: "2027-01-04 09:00".')
        return {}
    start = _in_zone(keys["start"], own_zone)
    keys |= {"start": f"{start:%Y-%m-%d %H:%M}", "timezone": own_zone if own_zone != zone else ""}
    layer = {key: value for key, value in keys.items() if value or key == "people"}
    try:
        check_layer(layer)
    except ValidationError as invalid:
        session.refuse(entry, path, invalid.messages[0])
    return layer


def _overrides(entry: RotationEntry, zone: str, session: Session) -> Iterator[Override]:
    for position, one in enumerate(entry.overrides):
        start, end = (_in_zone(moment, zone).astimezone(UTC) for moment in (one.start, one.end))
        override = Override(person=one.person, instead_of=one.instead_of or "", start=start, end=end)
        for key in ("person", "instead_of"):
            if address := getattr(one, key):
                _find_user(entry, ("overrides", position, key), address, session)
        try:
            override.clean()
        except ValidationError as invalid:
            session.refuse(entry, ("overrides", position), " ".join(invalid.messages))
        yield override


def _in_zone(moment: datetime, zone: str) -> datetime:
    return moment.astimezone(ZoneInfo(zone)) if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))


def _find_user(entry: RotationEntry, path: Path, address: str, session: Session) -> None:
    if address not in entry.deleted:
        session.find(entry, path, address, USERS)


def _follow_calendar(entry: RotationEntry, row: Rotation, session: Session) -> Iterator[str]:
    """Sets the row's calendar, and says so if that is a change."""
    is_text = "\n" in entry.ical.strip()
    url = "" if is_text else entry.ical.strip()
    text = entry.ical if is_text else row.calendar_copy if url else ""  # a copy serves until the next is read
    if (url, text) == (row.calendar_url, row.calendar_copy):
        return
    try:
        check_calendar_url(url)
    except ValidationError as invalid:
        session.refuse(entry, ("ical",), f"ical: {invalid.message}")
    row.calendar_url, row.calendar_copy, row.calendar_read_at, row.calendar_fault = url, text, None, ""
    yield "ical: a new value"


def _changed_overrides(stored: Sequence[Override], listed: Sequence[Override]) -> Iterator[str]:
    wanted = set(map(booking_of, listed))
    removed = {booking_of(one) for one in stored if not one.made_by} - wanted
    yield from (difference("override", _in_words(one), None) for one in sorted(removed))
    yield from (
        difference("override", None, _in_words(one)) for one in sorted(wanted - set(map(booking_of, stored)))
    )


def _in_words(override: Booking) -> str:
    who = override.person + f" instead of {override.instead_of}" * bool(override.instead_of)
    return f"{who} from {moment_text(override.start)} to {moment_text(override.end)}"


def _written(override: Booking) -> dict[str, Any]:
    values = {key: getattr(override, key) or None for key in OverrideEntry.model_fields}
    return OverrideEntry.written(
        **{k: moment_text(v) if isinstance(v, datetime) else v for k, v in values.items()}
    )


def _in_order(layer: dict[str, Any]) -> dict[str, Any]:
    """PostgreSQL does not keep the order of keys."""
    return {key: layer[key] for key in LayerEntry.model_fields if key in layer}
