"""The recent periods that lists offer."""

from datetime import timedelta
from typing import NamedTuple


class Period(NamedTuple):
    label: str
    length: timedelta


PERIODS = {
    "hour": Period("Last hour", timedelta(hours=1)),
    "day": Period("Last 24 hours", timedelta(days=1)),
    "week": Period("Last 7 days", timedelta(days=7)),
    "month": Period("Last 30 days", timedelta(days=30)),
}
