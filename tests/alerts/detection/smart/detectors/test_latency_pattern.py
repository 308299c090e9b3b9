import random

import pytest

from tests.support.feeds import feed, minutes_of, replay


def latencies(values, **settings):
    return replay(feed(values, "latency_ms"), **settings)


@pytest.mark.parametrize("sensitivity", ["normal", "high"])
def test_a_spike_over_three_times_the_baseline_fires_at_once(sensitivity):
    history = [80, 120, 90, 110, 100]
    assert latencies([*history, 300], sensitivity=sensitivity).findings == []
    [finding] = latencies([*history, 350], sensitivity=sensitivity).findings
    assert finding.type == "LATENCY_ANOMALY_DETECTED"
    assert finding.message == "Latency jumped to 350ms, 3.5 times its baseline of 100ms."


def test_the_baseline_rolls():
    # After 20 batches each new one has a weight of 1/20: 100, 105, 109.75.
    outcome = latencies([100] * 20 + [200, 200, 100])
    assert outcome.points[-1].latency_band == pytest.approx((0, 109.75, 329.25))


def test_twice_the_baseline_fires_after_a_whole_window():
    outcome = latencies([100] * 20 + [250] * 15 + [100])
    assert minutes_of(outcome.events) == [30, 35]
    assert outcome.findings[0].message == "For 10m, latency has been over 2 times its baseline of 100ms."


def test_one_ordinary_batch_starts_the_window_again():
    assert latencies([100] * 20 + [250] * 9 + [100] + [250] * 9).events == []


def test_a_spike_that_eases_into_a_rise_is_one_episode():
    assert minutes_of(latencies([100] * 20 + [900] + [250] * 30 + [100]).events) == [20, 51]


def test_a_lasting_level_becomes_the_baseline():
    outcome = latencies([100] * 20 + [500] * 100 + [2000])
    assert minutes_of(outcome.findings) == [20, 120]
    assert minutes_of(outcome.recoveries) == [81]


def test_a_baseline_of_zero_counts_as_a_millisecond():
    assert minutes_of(latencies([0] * 20 + [2, 0, 50]).findings) == [22]


def test_normal_learns_a_long_tail_that_high_keeps_reporting():
    source = random.Random(1)
    values = [source.lognormvariate(5, 0.6) for _ in range(5000)]
    assert len(latencies(values).findings) * 4 < len(latencies(values, sensitivity="high").findings)
