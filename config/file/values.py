"""Types for keys. Each takes a value as people type it, and refuses what could mean two things."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, time, timedelta
from functools import cache
from typing import Annotated, Any, TypeVar
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, GetJsonSchemaHandler, WithJsonSchema

from alerts.common.durations import read_duration, spell_duration
from alerts.common.fields import spelled_as_reported
from alerts.intake.files.options import Options
from alerts.intake.files.times import Times
from channels.models import timezone_choices
from channels.text import one_line
from config.file.problems import unknown
from deliveries.days_off import clean_holidays
from deliveries.windows import WEEKDAYS, in_week_order

T = TypeVar("T")

_CLOCK = re.compile(r"([01]?\d|2[0-3]|24(?=:00$))(?:[:.]([0-5]\d)(?::([0-5]\d))?)? ?([ap]m)?", re.ASCII)


def _text(read: Callable[[str], Any]) -> BeforeValidator:
    """Leaves a list or a mapping in the value's place to be refused by type."""
    return BeforeValidator(lambda value: read(value) if isinstance(value, str) else value)


def _folded(word: str) -> str:
    return re.sub(r"[\s_-]+", "_", normalize("NFKC", word).strip().casefold())


class OneOf:
    """For `Annotated[str, OneOf(...)]`: a choice's value or its label, in any letter case."""

    def __init__(
        self, noun: str, choices: Callable[[], Iterable[tuple[str, Any]]], listed: bool = True
    ) -> None:
        self._noun, self._choices, self._listed = noun, choices, listed
        self._spellings = cache(self._all_spellings)

    def _all_spellings(self) -> Mapping[str, str]:
        return {_folded(str(word)): value for value, label in self._choices() for word in (label, value)}

    def _read(self, word: str) -> str:
        if (value := self._spellings().get(_folded(word))) is None:
            raise ValueError(unknown(self._noun, word, dict(self._choices())))
        return value

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return AfterValidator(self._read).__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(schema) | ({"enum": list(dict(self._choices()))} if self._listed else {})


class _OneOrMany:
    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        wrap = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
        return wrap.__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        many = handler(schema)
        return {"anyOf": [many, many["items"]]}


def clock_of(text: str) -> time:
    found = _CLOCK.fullmatch(text.strip().lower())
    if found and (found[2] or found[4]):
        hour, minute, second = (int(number or 0) for number in found.groups()[:3])
        if found[4] and 1 <= hour <= 12:
            return time(hour % 12 + 12 * (found[4] == "pm"), minute, second)
        if not found[4]:
            return time(hour % 24, minute, second)
    raise ValueError('Expected a time of day, such as "22:00"')


def _moment(text: str) -> datetime:
    try:
        moment = Times(Options(), cells=lambda: [text]).spelled(text)
    except (ValueError, OverflowError):
        raise ValueError(
            'Expected a date and time with the year first, such as "2027-01-09T20:00:00Z"'
        ) from None
    if not 1970 <= moment.year <= 2200:
        raise ValueError("The year must be between 1970 and 2200")
    return moment


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _people(names: list[str]) -> list[str]:
    return _distinct(name.lower() if "@" in name else name for name in names)


def length_of(text: str) -> timedelta | None:
    return read_duration(text) if text else None


def clock_text(value: time) -> str:
    return value.isoformat("seconds" if value.second else "minutes")


def moment_text(value: datetime) -> str:
    return value.astimezone(UTC).isoformat().replace("+00:00", "Z")


Many = Annotated[list[T], _OneOrMany()]  # a lone value is a list of one
Line = Annotated[str, _text(one_line)]
Length = Annotated[Line, AfterValidator(lambda text: text and spell_duration(read_duration(text)))]
Name = Annotated[str, Field(min_length=1), _text(one_line)]
Names = Annotated[Many[Name], AfterValidator(_distinct)]
# For what has to equal a name in a report.
ReportedLine = Annotated[str, _text(spelled_as_reported)]
ReportedName = Annotated[str, Field(min_length=1), _text(spelled_as_reported)]
ReportedNames = Annotated[Many[ReportedName], AfterValidator(_distinct)]
Address = Annotated[Name, AfterValidator(str.lower)]
People = Annotated[Many[Name], AfterValidator(_people)]  # addresses and team names
Clock = Annotated[time, _text(clock_of), WithJsonSchema({"type": "string", "examples": ["22:00"]})]
Moment = Annotated[
    datetime, _text(_moment), WithJsonSchema({"type": "string", "examples": ["2027-01-09T20:00:00Z"]})
]
Zone = Annotated[str, OneOf("time zone", timezone_choices, listed=False)]
Weekday = Annotated[str, OneOf("day", WEEKDAYS.items)]
Weekdays = Annotated[Many[Weekday], AfterValidator(in_week_order)]
Holidays = Annotated[Many[Name], AfterValidator(clean_holidays)]  # countries, regions and dates
