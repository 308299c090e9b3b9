"""What a calendar's repeat rules would cost, found out before a library expands them without any limit."""

from calendar import isleap
from collections.abc import Iterator
from datetime import MAXYEAR, date, datetime, time, timedelta
from typing import Any

from dateutil.rrule import rrulestr

MAX_REPEATS = 300_000  # of all rules, since each is counted through from its start
_PERIODS = {
    "HOURLY": timedelta(hours=1),
    "DAILY": timedelta(days=1),
    "WEEKLY": timedelta(weeks=1),
    "MONTHLY": timedelta(days=31),
    "YEARLY": timedelta(days=366),
}
_LONGEST_WAIT = 9  # years, which take in a 29 February


def repeats_between(calendar: Any, start: datetime, end: datetime) -> Iterator[datetime]:
    """Roughly, as zones and exceptions are left out. Raises ValueError for rules that would take too long."""
    start, end, cost = _plain(start), _plain(end), 0.0
    for part in calendar.walk():
        is_event = part.name == "VEVENT"
        if is_event and _series_moved_by(part) > _PERIODS["YEARLY"]:
            raise ValueError("a series of events is moved by more than a year")
        for rule in each(part.get("RRULE")) if is_event or part.name in ("STANDARD", "DAYLIGHT") else ():
            last = first = _plain(part["DTSTART"].dt)
            until = min([end, *map(_plain, rule.get("UNTIL", ()))])
            length = _plain(part.end) - first if is_event else None
            repeats, period = _checked(rule, first)
            for moment in repeats:
                cost += max(1, (moment - last) / period)  # the periods without one are gone through too
                if cost > MAX_REPEATS:
                    raise ValueError(f"its events repeat more than {MAX_REPEATS:,} times from their starts")
                if (last := moment) > until:
                    break
                if length is not None and start - moment < length:
                    yield moment


def each(value: Any) -> list[Any]:
    """A property that is given once is no list."""
    return value if isinstance(value, list) else [value] if value else []


def _series_moved_by(event: Any) -> timedelta:
    """An exception can move all later repeats, which are then looked for that much further."""
    if not (moved := event.get("RECURRENCE-ID")) or "RANGE" not in moved.params:
        return timedelta()
    return max(abs(_plain(edge) - _plain(moved.dt)) for edge in (event.start, event.end))


def _checked(rule: Any, first: datetime) -> tuple[Any, timedelta]:
    if "FREQ" not in rule:
        raise ValueError("an event's RRULE has no FREQ")
    frequency, interval = rule["FREQ"][0], int(rule.get("INTERVAL", [1])[0])
    if frequency not in _PERIODS or any(len(rule.get(key, ())) > 1 for key in ("BYMINUTE", "BYSECOND")):
        raise ValueError("an event repeats more often than hourly")
    if interval < 1 or len(rule.get("BYSETPOS", ())) > 31:
        raise ValueError("an event's INTERVAL or BYSETPOS is out of range")
    endless = type(rule)({key: value for key, value in rule.items() if key != "UNTIL"})
    repeats: Any = rrulestr(endless.to_ical().decode(), dtstart=first)
    # The search for a date that never comes, such as 30 February, ends only with the last year there is.
    if not any(repeats.replace(dtstart=_near_the_end(first), count=None)):
        raise ValueError("an event repeats on a date that never comes")
    return repeats, _PERIODS[frequency] * interval


def _near_the_end(moment: datetime) -> datetime:
    """In a late year whose dates fall on the same weekdays."""

    def shape(year: int) -> tuple[bool, int]:
        return isleap(year), date(year, 1, 1).weekday()

    years = range(MAXYEAR - _LONGEST_WAIT, 0, -1)
    return moment.replace(year=next(year for year in years if shape(year) == shape(moment.year)))


def _plain(value: date) -> datetime:
    return value.replace(tzinfo=None) if isinstance(value, datetime) else datetime.combine(value, time())
