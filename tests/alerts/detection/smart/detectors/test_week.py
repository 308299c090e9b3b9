import math
from datetime import timedelta

import pytest

from alerts.detection.smart.detectors import DetectorSettings, Engine, Sample
from alerts.detection.smart.detectors.clocks import set_back
from deliveries.days_off import DaysOff
from tests.support.feeds import START, engine, replay
from tests.support.weeks import ROME, daily, frequent, office, position, scaled

DAY, HOUR = timedelta(days=1), timedelta(hours=1)


def samples(series):
    return [Sample(at, rows) for at, rows in series]


def fired(series, since=START, **settings):
    findings = replay(samples(series), **settings).findings
    return [position(series, finding.at) for finding in findings if finding.at >= since]


@pytest.mark.parametrize("first", range(7))
def test_each_fault_in_daily_loads_fires_once_and_the_next_load_ends_it(first):
    series = scaled(daily(70, first=first), {16: 0, 30: 0.5, 32: 0.5, 48: 2})
    outcome = replay(samples(series))
    assert [position(series, one.at) for one in outcome.findings] == [16, 30, 32, 48]
    assert [position(series, one.at) for one in outcome.recoveries] == [17, 31, 33, 49]
    assert f"{series[30][1]:,} rows; {series[30][0]:%A}s usually have " in outcome.findings[1].message
    assert outcome.findings[1].values == {"rows": series[30][1], **outcome.points[30].rows_band._asdict()}


def test_an_empty_load_fires_in_the_middle_of_a_drop():
    assert fired(scaled(daily(50), {30: 0.5, 31: 0, 32: 0})) == [30, 31]


def test_a_lasting_change_fires_once():
    assert fired(scaled(daily(90), dict.fromkeys(range(30, 90), 0.5))) == [30]


def test_chosen_settings_hold_for_loads_too():
    series = scaled(daily(50, share=0.02), {30: 0.73})
    assert fired(series) == [30]
    for settings in ({"sensitivity": "low"}, {"throughput_sigma": 6}, {"throughput_min_batches": 31}):
        assert fired(series, **settings) == []


@pytest.mark.parametrize("minutes", [15, 60, 180])
@pytest.mark.parametrize(("night", "factor"), [(0, 0), (0, 0.4), (100, 0), (100, 0.4)])
def test_a_series_that_rests_at_night_may_not_at_noon(minutes, night, factor):
    series = frequent(27, minutes, lambda at: office(at, night, 3 * night))
    noon = position(series, START + 23 * DAY + 12 * HOUR)
    assert fired(scaled(series, {noon: factor}), since=START + 15 * DAY) == [noon]


@pytest.mark.parametrize("minutes", [15, 60])
def test_a_wave_is_judged_by_its_hour(minutes):
    series = frequent(
        24, minutes, lambda at: 1000 + 800 * math.sin((at.hour + at.minute / 60) * math.pi / 12)
    )
    peak = position(series, START + 22 * DAY + 6 * HOUR)
    assert fired(scaled(series, {peak: 0.5}), since=START + 8 * DAY) == [peak]


@pytest.mark.parametrize("zone", ["Europe/Rome", "UTC"])
@pytest.mark.parametrize("minutes", [20, 60])
def test_office_hours_survive_a_change_of_the_clocks(zone, minutes):
    start = START.replace(month=3, day=8)
    series = frequent(37, minutes, start=start, zone=ROME)
    assert fired(series, since=start + 15 * DAY, seasonal_timezone=zone) == []


@pytest.mark.parametrize("series", [daily(40), frequent(24, 30)], ids=["daily", "stream"])
def test_holidays_may_differ_except_on_the_plain_chart(series):
    holiday = START + 22 * DAY
    quiet = [Sample(at, 0 if at.date() == holiday.date() else rows) for at, rows in series]
    settings = DetectorSettings().throughput_only()
    days_off = DaysOff(dates=frozenset([holiday.date()]))

    def late(engine):
        return [one.at.date() for one in engine.replay(quiet).findings if one.at > START + 15 * DAY]

    assert late(Engine(settings)) == [holiday.date()]
    assert late(Engine(settings, days_off)) == []
    high = settings.with_overrides({"sensitivity": "high"})
    assert Engine(high, days_off).replay(quiet).points == Engine(high).replay(quiet).points


@pytest.mark.parametrize(
    ("series", "first", "again"),
    [
        (daily(50), 30, 37),
        (frequent(24, 60, lambda at: 900), 370, 538),
        (frequent(1, 1, lambda at: 900), 300, 400),
    ],
    ids=["daily", "hourly", "stream"],
)
def test_what_was_expected_ends_and_does_not_fire_again(series, first, again):
    judge, state = engine(stall_enabled=False), {}
    odd = samples(scaled(series, {first: 0.4, again: 0.4, len(series) - 1: 0}))
    (finding,) = judge.judge(state, odd[: first + 1], odd[first].at).findings
    assert len(judge.accept(state, finding.at).recoveries) == 1
    assert [one.at for one in judge.judge(state, odd[first + 1 :], odd[-1].at).findings] == [odd[-1].at]


def test_a_clock_that_was_ahead_does_not_blind_the_week():
    judge, state = engine(stall_enabled=False), {}
    batches = samples(scaled(daily(50), {40: 0.5}))
    judge.judge(state, batches[:30], batches[29].at)
    judge.judge(state, [Sample(rows=10_000)], START + 364 * DAY)
    set_back(state, batches[29].at.timestamp() + 60)
    assert [one.at for one in judge.judge(state, batches[30:], batches[-1].at).findings] == [batches[40].at]
