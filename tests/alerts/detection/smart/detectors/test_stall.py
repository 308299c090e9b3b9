import random

import pytest

from alerts.detection.smart.detectors import AnomalyType, PatternStatus, Sample, status_of
from tests.support.feeds import engine, feed, minute, minutes_of


def flowing(detectors, until=20):
    state = {}
    detectors.judge(state, feed([100] * (until + 1)), minute(until))
    return state


def test_five_silent_minutes_fire_once_and_the_next_batch_ends_it():
    detectors = engine()
    state = flowing(detectors)
    assert detectors.stall_deadline(state) == minute(25)
    assert detectors.check(state, minute(25)).events == []

    [finding] = detectors.check(state, minute(26)).findings
    assert (finding.type, finding.at) == (AnomalyType.STALL, minute(25))
    assert finding.message == "No batch has arrived for 5m; one is expected at least every 5m."
    assert status_of(state) == PatternStatus.CRITICAL
    assert detectors.stall_deadline(state) is None
    assert detectors.check(state, minute(500)).events == []

    [recovery] = detectors.judge(state, [Sample(minute(501))], minute(501)).events
    assert (recovery.at, recovery.since) == (minute(501), finding.since)
    assert status_of(state) == PatternStatus.HEALTHY
    assert detectors.stall_deadline(state) == minute(506)


def test_the_pipeline_has_ten_minutes_after_its_start():
    detectors = engine()
    assert detectors.stall_deadline(flowing(detectors, until=0)) == minute(10)
    assert detectors.stall_deadline(flowing(detectors), pipeline_start=minute(22)) == minute(32)
    assert detectors.check(flowing(detectors), minute(31), pipeline_start=minute(22)).events == []


def test_there_is_no_deadline_without_a_batch_or_when_switched_off():
    assert engine().stall_deadline({}) is None
    assert engine(stall_enabled=False).stall_deadline(flowing(engine())) is None
    assert engine(enabled=False).stall_deadline(flowing(engine())) is None


def test_a_stall_within_the_cooldown_shows_at_once_and_is_told_when_that_ends():
    detectors = engine()
    state = flowing(detectors)
    detectors.check(state, minute(26))
    detectors.judge(state, [Sample(minute(27))], minute(27))
    assert detectors.check(state, minute(33)).events == []
    assert status_of(state) == PatternStatus.CRITICAL
    assert detectors.stall_deadline(state) == minute(40)
    assert minutes_of(detectors.check(state, minute(41)).findings) == [40]


def test_batches_that_are_themselves_overdue_do_not_end_a_stall():
    detectors = engine()
    state = flowing(detectors)
    detectors.check(state, minute(26))
    assert detectors.judge(state, [Sample(minute(3)), Sample(minute(21))], minute(60)).events == []
    assert detectors.check(state, minute(61)).events == []


def test_a_fast_clock_does_not_put_off_the_deadline():
    detectors = engine()
    state = flowing(detectors)
    detectors.judge(state, [Sample(minute(200))], minute(21))
    assert detectors.stall_deadline(state) == minute(26)


def test_a_replay_finds_the_gaps_and_the_silence_at_the_end():
    samples = [Sample(minute(at)) for at in (0, 5, 10, 15, 40, 45, 99)]
    outcome = engine().replay(samples, until=minute(60))
    assert minutes_of(outcome.findings) == [20, 50]
    assert minutes_of(outcome.recoveries) == [40]


DAY = 24 * 60


def office(weeks, opens=9, closes=17, days=5, every=4, seed=None):
    """Minutes with a batch. With a seed, each day begins and ends up to ten minutes off."""
    chance = random.Random(seed)
    for day in range(7 * weeks):
        first, last = (
            day * DAY + hour * 60 + (chance.randint(-10, 10) if seed else 0) for hour in (opens, closes)
        )
        yield from range(first, last + 1, every) if day % 7 < days else ()


def stalls(minutes, **settings):
    return engine(**settings).replay([Sample(minute(at)) for at in sorted(set(minutes))]).findings


@pytest.mark.parametrize(
    ("hours", "days_with_a_stall"),
    [
        ({"days": 7}, [0, 1, 2]),
        ({"seed": 1}, [0, 1, 2, 5, 12]),
        ({"closes": 13}, [0, 1, 2, 5, 12]),
        ({"opens": 0, "closes": 24}, [5, 12]),
        ({"every": 60}, [0, 0, 0, 0, 1, 2, 5, 12]),
        ({"opens": 2, "closes": 2}, [0, 1, 2, 5, 12]),
    ],
)
def test_nights_stall_three_times_and_weekends_twice(hours, days_with_a_stall):
    assert [at // DAY for at in minutes_of(stalls(office(6, **hours)))] == days_with_a_stall


@pytest.mark.parametrize("closes", [13, 17])
@pytest.mark.parametrize("day", [21, 23, 25])
def test_a_stall_in_working_hours_is_caught_on_time_and_teaches_nothing(day, closes):
    stops = [day * DAY + 11 * 60, (day + 7) * DAY + 11 * 60]
    flow = [at for at in office(6, closes=closes) if not any(0 < at - stop < 12 * 60 for stop in stops)]
    assert minutes_of(stalls(flow))[5:] == [stop + 5 for stop in stops]


def test_a_feed_that_does_not_come_back_in_the_morning_stalls_half_an_hour_after_its_time():
    [*_, finding] = stalls(at for at in office(4) if at // DAY != 22)
    assert finding.at == minute(22 * DAY + 9 * 60 + 30)
    assert finding.message == "No batch has arrived for 16h 30m; the flow is usually back by now."


def test_a_stray_batch_at_night_or_on_sunday_is_no_stall():
    assert len(stalls([*office(5), 22 * DAY + 23 * 60, 27 * DAY + 600])) == 5


@pytest.mark.parametrize("change", [-60, 60])
def test_a_change_of_the_clocks_is_learnt_from_one_night_and_one_weekend(change):
    assert len(stalls(at + change * (at > 20 * DAY) for at in office(6))) <= 5 + 2


def test_rests_are_forgotten_once_the_feed_flows_all_day():
    night = 18 * DAY + 2 * 60
    flow = [*office(1, days=7), *range(7 * DAY, night + 1, 4), night + 600]
    assert minutes_of(stalls(flow))[-1] == night + 5


@pytest.mark.parametrize("chosen", [{"sensitivity": "high"}, {"stall_minutes": 20}])
def test_a_chosen_limit_or_high_sensitivity_learns_no_rest(chosen):
    assert len(stalls(office(1, days=7), **chosen)) == 6
