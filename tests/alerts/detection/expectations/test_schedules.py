from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alerts.common.durations import read_duration, spell_duration
from alerts.detection.expectations.schedules import read_schedule


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("schedule", "zone", "last_start", "due"),
    [
        # 02:00 came twice, at 00:00 and 01:00 UTC, and one run is expected.
        ("0 2 * * *", "Europe/Copenhagen", "2018-10-27 00:00:05", "2018-10-28 00:00"),
        ("0 2 * * *", "Europe/Copenhagen", "2018-10-28 00:00:05", "2018-10-29 01:00"),
        ("45 2 * * *", "Europe/Copenhagen", "2018-10-28 01:30", "2018-10-29 01:45"),
        ("0 * * * *", "Europe/Copenhagen", "2018-10-28 00:00:05", "2018-10-28 01:00"),
        # 02:30 did not exist, so the run is due when the clocks have jumped.
        ("30 2 * * *", "Europe/Rome", "2027-03-27 01:30:02", "2027-03-28 01:00"),
        ("every 1d", "Europe/Rome", "2027-10-30 08:00", "2027-10-31 09:00"),
        ("every 6h", "Europe/Rome", "2027-10-30 22:00", "2027-10-31 04:00"),
        # A clock that is a little behind.
        ("0 2 * * *", "UTC", "2027-01-04 01:58", "2027-01-05 02:00"),
        ("*/5 * * * *", "UTC", "2027-01-04 01:55:30", "2027-01-04 02:00"),
    ],
)
def test_the_next_run_is_due(schedule, zone, last_start, due):
    assert read_schedule(schedule, zone).next_due(utc("2000-01-01"), utc(last_start)) == utc(due)


@given(
    st.sampled_from(["0 2 * * *", "30 1,2,3 * * *", "*/20 * * * *", "15 */2 * * *", "every 1d", "every 90m"]),
    st.sampled_from(["Europe/Rome", "America/Santiago", "Australia/Lord_Howe"]),
    st.sampled_from(["2027-03-27", "2027-10-30", "2027-04-03", "2027-09-04", "2027-10-02"]),
    st.integers(0, 2 * 86_400),
)
def test_a_run_is_always_due_after_the_last_and_within_a_long_day(schedule, zone, day, seconds):
    start = utc(day) + timedelta(seconds=seconds)
    assert timedelta() < read_schedule(schedule, zone).next_due(start, None) - start <= timedelta(hours=25)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" 0  2 * * MON-fri ", "0 2 * * MON-fri"),
        ("@Daily", "0 0 * * *"),
        ("Daily", "every 1d"),
        ("midnight", "0 0 * * *"),
        ("Every 15 minutes", "every 15m"),
        ("every hour", "every 1h"),
        ("@every 1h30m", "every 1h 30m"),
        ("1.5 days", "every 1d 12h"),
    ],
)
def test_schedules_are_read_as_people_type_them(typed, meant):
    assert str(read_schedule(typed)) == meant


@pytest.mark.parametrize(
    ("days", "meant"),
    [
        ("SAT-SUN", "Sat Sun"),
        ("6-0", "Sat Sun"),
        ("mon-sun", "Mon Tue Wed Thu Fri Sat Sun"),
        ("MON,WED-SUN/2", "Mon Wed Fri Sun"),
        ("FRI-MON", "Mon Fri Sat Sun"),
        ("7-2", "Mon Tue Sun"),
        ("SUN-SUN", "Sun"),
    ],
)
def test_a_range_of_days_may_end_on_sunday_or_go_round(days, meant):
    schedule, due, found = read_schedule(f"0 2 ? * {days}"), utc("2027-01-04"), []
    while (due := schedule.after(due)) < utc("2027-01-11"):
        found.append(f"{due:%a}")
    assert " ".join(found) == meant
    assert "Sunday" in schedule.in_words()


def test_hours_and_months_may_go_round():
    assert str(read_schedule("0 22-1 * NOV-FEB *")) == "0 0,1,22,23 * 1,2,11,12 *"


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("0 22-4/3 * * *", "Bad hour"),
        ("0 2 * * 9-0", "Bad day-of-week"),
        ("61 2 * * *", "Bad minute"),
        ("0 0 31 2 *", "Bad day-of-month"),
        ("0 0 0 2 * * *", "five fields"),
        ("15", "five fields"),
        ("every", "five fields"),
        ("every 1s", "at least 10s"),
        ("every 9999d", "up to a year"),
    ],
)
def test_a_bad_schedule_says_what_is_wrong(typed, complaint):
    with pytest.raises(ValueError, match=complaint):
        read_schedule(typed)


@given(st.integers(0, 366 * 86_400))
def test_a_duration_reads_back(seconds):
    assert read_duration(spell_duration(timedelta(seconds=seconds))).total_seconds() == seconds


@pytest.mark.parametrize("typed", ["", "15", "-5m", "5 months", "1h 30", "1,5h", "soon"])
def test_an_unclear_duration_is_refused(typed):
    with pytest.raises(ValueError, match="a number and a unit"):
        read_duration(typed)


def test_a_measurement_too_long_for_a_timedelta_is_spelt():
    assert spell_duration(86_400 * 1e10, rounded=True) == "10000000000d"
