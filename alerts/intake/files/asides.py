"""Rows that people add around a table's data: units below the header, and totals."""

import re
from collections.abc import Iterable
from datetime import datetime, tzinfo
from zoneinfo import available_timezones

from alerts.intake.files.numbers import is_number
from alerts.intake.files.rows import name_key

TOTALS = frozenset({"total", "totals", "subtotal", "grandtotal", "sum"})
_ZONE_ABBREVIATION = re.compile(r"UTC|[A-Z]{2,4}T")


def is_totals(cells: Iterable[str]) -> bool:
    """One word such as Total, and otherwise only numbers."""
    words = [cell for cell in cells if cell and not is_number(cell)]
    return len(words) == 1 and name_key(words[0]) in TOTALS


def is_units(cells: Iterable[str], names: Iterable[str]) -> bool:
    """No digit anywhere, and in the columns of `names` nothing that could be one."""
    return not any(map(str.isdigit, "".join(cells))) and not any(
        name_key(cell) and cell[0] + cell[-1] not in ("()", "[]") for cell in names
    )


def other_zone(unit: str, zone: tzinfo) -> str:
    """The time zone that a unit names, unless it is the one in which times will be read."""
    unit = unit.strip("()[] ")
    own = {str(zone), *(datetime(2027, month, 1, tzinfo=zone).tzname() for month in (1, 7))}
    is_zone = _ZONE_ABBREVIATION.fullmatch(unit) or unit in available_timezones()
    return unit if is_zone and unit not in own else ""
