import json
import random
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from alerts.detection.smart.detectors import loads
from deliveries.days_off import DaysOff
from tests.support.feeds import START
from tests.support.weeks import ROME, daily, frequent

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
FIVE_DAYS = (1, 1, 1, 1, 1, None, None)


def times_of(series):
    return [at for at, value in series if value]


def missed(times, calendar=None, state=None):
    """What was due, each time that a deadline passed."""
    calendar, state, found = calendar or loads.Calendar(), {} if state is None else state, []
    for at, following in pairwise(times):
        loads.arrive(state, at, calendar)
        if (due := loads.due(state, calendar)) and due.deadline < following:
            found.append(due)
    assert len(json.dumps(state)) < 7_000
    return found


@pytest.mark.parametrize(
    "shape", [(1,) * 7, FIVE_DAYS, (None, 1, 1, 1, 1, 1, None), (1, None, None, 1) + (None,) * 3]
)
@pytest.mark.parametrize("first", range(7))
def test_rests_are_never_late_and_a_missing_load_is_by_that_morning(shape, first):
    times = times_of(daily(70, shape, first=first, seed=first))
    assert missed(times) == []
    gone = times.pop(len(times) // 2)
    (due,) = missed(times)
    assert abs(due.expected - gone) < HOUR
    assert due.deadline < gone + 12 * HOUR
    assert due.sentence.startswith(f"a load usually comes by {gone:%A} 0")


@pytest.mark.parametrize("minutes", [10, 60])
def test_office_hours_may_rest_at_night_but_not_at_noon(minutes):
    times = times_of(frequent(30, minutes))
    assert missed(times) == []
    noon = START + 23 * DAY + 12 * HOUR
    (due,) = missed([at for at in times if not noon <= at < noon + 4 * HOUR])
    assert noon < due.deadline < noon + 3 * HOUR


@pytest.mark.parametrize("calendar", [loads.Calendar(ROME), None])
@pytest.mark.parametrize("hours", [[2], range(9, 18)])
def test_a_local_schedule_survives_both_changes_of_the_clocks(calendar, hours):
    first = datetime(2027, 3, 1, tzinfo=ROME)
    days = [first + day * DAY for day in (*range(45), *range(45, 260))]
    assert missed([day.replace(hour=hour) for day in days for hour in hours], calendar) == []


def test_no_load_is_due_on_a_holiday_and_it_is_not_learnt():
    off = {(START + day * DAY).date() for day in (14, 21, 28)}
    times = [at for at in times_of(daily(50, FIVE_DAYS)) if at.date() not in off]
    calendar = loads.Calendar(days_off=DaysOff(dates=frozenset(off)))
    assert missed(times, calendar) == []
    monday = (START + 35 * DAY).date()
    assert [due.expected.date() for due in missed([at for at in times if at.date() != monday], calendar)] == [
        monday
    ]


def test_extra_runs_and_a_late_one_do_not_move_the_schedule():
    times = times_of(daily(60, FIVE_DAYS))
    times += [START + 19 * DAY + 15 * HOUR, START + 23 * DAY + 11 * HOUR, START + 30 * DAY + 22 * HOUR]
    assert missed(sorted(times)) == []


def test_loads_at_random_are_seldom_late():
    source, times = random.Random(1), [START]
    for _ in range(300):
        times.append(times[-1] + source.expovariate(1 / 10) * HOUR)
    assert len(missed(times)) <= 10


def test_monthly_loads_have_a_deadline():
    times = [START.replace(month=month, day=1) for month in (1, 2, 3, 4, 5, 6, 7, 8, 10)]
    (due,) = missed(times)
    assert due.deadline < START.replace(month=9, day=8)


def test_a_silence_that_was_expected_is_so_at_that_time_of_the_week():
    times, state = times_of(daily(80)), {}
    kept = [at for index, at in enumerate(times) if index < 27 or index % 7 != 6]
    assert len(missed(kept[:28], state=state)) == 1
    loads.accept_silence(state)
    assert loads.due(state).expected.weekday() == 0
    assert missed(kept[27:], state=state) == []
