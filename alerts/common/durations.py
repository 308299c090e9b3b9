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


def spell_duration(length: timedelta) -> str:
    """What `read_duration` reads back, to the second."""
    parts, rest = [], int(length.total_seconds())
    for unit, seconds in _UNITS.items():
        count, rest = divmod(rest, seconds)
        if count:
            parts.append(f"{count}{unit}")
    return " ".join(parts) or "0s"
