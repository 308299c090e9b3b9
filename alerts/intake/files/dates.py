"""The day in a cell, once its time of day is taken out."""

import re
from datetime import date, datetime
from functools import lru_cache

from dateutil import parser

_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d?)\2(\d\d?)")
# With dashes and a short year, as in 27-01-02, the year could be at either end.
_YEAR_LAST = re.compile(r"(\d\d?)(?:([/.])|-(?=\d+-\d{4})) ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_TWO_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001
ORDERS = ("dmy", "mdy")


@lru_cache(maxsize=4096)
def readings(text: str) -> dict[str, date]:
    """The day that the text means under each order of day and month in which it is a day at all."""
    found = {}
    for order in ORDERS:
        try:
            found[order] = _day(text, order)
        except (ValueError, OverflowError):
            continue
    return found


def _day(text: str, order: str) -> date:
    if (parts := _YEAR_FIRST.fullmatch(text)) and (parts[2] or len(text) == 8):
        return date(int(parts[1]), int(parts[3]), int(parts[4]))
    if parts := _YEAR_LAST.fullmatch(text):
        first, second, year = int(parts[1]), int(parts[3]), int(parts[4])
        if len(parts[4]) == 2:
            year += 2000 if year < 69 else 1900
        return date(year, second, first) if order == "dmy" else date(year, first, second)
    if _MONTH_NAME.search(text):
        # dateutil takes what is missing from its default, so two defaults show whether anything is.
        one, other = (
            parser.parse(text, default=default, dayfirst=True, ignoretz=True) for default in _TWO_DEFAULTS
        )
        if one == other and one.time() == datetime.min.time():
            return one.date()
    raise ValueError(text)
