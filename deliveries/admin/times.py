"""The one way to show a time, in the admin and on our own pages. It is in the reader's zone."""

import re
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.contrib import admin
from django.utils import timezone
from django.utils.html import format_html

_STAMP = re.compile(
    r"\b(?P<weekday>[A-Z][a-z]{2}) (?P<day>\d\d [A-Z][a-z]{2}) (?P<minute>\d\d:\d\d)(?P<second>:\d\d)? "
    r"(?P<zone>UTC\b|[A-Z]\w+(?:/[\w+-]+){1,2})"
)
_CALENDAR_REPEATS = 12  # a date falls on each weekday within so many years


def spell_time(moment: datetime) -> str:
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localtime().year else f" {local.year}"
    return f"{local.day} {local:%b}{year}, {local:%H:%M:%S}"


def local_time(moment: datetime | None) -> str:
    return time_element(moment, spell_time(moment)) if moment else "—"


def time_element(moment: datetime, text: str) -> str:
    local = timezone.localtime(moment)
    exact = f"{local:%Y-%m-%d %H:%M:%S %Z}"
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', local.isoformat("T", "seconds"), exact, text
    )


def in_readers_zone(text: str) -> str:
    """The log's reasons are stored once for all readers, with times such as `Mon 04 Jan 07:00 UTC`."""
    return _STAMP.sub(_moved, text)


def _moved(stamp: re.Match[str]) -> str:
    last_year = timezone.now().year - 1
    for year in range(last_year, last_year + _CALENDAR_REPEATS):
        with suppress(ValueError, OSError, ZoneInfoNotFoundError):
            moment = datetime.strptime(f"{year} {stamp['day']} {stamp['minute']}", "%Y %d %b %H:%M").replace(
                tzinfo=ZoneInfo(stamp["zone"])
            )
            if f"{moment:%a}" == stamp["weekday"]:
                local = timezone.localtime(moment)
                return f"{local:%a %d %b %H:%M}{stamp['second'] or ''} {timezone.get_current_timezone_name()}"
    return stamp[0]


def time_of(field: str, label: str) -> Any:
    """A method for an admin, to list in place of the field."""

    @admin.display(description=label, ordering=field)
    def show(self: object, row: object) -> str:
        return local_time(attrgetter(field)(row))

    return show
