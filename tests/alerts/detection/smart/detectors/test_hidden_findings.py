"""One finding, its episode and its cooldown never stand for a different or a graver one."""

import random

import pytest

from alerts.detection.smart.detectors import Sample
from tests.support.feeds import engine, feed, minute, minutes_of, noise, replay


def changes(outcome):
    return [finding.message.split()[1] for finding in outcome.findings]


@pytest.mark.parametrize("sensitivity", ["low", "normal", "high"])
@pytest.mark.parametrize("calm", [0, 2, 6])
@pytest.mark.parametrize(
    ("first", "then", "told"), [(5000, 0, ["rose", "fell"]), (0, 1500, ["fell", "rose"])]
)
def test_a_swing_the_other_way_is_told_at_once(sensitivity, calm, first, then, told):
    values = [1000] * 40 + [first] + [1000] * calm + [then] * 38
    outcome = replay(feed(values), sensitivity=sensitivity)
    assert changes(outcome) == told
    assert minutes_of(outcome.findings) == [40, 41 + calm]


@pytest.mark.parametrize("seed", range(30))
def test_whatever_swings_came_before_the_last_word_on_an_empty_stream_is_that_it_fell(seed):
    source = random.Random(seed)
    swings = source.choices([0, 1000, 1000, 5000], k=source.randrange(1, 30))
    outcome = replay(feed([*noise(40, seed=seed), 5000, *swings, *[0] * 38]))
    assert changes(outcome)[-1] == "fell"


def test_a_stream_that_flaps_is_told_once_a_cooldown_in_each_direction():
    outcome = replay(feed([1000] * 40 + [5000, 0] * 7))
    assert changes(outcome) == ["rose", "fell"]


def test_a_drop_in_the_cooldown_does_not_become_normal_untold():
    values = [1000] * 40 + [500] + [1000] * 9 + [100] * 250
    outcome = replay(feed(values, every=0.1))
    assert minutes_of(outcome.findings) == [4, 19]
    assert "fell to 100 rows" in outcome.findings[1].message


def test_a_latency_rise_in_the_cooldown_does_not_become_normal_untold():
    values = [100] * 20 + [900, 100] + [900] * 150
    assert minutes_of(replay(feed(values, "latency_ms"), cooldown_minutes=120).findings) == [20, 140]


def test_a_warning_does_not_hold_back_a_critical_latency():
    values = [minutes * 60_000 for minutes in (11, 45, 1, 11, 45)]
    findings = replay(feed(values, "latency_ms"), latency_pattern_enabled=False).findings
    assert [(f.at, f.severity) for f in findings] == [(minute(0), "warning"), (minute(1), "critical")]


def test_surplus_rows_in_the_target_do_not_hide_missing_ones():
    samples = [Sample(minute(n), source_rows=100, target_rows=rows) for n, rows in enumerate([110, 0, 0])]
    assert [finding.values["target_rows"] for finding in replay(samples).findings] == [110, 0]


def test_an_episode_that_was_stored_without_a_direction_is_not_told_again():
    state, samples = {}, feed([1000] * 40 + [0] * 30)
    engine().judge(state, samples[:45], minute(45))
    [episode] = state["episodes"].values()
    del episode["direction"], episode["waiting"], state["last_told"]
    assert engine().judge(state, samples[45:], minute(70)).findings == []
