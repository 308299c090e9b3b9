from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest

from deliveries.window_words import describe, outlook
from deliveries.windows import Window


def window(start, end, days="", end_day=""):
    return Window(time(start), time(end), ZoneInfo("Europe/Rome"), frozenset(days.split()), end_day)


@pytest.mark.parametrize(
    ("described", "expected"),
    [
        (window(22, 7), "Every day, 22:00 to 07:00 the next day"),
        (window(9, 17, "mon tue wed thu fri"), "Monday to Friday, 09:00 to 17:00"),
        (window(9, 17, "sat sun"), "Saturday and Sunday, 09:00 to 17:00"),
        (window(9, 17, "mon wed thu fri sun"), "Monday, Wednesday to Friday and Sunday, 09:00 to 17:00"),
        (window(18, 8, "fri", "mon"), "Friday, 18:00 to Monday 08:00"),
    ],
)
def test_a_window_in_words(described, expected):
    assert describe(described) == f"{expected} (Europe/Rome)"


@pytest.mark.parametrize(
    ("asked", "now", "expected"),
    [
        (window(22, 7), "2027-01-04T12:00Z", "Starts today at 22:00 and ends tomorrow at 07:00"),
        (window(22, 7), "2027-01-04T23:30Z", "In force now; ends today at 07:00"),  # Tuesday in Rome
        (
            window(18, 8, "fri", "mon"),
            "2027-01-05T12:00Z",
            "Starts on Friday at 18:00 and ends on Monday at 08:00",
        ),
        (
            window(0, 0, "sat sun"),
            "2027-01-08T12:00Z",
            "Starts tomorrow at 00:00 and ends on Monday at 00:00",
        ),
        (
            window(9, 10, "mon"),
            "2027-01-04T12:00Z",
            "Starts on 11 Jan 2027 at 09:00 and ends on 11 Jan 2027 at 10:00",
        ),
        (
            window(2, 4),
            "2027-03-27T12:00Z",
            "Starts tomorrow at 03:00 and ends tomorrow at 04:00",
        ),  # no 02:00
        (window(0, 0), "2027-01-04T12:00Z", "In force all week, so it never ends"),
    ],
)
def test_the_next_start_and_end_in_words(asked, now, expected):
    assert outlook(asked, datetime.fromisoformat(now)) == expected
