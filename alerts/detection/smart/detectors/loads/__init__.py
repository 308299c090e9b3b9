"""Judges one series of loads by its own week: how much a load should hold, and by when it should come."""

from .arrivals import Arrivals, Due, accept_silence, arrive, due
from .calendar import Calendar
from .history import History, rewind
from .volume import Verdict, accept, expect, judge

__all__ = [
    "Arrivals",
    "Calendar",
    "Due",
    "History",
    "Verdict",
    "accept",
    "accept_silence",
    "arrive",
    "due",
    "expect",
    "judge",
    "rewind",
]
