"""Reading who is on call from an iCal calendar."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.routing.rotations.duty import Booking
from alerts.routing.rotations.repeats import each, repeats_between
from channels.network.addresses import check_host
from channels.network.client import request
from channels.network.errors import NetworkError, RefusedAddressError

MAX_CALENDAR_BYTES = 5_000_000
MAX_EVENTS = 5_000
BEHIND, AHEAD = timedelta(days=35), timedelta(days=120)  # a backtest looks that far back
_FOLD = re.compile(rb"\r?\n[ \t]")
_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,9}")
_SEPARATOR = re.compile(r"[,;:|/&()\[\]]| - | and ")


class CalendarError(ValueError):
    """Its text is for the person who set the calendar up, and holds no address."""


def check_calendar_url(url: str) -> None:
    """Raises ValidationError. None is fine."""
    if not url:
        return
    try:
        parts = urlsplit(_web_address(url))
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError
        check_host(parts.hostname, encrypted=parts.scheme == "https")
    except ValueError:
        raise ValidationError("Give an address that starts with https:// or webcal://.") from None
    except RefusedAddressError as refusal:
        raise ValidationError(f"{refusal}.") from None


def _web_address(url: str) -> str:
    return re.sub("(?i)^webcals?:", "https:", url)


def fetch_calendar(url: str) -> str:
    try:
        reply = request("GET", _web_address(url), reply_limit=MAX_CALENDAR_BYTES)
    except NetworkError as error:
        raise CalendarError(str(error)) from None
    if not reply.ok:
        raise CalendarError(f"The calendar's address answered {reply.status}")
    return calendar_text(reply.body)


def calendar_text(content: bytes) -> str:
    """Lines are unfolded first, as a fold may fall inside a character."""
    try:
        text = _FOLD.sub(b"", content).decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise CalendarError("The calendar is not UTF-8 text. Save it in that encoding")
    return text


def read_events(text: str, zone: str, now: datetime, directory: Directory) -> list[Booking]:
    """Those around now. A day, or a time without a zone, is in the rotation's."""
    if len(text) > MAX_CALENDAR_BYTES:
        raise CalendarError(f"A calendar has at most {MAX_CALENDAR_BYTES // 1_000_000} MB")
    names, found = _Names(directory), set()
    for event in _occurrences(text, now):
        start, end = (_instant(event[key].dt, ZoneInfo(zone)) for key in ("DTSTART", "DTEND"))
        if start < end and str(event.get("STATUS", "")).upper() != "CANCELLED":
            found |= {Booking(start, end, person) for person in names.of(event)}
    return sorted(found)


def _occurrences(text: str, now: datetime) -> list[Any]:
    import icalendar
    import recurring_ical_events

    try:
        # As bytes, because the library would take a line of text for a file's name.
        calendar = icalendar.Calendar.from_ical(text.removeprefix("\ufeff").strip().encode())
        if calendar.name != "VCALENDAR":
            raise ValueError("it does not begin with BEGIN:VCALENDAR")
        period = now - BEHIND, now + AHEAD
        # With room for the repeats that exceptions take away again.
        if len(events := list(islice(repeats_between(calendar, *period), 2 * MAX_EVENTS))) < 2 * MAX_EVENTS:
            events = recurring_ical_events.of(calendar).between(*period)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise CalendarError(
            f"This is not an iCal calendar that can be followed: {str(error)[:120]}"
        ) from None
    if len(events) > MAX_EVENTS:
        raise CalendarError(f"A calendar has at most {MAX_EVENTS:,} events in {(BEHIND + AHEAD).days} days")
    return list(events)


def _instant(value: date, zone: ZoneInfo) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


class _Names:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        active = [user for user in directory.users if user.is_active and user.name]
        self._by_name: dict[str, list[str]] = {}
        for user in active:
            self._by_name.setdefault(user.name.casefold(), []).append(user.email)

    def of(self, event: Any) -> list[str]:
        """The users in its title, or else among its guests. A title that names none is taken for a leaver."""
        title = " ".join(str(event.get("SUMMARY", "")).split())[:300]
        guests = [g for g in each(event.get("ATTENDEE")) if g.params.get("PARTSTAT") != "DECLINED"]
        in_title = [*_ADDRESS.findall(title), *_SEPARATOR.split(title)]
        for names in (in_title, _ADDRESS.findall(" ".join(islice(guests, 100)))):
            if users := list(self._users(names)):
                return users
        return [title or "An event without a title"]

    def _users(self, names: list[str]) -> Iterator[str]:
        for name in filter(None, map(str.strip, names)):
            if isinstance(user := self._directory.holder(name), User):
                yield user.email
            elif len(namesakes := self._by_name.get(name.casefold(), ())) == 1:
                yield from namesakes
