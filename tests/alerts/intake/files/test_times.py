from argparse import ArgumentParser
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alerts.intake.files import Options, add_arguments
from alerts.intake.files.times import Times

ROME = ZoneInfo("Europe/Rome")
MOMENT = datetime(2027, 1, 31, 13, 5, tzinfo=UTC)


def read(*cells, **options):
    times = Times(Options(**options), lambda: cells)
    return [times.read(cell) for cell in cells]


@pytest.mark.parametrize(
    "cell",
    [
        *("2027-01-31T13:05:00Z", "2027-01-31 18:35:00+0530", "2027-01-31 08:05:00-05", "2027-01-31 14:05"),
        *("2027-01-31 13:05:00 UTC", "2027-01-31 14:05:00.000 +0100 CET", "2027-01-31 14:05 CET"),
        *("2027/1/31 14:05", "20270131T130500Z", "20270131140500", "2027-01-31t13:05:00z"),
        *("1801400700", "1801400700.0", "1801400700000", "1801400700000000", "1801400700000000000"),
        *("46418.586806", "31/01/2027 14:05", "31.1.27 14:05", "31-01-2027 14:05", "1/31/27, 2:05\u202fp.m."),
        *("31 Jan 2027 14:05", "31-JAN-27 2:05PM", "January 31st, 2027 at 2:05 pm", "Jan 31 2027 14:05"),
        *("Sun, 31 Jan 2027 13:05:00 GMT", "Sun Jan 31 13:05:00 UTC 2027"),
        "Sun Jan 31 2027 15:05:00 GMT+0200 (Eastern European Standard Time)",
    ],
)
def test_each_spelling_is_the_same_moment(cell):
    assert read(cell, timezone=ROME) == [MOMENT]


@pytest.mark.parametrize(
    "cell",
    [
        *("14:05", "Jan 2027", "31 Jan", "27-01-02", "2027-02-30", "2027-01-31 25:00", "1/31/2027 14:05 AM"),
        *("12", "1.8E+12", "2027-01-31 14:05 Mars", "31 Jan 2027 14:05 MSK", "2027-01-31 14:05 CST"),
        "0001-01-01T00:00+05:00",
    ],
)
def test_nothing_is_made_up_for_a_partial_or_impossible_time(cell):
    with pytest.raises(ValueError, match=r"not a date|--timezone|out of range"):
        read(cell)


def test_any_row_settles_the_order_of_day_and_month_for_the_whole_file():
    assert read("01/02/2027", "13/02/2027")[0].date() == date(2027, 2, 1)
    assert read("01/02/2027", "02/13/2027")[0].date() == date(2027, 1, 2)
    assert read("01/02/2027", date_order="mdy")[0].date() == date(2027, 1, 2)
    assert read("01.02.2027")[0].date() == date(2027, 2, 1)
    with pytest.raises(ValueError, match="give --date-order"):
        read("01/02/2027", "03/03/2027", "2027-01-13")
    with pytest.raises(ValueError, match="'02/14/2027' is no date in a file that puts the day first"):
        read("13/02/2027", "02/14/2027")


@pytest.mark.parametrize("direction", [1, -1])
def test_the_hour_that_comes_twice_is_read_in_sequence(direction):
    start = datetime(2027, 10, 30, 23, tzinfo=UTC)
    moments = [start + timedelta(minutes=10 * step) for step in range(24)][::direction]
    assert (
        read(*(f"{moment.astimezone(ROME):%Y-%m-%d %H:%M}" for moment in moments), timezone=ROME) == moments
    )


@given(
    moments=st.lists(
        st.datetimes(datetime.fromisoformat("1990-01-01"), datetime.fromisoformat("2060-01-01"))
    ),
    spelling=st.sampled_from(
        ["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d-%b-%y %X", "%c", "%Y%m%d%H%M%S"]
    ),
)
def test_written_times_are_read_back(moments, spelling):
    moments = [moment.replace(microsecond=0, tzinfo=UTC) for moment in [*moments, MOMENT]]
    assert read(*(moment.strftime(spelling) for moment in moments)) == moments


def test_the_options_that_errors_name_exist(capsys):
    parser = ArgumentParser()
    add_arguments(parser)
    parsed = parser.parse_args(["--timezone", "europe/rome", "--date-order", "dmy", "--decimal-mark", ","])
    assert Options.from_arguments(vars(parsed)) == Options(ROME, "dmy", ",")
    with pytest.raises(SystemExit):
        parser.parse_args(["--timezone", "Rome"])
    assert "'Rome' is not a time zone" in capsys.readouterr().err
