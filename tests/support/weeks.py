"""Series with a week to them, as (time, value) pairs."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.support.feeds import START

WEEKDAYS = (10_000, 10_500, 10_200, 9_800, 9_000, 3_000, 2_000)
OFFICE_WEEK = (10_000, 10_500, 10_200, 9_800, 9_000, 0, 0)
ROME = ZoneInfo("Europe/Rome")


def daily(days, shape=WEEKDAYS, *, seed=1, share=0.04, growth=0.0, first=0, hour=2.0, jitter=20):
    """One load a day, from `first` days after a Monday. A weekday of None has no load."""
    source, series = random.Random(seed), []
    for day in range(first, first + days):
        if (size := shape[day % 7]) is not None:
            at = START + timedelta(days=day, hours=hour, minutes=source.uniform(-jitter, jitter))
            series.append((at, round(size * (1 + growth) ** day * source.gauss(1, share))))
    return series


def office(at, night=0, weekend=0):
    if not 9 <= at.hour < 18:
        return night
    return weekend if at.weekday() >= 5 else 1_000


def frequent(days, minutes, size=office, *, seed=1, share=0.04, start=START, zone=None):
    """`size` is given the time in `zone`."""
    source = random.Random(seed)
    times = (start + timedelta(minutes=step * minutes) for step in range(days * 24 * 60 // minutes))
    return [(at, round(size(at.astimezone(zone or at.tzinfo)) * source.gauss(1, share))) for at in times]


def scaled(series, factors):
    """With the values at some positions multiplied."""
    return [(at, round(value * factors.get(index, 1))) for index, (at, value) in enumerate(series)]


def position(series, at: datetime):
    return next(index for index, (time, _) in enumerate(series) if time >= at)
