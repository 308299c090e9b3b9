"""Weekly windows in words, on the clock of their own zone."""

from datetime import datetime, timedelta, tzinfo
from itertools import groupby

from deliveries.windows import WEEKDAYS, HolidayWindow, Window, covered_until

_WEEK = timedelta(days=7)


def describe(window: Window) -> str:
    """Such as "Monday to Friday, 22:00 to 07:00 the next day (Europe/Rome)"."""
    days, start, end = _days(window.days), f"{window.start:%H:%M}", f"{window.end:%H:%M}"
    if window.end_day:
        end = f"{WEEKDAYS[window.end_day]} {end}"
    elif window.end <= window.start:
        end += " the next day"
    return f"{days}, {start} to {end} ({window.zone.key})"


def outlook(window: Window, now: datetime, holidays: HolidayWindow | None = None) -> str:
    """Such as "Starts today at 22:00 and ends tomorrow at 07:00"."""
    windows: list[Window | HolidayWindow] = [window, holidays] if holidays else [window]
    until = covered_until(windows, now)
    if until and until - now >= _WEEK:
        if holidays and covered_until([window], now) != until:
            return "In force for at least a week"
        return "In force all week, so it never ends"
    if until:
        return f"In force now; ends {when(until, now, window.zone)}"
    start = window.next_span(now).start
    if holidays and (holiday := next(holidays.spans_between(now, start), None)):
        start = min(start, holiday.start)
    end = covered_until(windows, start)
    assert end, "a span covers its own start"
    return f"Starts {when(start, now, window.zone)} and ends {when(end, now, window.zone)}"


def when(moment: datetime, now: datetime, zone: tzinfo) -> str:
    """Such as "tomorrow at 07:00", "on Monday at 08:00" or "on 9 Mar 2027 at 20:00"."""
    local = moment.astimezone(zone)
    days = (local.date() - now.astimezone(zone).date()).days
    date = f"on {local:%A}" if 0 < days < 7 else f"on {local.day} {local:%b %Y}"
    day = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(days, date)
    return f"{day} at {local:%H:%M}"


def _days(chosen: frozenset[str]) -> str:
    if len(chosen) in (0, len(WEEKDAYS)):
        return "Every day"
    parts = []
    for is_chosen, keys in groupby(WEEKDAYS, key=chosen.__contains__):
        if is_chosen:
            names = [WEEKDAYS[key] for key in keys]
            parts += [f"{names[0]} to {names[-1]}"] if len(names) > 2 else names
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
