"""Lengths of time as people type them: `90s`, `1h 30m`, `2 days`."""

import re
from datetime import timedelta

LONGEST = timedelta(days=366)
_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_SECONDS = {
    word: seconds
    for words, seconds in {
        "w week weeks": 7 * _UNITS["d"],
        "d day days": _UNITS["d"],
        "h hr hrs hour hours": _UNITS["h"],
        "m min mins minute minutes": _UNITS["m"],
        "s sec secs second seconds": 1,
    }.items()
    for word in words.split()
}
_PART = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]{1,7}),? ?")


def read_duration(text: str) -> timedelta:
    """Raises ValueError with a sentence for the person who typed it."""
    typed = " ".join(text.lower().split())
    parts = _PART.findall(typed)
    if typed != "0" and (not parts or _PART.sub("", typed) or any(unit not in _SECONDS for _, unit in parts)):
        raise ValueError("Give a number and a unit, such as 90s, 15m, 1h 30m or 2d.")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if seconds > LONGEST.total_seconds():
        raise ValueError(f"This can be {LONGEST.days} days at most.")
    return timedelta(seconds=round(seconds))


def spell_duration(length: timedelta | float, *, rounded: bool = False) -> str:
    """What `read_duration` reads back, to the second.

    A `rounded` one is a measurement: its two largest units, or fractions if it is short.
    """
    # A reported number of seconds may be too large for a timedelta.
    total = length.total_seconds() if isinstance(length, timedelta) else length
    if rounded and total < 10:
        return f"{total * 1000:.3g}ms" if 0 < total < 0.9995 else f"{total:.3g}s"
    rest = round(total) if rounded else int(total)
    counts: dict[str, int] = {}
    for unit, seconds in _UNITS.items():
        if counts or rest >= seconds:
            counts[unit], rest = divmod(rest, seconds)
    shown = list(counts.items())[: 2 if rounded else None]
    return " ".join(f"{count}{unit}" for unit, count in shown if count) or "0s"
