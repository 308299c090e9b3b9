from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deliveries.windows import WEEKDAYS, Window, covered_until


def window(start, end, zone="UTC", days=(), end_day=""):
    return Window(
        time.fromisoformat(start), time.fromisoformat(end), ZoneInfo(zone), frozenset(days), end_day
    )


def utc(text):
    return text and datetime.fromisoformat(text).replace(tzinfo=UTC)


NIGHTS = window("22:00", "07:00")
WEEKEND = window("18:00", "08:00", days=["fri"], end_day="mon")
ROME = window("02:00", "03:00", "Europe/Rome")


@pytest.mark.parametrize(
    ("windows", "moment", "until"),
    [
        ([NIGHTS], "2027-01-04 23:59:30", "2027-01-05 07:00"),
        ([NIGHTS], "2027-01-04 22:00", "2027-01-05 07:00"),
        ([NIGHTS], "2027-01-05 06:59:59", "2027-01-05 07:00"),
        ([NIGHTS], "2027-01-05 07:00", None),
        ([ROME], "2027-07-05 00:30", "2027-07-05 01:00"),
        ([ROME], "2027-01-05 00:30", None),
        ([ROME], "2027-03-28 01:00", None),  # the hour does not exist that night
        ([ROME], "2027-10-31 00:30", "2027-10-31 02:00"),  # and that night it comes twice
        ([WEEKEND], "2027-01-08 23:00", "2027-01-11 08:00"),
        ([WEEKEND], "2027-01-10 12:00", "2027-01-11 08:00"),
        ([WEEKEND], "2027-01-11 18:30", None),
        ([window("22:00", "07:00", days=["mon"])], "2027-01-05 03:00", "2027-01-05 07:00"),
        ([window("22:00", "07:00", days=["mon"])], "2027-01-04 03:00", None),
        ([NIGHTS, window("00:00", "00:00", days=["sat", "sun"])], "2027-01-08 23:00", "2027-01-11 07:00"),
    ],
)
def test_until_when_a_moment_is_covered(windows, moment, until):
    assert covered_until(windows, utc(moment)) == utc(until)


def test_a_window_without_a_gap_says_when_to_ask_again():
    assert covered_until([window("00:00", "00:00")], utc("2027-01-04 12:00")) == utc("2027-01-12 00:00")


@given(
    start=st.times(),
    end=st.times(),
    zone=st.sampled_from(
        ["UTC", "Europe/Rome", "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Kathmandu"]
    ),
    days=st.frozensets(st.sampled_from(list(WEEKDAYS))),
    minutes=st.integers(0, 365 * 24 * 60),
)
def test_coverage_agrees_with_the_wall_clock_away_from_clock_changes(start, end, zone, days, minutes):
    moment = utc("2027-01-01") + timedelta(minutes=minutes)
    start, end, zone = start.replace(fold=0), end.replace(fold=0), ZoneInfo(zone)
    local = moment.astimezone(zone)
    span = Window(start, end, zone, days).next_span(moment)
    assert span.end > moment
    if len({(moment + timedelta(hours=hours)).astimezone(zone).utcoffset() for hours in (-2, 2)}) == 1:

        def starts_on(offset):
            return not days or list(WEEKDAYS)[(local.weekday() + offset) % 7] in days

        now = local.time()
        overnight = (now >= start and starts_on(0)) or (now < end and starts_on(-1))
        assert (span.start <= moment) == (start <= now < end and starts_on(0) if start < end else overnight)
