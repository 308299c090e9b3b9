import math
import random

import pytest

from alerts.detection.smart.detectors import Sensitivity
from tests.support.feeds import feed, minutes_of, noise, replay

DAY = 24 * 60
every_sensitivity = pytest.mark.parametrize("sensitivity", Sensitivity)


@every_sensitivity
def test_a_batch_is_not_part_of_the_baseline_that_judges_it(sensitivity):
    samples = feed([100, 101, 99, 125])
    outcome = replay(samples, sensitivity=sensitivity, throughput_sigma=2, throughput_min_batches=3)
    assert minutes_of(outcome.findings) == [3]


@every_sensitivity
@pytest.mark.parametrize("values", [[1000] * 50 + [1001], [1000] * 50 + [999], [0] * 50])
def test_a_flat_series_may_move_by_a_thousandth(sensitivity, values):
    assert replay(feed(values), sensitivity=sensitivity).events == []


@every_sensitivity
@pytest.mark.parametrize("minimum", [20, 50])
def test_nothing_fires_before_the_minimum_of_batches(sensitivity, minimum):
    settings = {"sensitivity": sensitivity, "throughput_min_batches": minimum}
    assert replay(feed([1000] * (minimum - 1) + [0]), **settings).findings == []
    assert minutes_of(replay(feed([1000] * minimum + [0]), **settings).findings) == [minimum]


@pytest.mark.parametrize("share", [0.01, 0.1, 0.3])
def test_steady_noise_is_nearly_silent(share):
    assert len(replay(feed(noise(10_000, share=share))).findings) <= 2


def test_a_daily_wave_is_nearly_silent():
    wave = [(1 + 0.6 * math.sin(index * 2 * math.pi / 288)) * rows for index, rows in enumerate(noise(4000))]
    assert len(replay(feed(wave, every=5)).findings) <= 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("level", [0, 400, 2000])
@pytest.mark.parametrize("length", [1, 25])
def test_each_clear_drop_or_surge_fires_once_and_ends(seed, level, length):
    values = noise(300, seed=seed)
    starts = [20, 100, 200]
    for start in starts:
        values[start : start + length] = noise(length, level, seed=seed)
    outcome = replay(feed(values))
    assert minutes_of(outcome.findings) == starts
    assert minutes_of(outcome.recoveries) == [start + length + 4 for start in starts]


@pytest.mark.parametrize("level", [200, 10_000])
def test_a_lasting_level_becomes_normal_and_is_watched_in_turn(level):
    outcome = replay(feed(noise(100) + noise(300, level, seed=2) + [level / 2]))
    assert minutes_of(outcome.findings) == [100, 400]
    assert minutes_of(outcome.recoveries) == [144]


def test_climbing_back_from_a_long_drop_is_no_surge():
    outcome = replay(feed(noise(100) + noise(100, 200) + noise(100, seed=2) + [200]))
    assert minutes_of(outcome.findings) == [100, 300]


def test_empty_batches_never_become_normal():
    outcome = replay(feed(noise(100) + [0] * 500 + noise(50, seed=2)))
    assert minutes_of(outcome.findings) == [100]
    assert minutes_of(outcome.recoveries) == [604]


def test_a_small_shift_that_lasts_fires_though_no_single_batch_would():
    steady = [950, 1050] * 150
    assert replay(feed([*steady, 830, *steady])).findings == []
    assert len(replay(feed(steady + [830] * 10)).findings) == 1


def test_the_full_load_that_opens_a_stream_does_not_blind_it():
    assert minutes_of(replay(feed([5_000_000, *noise(30), 100])).findings) == [31]


@pytest.mark.parametrize("days_a_week", [7, 5])
def test_a_nightly_load_stops_firing_but_a_larger_one_still_does(days_a_week):
    values = noise(21 * 96, share=0.01)
    for day in range(21):
        if day % 7 < days_a_week:
            values[day * 96 + 90] = random.Random(day).uniform(7900, 8100)
    outcome = replay(feed([*values, 20_000], every=15))
    assert [time // DAY for time in minutes_of(outcome.findings)] == [0, 1, 2, 3, 4, 21]


def test_a_habit_is_forgotten_when_it_stops():
    values = noise(20 * 96, share=0.01)
    for day in [*range(7), 19]:
        values[day * 96 + 90] = 8000
    assert minutes_of(replay(feed(values, every=15)).findings)[-1] // DAY == 19


def test_a_mild_swing_is_news_once_and_a_grave_one_each_time():
    for rows, expected in ((1070, [100]), (930, [100]), (1200, [100, 150]), (500, [100, 150])):
        assert minutes_of(replay(feed([1000] * 100 + [rows] + [1000] * 49 + [rows])).findings) == expected


def test_a_mild_drop_does_not_stand_for_a_far_worse_one():
    outcome = replay(feed([1000] * 100 + [900] * 20 + [700] * 5 + [300] * 5))
    assert minutes_of(outcome.findings) == [100, 125]


def test_a_stream_that_sticks_at_an_ordinary_value_has_a_new_shape():
    teeth = [500, 1500, 700, 1300] * 150
    outcome = replay(feed(teeth + [1000] * 60 + teeth + [1000] * 60))
    (finding,) = outcome.findings
    assert 600 < minutes_of([finding])[0] < 625
    assert "new shape" in finding.message
    assert replay(feed(teeth + [1000] * 60), throughput_sigma=100).findings == []


def test_low_sensitivity_lets_pass_what_normal_reports():
    samples = feed([1000] * 100 + [1060])
    assert [len(replay(samples, sensitivity=level).findings) for level in ("low", "normal")] == [0, 1]


def test_the_band_of_a_chart_is_the_one_that_fired():
    outcome = replay(feed([*noise(60), 100, *noise(30), 3000]))
    assert [point.rows_band for point in outcome.points[:20]] == [None] * 20
    outside = [p for p in outcome.points[20:] if not p.rows_band.low <= p.rows <= p.rows_band.high]
    assert minutes_of(outside) == [60, 91]
    assert [finding.values for finding in outcome.findings] == [
        {"rows": point.rows, **point.rows_band._asdict()} for point in outside
    ]
