from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alerts.detection.smart.detectors import DetectorSettings, Engine, Sample
from alerts.detection.smart.models import Entity
from alerts.detection.smart.simulate import simulate
from deliveries.days_off import DaysOff
from tests.support.configuration import Tocsin
from tests.support.days_off import days_near_a_clock_change
from tests.support.feeds import START
from tests.support.silence import ago, alerts, batch, feed, wait

QUARTER, HOUR, DAY = timedelta(minutes=15), timedelta(hours=1), timedelta(days=1)
# The hours of a weekday, and of a day at the weekend, in which batches come.
FEEDS = {
    "stream": (range(24), range(24)),
    "office hours": (range(9, 17), ()),
    "daily": ([18], [18]),
    "weekday nights": ([2], ()),
}


def stalls(name, silent, holidays, days=40):
    """Those from the fifth week on, as the day and the hour. Day 0 is a Monday."""
    samples = [
        Sample(START + day * DAY + hour * HOUR + timedelta(minutes=minute))
        for day in range(days + 7)
        for hour in FEEDS[name][day % 7 > 4]
        for minute in (range(0, 60, 5) if name in ("stream", "office hours") else [0])
        if day not in silent and (name != "stream" or day > 26)
    ]
    engine = Engine(DetectorSettings(), DaysOff(dates=frozenset((START + n * DAY).date() for n in holidays)))
    found = (finding.at - START for finding in engine.replay(samples).findings)
    return [(since.days, since.seconds // 3_600) for since in found if since.days >= 28]


@pytest.mark.parametrize("name", FEEDS)
@pytest.mark.parametrize("off", [[28], [30], [32], [32, 33, 34, 35], range(28, 38)], ids=str)
def test_a_feed_that_rests_on_a_holiday_stalls_only_without_it(name, off):
    assert stalls(name, off, holidays=off) == []
    assert stalls(name, off, holidays=[])


@pytest.mark.parametrize(
    ("name", "stall"),
    [("stream", (31, 0)), ("office hours", (31, 9)), ("daily", (32, 6)), ("weekday nights", (31, 14))],
)
def test_one_that_does_not_come_back_stalls_a_day_later_than_it_would_have(name, stall):
    assert stalls(name, [30, 31, 32], holidays=[30]) == [stall]


def test_two_holidays_a_week_apart_are_no_habit():
    assert stalls("stream", [30, 37, 44], holidays=[30, 37]) == [(44, 0)]


@given(days_near_a_clock_change(), st.integers(1, 200))
def test_only_working_time_counts_as_silence(scene, quarters):
    settings = DetectorSettings(stall_minutes=15 * quarters, seasonal_timezone=scene.zone)
    engine, state = Engine(settings, scene.holidays.days_off), {}
    engine.judge(state, [Sample(scene.moment)], scene.moment)
    end = scene.moment
    while quarters or scene.is_off(end):
        quarters -= not scene.is_off(end)
        end += QUARTER
    assert engine.stall_deadline(state) == end


@pytest.mark.django_db
@pytest.mark.parametrize(("holidays", "stall"), [("[IT]", "06 23:03"), ("[]", "05 23:03")])
def test_a_workflows_holidays_reach_its_stalls_live_and_in_a_simulation(clock, tmp_path, holidays, stall):
    tocsin, entry = Tocsin(tmp_path), "workflows: [{{name: orders_cdc, timezone: Europe/Rome, holidays: {}}}]"
    tocsin.apply(entry.format("[IT]"))
    clock.move_to(datetime(2027, 1, 5, 22, 58, tzinfo=UTC))  # two minutes before Epiphany in Rome
    feed(*(batch(at=ago(minutes=n).isoformat()) for n in range(20)))
    wait(clock, minutes=1)
    if holidays == "[]":
        tocsin.apply(entry.format(holidays))
    wait(clock, hours=23)
    assert len(alerts()) == (holidays == "[]")
    wait(clock, hours=1, minutes=5)
    assert len(alerts()) == 1
    [(_, simulated)] = simulate(list(Entity.objects.all()), {}, ago()).fired
    assert f"{simulated.at:%d %H:%M}" == stall
