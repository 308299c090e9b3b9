import json
import math
import random
import re
from datetime import date, timedelta

import pytest

from alerts.detection.smart.detectors import loads
from deliveries.days_off import DaysOff
from tests.support.feeds import START
from tests.support.tables import usual_rows
from tests.support.weeks import OFFICE_WEEK, ROME, WEEKDAYS, daily, frequent, office, position, scaled

FIVE_DAYS = (*WEEKDAYS[:5], None, None)
every_week = pytest.mark.parametrize("shape", [WEEKDAYS, OFFICE_WEEK, FIVE_DAYS])


def verdicts(series, calendar=None, state=None, **options):
    state = {} if state is None else state
    return [loads.judge(state, at, value, calendar or loads.Calendar(), **options) for at, value in series]


def news(series, *arguments, **options):
    return [index for index, one in enumerate(verdicts(series, *arguments, **options)) if one.is_news]


@every_week
@pytest.mark.parametrize("first", range(7))
def test_an_ordinary_series_is_silent_from_any_first_day(shape, first):
    assert news(daily(50, shape, first=first, seed=first, growth=0.01 * first)) == []


@every_week
@pytest.mark.parametrize("factor", [0, 0.5, 2])
@pytest.mark.parametrize("day", [15, 44])
def test_a_fault_is_news_and_the_next_load_is_normal(shape, factor, day):
    series = daily(60, shape)
    fault = position(series, START + timedelta(days=day))
    judged = verdicts(scaled(series, {fault: factor}))
    assert [index for index, one in enumerate(judged) if one.direction] == [fault]
    assert judged[fault].is_news
    assert judged[fault + 1].is_normal


def test_the_sentence_gives_the_weekday_and_round_numbers():
    series = daily(30)
    verdict = verdicts([*series[:-1], (series[-1][0], 4100)])[-1]
    said = re.fullmatch(r"4,100 rows; Tuesdays usually have (\d,\d)00 to (1\d,\d)00", verdict.sentence)
    low, high = (100 * int(group.replace(",", "")) for group in said.groups())
    assert verdict.band.low <= low < 10_500 < high <= verdict.band.high


def test_a_small_sunday_is_judged_in_proportion():
    assert news(scaled(daily(40), {34: 0.5})) == [34]


@pytest.mark.parametrize("share", [0, 0.04, 0.3])
@pytest.mark.parametrize("size", [20, 10**9])
def test_an_empty_load_is_news_however_noisy_the_series_and_even_during_a_drop(share, size):
    series = [(at, max(value, 1)) for at, value in daily(60, [size] * 7, share=share)]
    assert {9, 30, 50} <= set(news(scaled(series, {9: 0, 30: 0, 49: 0.4, 50: 0})))


def test_a_series_that_is_often_empty_may_be_so():
    source = random.Random(3)
    series = [(at, value * (source.random() < 0.6)) for at, value in daily(200, [500] * 7)]
    assert len([index for index in news(series) if index > 28]) <= 3


@every_week
@pytest.mark.parametrize("factor", [0.5, 0.75, 1.35, 3])
def test_a_lasting_change_is_one_alert_and_is_then_watched(shape, factor):
    series = scaled(daily(100, shape, share=0.02), dict.fromkeys(range(31, 100), factor))
    assert news(scaled(series, {65: 0.5})) == [31, 65]


@pytest.mark.parametrize("days", [2, 5, 6, 7, 12])
def test_the_end_of_a_drop_is_no_surge(days):
    assert news(scaled(daily(90), dict.fromkeys(range(30, 30 + days), 0.5))) == [30]


def test_empty_loads_never_become_normal():
    judged = verdicts(scaled(daily(150), dict.fromkeys(range(30, 140), 0)))
    assert [index for index, one in enumerate(judged) if one.is_news] == [30]
    assert not any(one.is_normal for one in judged[30:140])
    assert judged[140].is_normal


@pytest.mark.parametrize("factor", [0, 3])
def test_a_change_to_one_weekday_is_learnt_from_two(factor):
    assert news(scaled(daily(140), dict.fromkeys(range(33, 140, 7), factor))) == [33, 40]


def test_a_load_may_bring_the_rows_that_the_last_one_lacked():
    series = daily(60)
    assert news(scaled(series, {30: 0, 31: 2})) == [30]
    assert news(scaled(series, {30: 0, 31: 5})) == [30, 31]
    assert news(series[:30] + scaled(series, {31: 2})[31:]) == []


def test_a_load_keeps_its_day_when_it_is_late_or_near_midnight():
    series = daily(60)
    series[32] = (series[32][0] + timedelta(hours=14), series[32][1])
    assert news(series) == []
    assert news(scaled(daily(90, hour=0, jitter=60), {50: 0.5})) == [50]


def test_holidays_are_neither_judged_nor_learnt():
    mondays = [28, 35, 42]
    days_off = DaysOff(dates=frozenset(START.date() + timedelta(days=day) for day in mondays))
    series = scaled(daily(60), {28: 0, 35: 0.1, 42: 0.1, 49: 0.1})
    assert news(series, loads.Calendar(days_off=days_off)) == [49]


def test_a_holiday_that_nobody_listed_fires_in_its_first_year_only():
    series = daily(740, [10_000] * 7, share=0.02)
    factors = {index: 0.4 for index, (at, _) in enumerate(series) if (at.month, at.day) == (5, 1)}
    assert [series[index][0].date() for index in news(scaled(series, factors))] == [date(2027, 5, 1)]


