"""The time fields of a crontab's line. No message quotes them, since a broken line may hold anything."""

from __future__ import annotations

import re
from typing import NamedTuple


class Field(NamedTuple):
    label: str
    lowest: int
    highest: int
    names: str = ""  # from the lowest value on


FIELDS = (
    Field("minute", 0, 59),
    Field("hour", 0, 23),
    Field("day of the month", 1, 31),
    Field("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    Field("day of the week", 0, 7, "sun mon tue wed thu fri sat"),
)
NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_DAY, _MONTH, _WEEKDAY = 2, 3, 4
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_TERM = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)(?:/([0-9]{1,4}))?", re.ASCII)
_RANDOM = re.compile(r"([0-9]{1,2})?~([0-9]{1,2})?")


class NoScheduleError(Exception):
    """The line is sound, and says no time at which a run can be expected."""


class Times(NamedTuple):
    fields: tuple[str, ...]
    delay: int = 0  # the most minutes by which cron puts a start off

    def __str__(self) -> str:
        return " ".join(self.fields)

    def joined(self, other: Times) -> Times | None:
        """One expression for both, if there is one."""
        differing = [place for place, field in enumerate(self.fields) if field != other.fields[place]]
        fields = list(self.fields)
        for place in differing:
            both = (self.fields[place], other.fields[place])
            # A day's field that starts with * changes how cron combines the two kinds of day.
            if len(differing) > 1 or any(field.startswith("*") for field in both):
                return None
            fields[place] = ",".join(dict.fromkeys(",".join(both).split(",")))
        return Times(tuple(fields), max(self.delay, other.delay))


def read_times(words: list[str]) -> Times:
    """From five fields, or one name. Raises ValueError for what cron would refuse."""
    words = [word.lower() for word in words]
    if words == ["@reboot"]:
        raise NoScheduleError("it runs when the machine starts")
    if len(words) == 1:
        if words[0] not in NAMED:
            raise ValueError(f"the name after @ is none of {', '.join(NAMED)} and @reboot")
        return Times(tuple(NAMED[words[0]].split()))
    delay = 0
    if random := _RANDOM.fullmatch(words[0]):
        first = int(random[1] or 0)
        words[0], delay = str(first), max(0, int(random[2] or FIELDS[0].highest) - first)
    if any("~" in word for word in words):
        raise NoScheduleError("cron picks its time at random")
    words = [re.sub("([a-z]{3})[a-z]+", r"\1", word) for word in words]  # such as monday
    values = [_values(words[place], field) for place, field in enumerate(FIELDS)]
    if min(values[_DAY]) > max(_LONGEST_MONTHS[month - 1] for month in values[_MONTH]):
        if words[_DAY].startswith("*") or words[_WEEKDAY].startswith("*"):
            raise NoScheduleError("its date never comes")
        words[_DAY] = "*"  # either kind of day will do, so the weekdays remain
    return Times(tuple(words), delay)


def _values(text: str, field: Field) -> set[int]:
    values: set[int] = set()
    for term in text.split(","):
        if not (found := _TERM.fullmatch(term)) or (step := int(found[3] or 1)) == 0:
            raise ValueError(f"the {field.label} is no number, range, list or step")
        first = _number(found[1], field) if found[1] else field.lowest
        last = _number(found[2], field) if found[2] else first if found[1] and not found[3] else field.highest
        if field.lowest == last == 0 and field.names and found[2] and first:
            last = field.highest  # Sunday is both 0 and 7
        if last < first:
            raise NoScheduleError("a range runs backwards, which versions of cron read differently")
        values.update(range(first, last + 1, step))
    return values


def _number(word: str, field: Field) -> int:
    if word in (names := field.names.split()):
        return field.lowest + names.index(word)
    if not (word.isdigit() and len(word) < 5 and field.lowest <= int(word) <= field.highest):
        raise ValueError(f"the {field.label} must be from {field.lowest} to {field.highest}")
    return int(word)