def test_the_close_of_the_month_is_learnt_from_two():
    series = daily(200, share=0.02)
    factors = {index: 3 for index, (at, _) in enumerate(series) if at.day == 1}
    assert [series[index][0].month for index in news(scaled(series, factors))] == [2, 3]


@pytest.mark.parametrize("zone", [ROME, None])
@pytest.mark.parametrize("start", [START.replace(month=3, day=1), START.replace(month=10, day=4)])
def test_an_hourly_shape_survives_a_change_of_the_clocks(zone, start):
    series = frequent(55, 60, lambda at: office(at, 100, 300), start=start, zone=ROME, share=0.02)
    noon = position(series, start + timedelta(days=51, hours=12))
    assert news(scaled(series, {noon: 0.5}), zone and loads.Calendar(zone)) == [noon]


def test_history_follows_a_change_of_zone():
    series, state = frequent(28, 60, share=0.02), {}
    verdicts(series[:500], state=state)
    assert news(series[500:], loads.Calendar(ROME), state) == []


@pytest.mark.parametrize("days_apart", [2, 7, 30])
def test_rarer_loads_are_judged_too(days_apart):
    series = [
        (START + timedelta(days=days_apart * i), rows) for i, (_, rows) in enumerate(daily(30, [900] * 7))
    ]
    assert news(scaled(series, {20: 0.4})) == [20]


def test_a_total_that_hardly_moves_may_not_lose_a_tenth():
    assert news(scaled(daily(40, [10**6] * 7, share=0.0005, growth=0.002), {30: 0.9})) == [30]


@pytest.mark.parametrize(
    ("usual", "odd"), [(0, 0.2), (0.02, 0.3), (0.995, 0.85), (0.4, 0), (-50, 50), (37.5, 5)]
)
def test_other_metrics_are_judged_on_their_own_scale(usual, odd):
    source = random.Random(1)
    spread = 0.05 * min(abs(usual), abs(1 - usual))
    series = [(at, odd if i == 30 else source.gauss(usual, spread)) for i, (at, _) in enumerate(daily(40))]
    judged = verdicts(series, unit="")
    assert [index for index, one in enumerate(judged) if one.direction] == [30]
    assert judged[29].band.low <= usual <= judged[29].band.high


@pytest.mark.parametrize("factor", [0, 0.4, 3])
def test_what_was_expected_is_so_on_that_weekday_and_while_it_lasts(factor):
    for again, expected in (({37: factor, 46: 0.4}, [46]), (dict.fromkeys(range(31, 60), factor), [])):
        series, state = scaled(daily(60), {30: factor, **again}), {}
        assert news(series[:31], state=state) == [30]
        assert loads.accept(state, series[30][0])
        assert [31 + index for index in news(series[31:], state=state)] == expected


@pytest.mark.parametrize("day", [15, 18, 30])
@pytest.mark.parametrize("factor", [0.4, 3])
@pytest.mark.parametrize("empty_after", [1, 7, 21])
def test_one_expected_load_moves_no_band_and_hides_no_empty_load(day, factor, empty_after):
    series, state = scaled(daily(55, share=0.01), {day: factor, day + empty_after: 0}), {}
    verdicts(series[: day + 1], state=state)
    assert loads.accept(state, series[day][0])
    judged = verdicts(series[day + 1 :], state=state)
    assert [index for index, one in enumerate(judged, 1) if one.direction] == [empty_after]


def test_a_steady_series_may_move_by_a_few_percent():
    sawtooth = [(at, usual_rows(at)) for at, _ in daily(60)]
    assert not any(one.direction for one in verdicts(sawtooth))
    assert news(scaled(daily(40, share=0), {20: 1.09, 27: 0.92, 35: 1.11})) == [35]


def test_a_handful_of_rows_may_vary_by_chance_once_it_has_been_none():
    source = random.Random(2)
    series = [(at, sum(source.random() < 0.05 for _ in range(40))) for at, _ in daily(150)]
    series[140] = (series[140][0], 400)
    judged = verdicts(series)
    assert [index for index, one in enumerate(judged) if one.is_news and index > 28] == [140]
    assert not any("." in one.sentence for one in judged)


def test_the_second_monday_is_not_set_against_the_weekend():
    series = frequent(9, 60, lambda at: 200 if at.weekday() >= 5 else 1_000, start=START + timedelta(hours=6))
    assert [series[index][0] for index in news(series)] == []


@pytest.mark.parametrize("seed", range(12))
def test_any_series_keeps_a_small_plain_state_and_an_honest_band(seed):
    source, state, at = random.Random(seed), {}, START
    unit, calendar = source.choice(["rows", ""]), loads.Calendar(ROME)
    odd = source.sample([0, 0, 1, -1, 1e-40, 0.5, 1e30, -1e30, math.nan, math.inf, 12345], 3)
    gaps = source.sample([-5, 0, 1, 45, 60, 60, 1440, 1440, 50_000], 3)
    for _ in range(300):
        at += timedelta(minutes=source.choice(gaps))
        value = source.choice([*odd, source.random()])
        verdict = loads.judge(state, at, value, calendar, unit=unit)
        if band := verdict.band:
            assert all(map(math.isfinite, band))
            assert (band.low <= value <= band.high) == verdict.is_normal
        if verdict.is_news and source.random() < 0.2:
            loads.accept(state, at, calendar)
        state = json.loads(text := json.dumps(state, allow_nan=False))
        assert len(text) < 10_000
