import json
import subprocess
import sys
from datetime import timedelta
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alerts.detection.smart.detectors import (
    Anomaly,
    AnomalyType,
    PatternStatus,
    Recovery,
    Sample,
    Sensitivity,
    status_of,
)
from tests.support.feeds import START, engine, feed, minute, minutes_of, noise, replay

FINE, SLOW, VERY_SLOW = 1000, 700_000, 2_000_000


def threshold_events(values, **settings):
    return replay(feed(values, "latency_ms"), latency_pattern_enabled=False, **settings)


def stored(state):
    return json.loads(json.dumps(state, allow_nan=False))


@pytest.mark.parametrize(("sensitivity", "times"), [("normal", [0]), ("high", [0, 15, 30])])
def test_a_lasting_breach_is_told_once_or_at_high_after_each_cooldown(sensitivity, times):
    outcome = threshold_events([SLOW] * 40 + [FINE], sensitivity=sensitivity)
    assert minutes_of(outcome.findings) == times
    assert minutes_of(outcome.recoveries) == [40]
    assert {event.since for event in outcome.events} == {START}


def test_an_episode_within_the_cooldown_is_told_only_if_it_outlasts_it():
    outcome = threshold_events([SLOW, FINE, SLOW, FINE] + [SLOW] * 20)
    assert minutes_of(outcome.findings) == [0, 15]
    assert minutes_of(outcome.recoveries) == [1]


def test_an_episode_is_told_again_when_it_turns_critical_but_not_when_it_eases():
    findings = threshold_events([SLOW] * 20 + [VERY_SLOW] * 20 + [SLOW] * 20 + [VERY_SLOW]).findings
    assert [(f.at, f.severity) for f in findings] == [(START, "warning"), (minute(20), "critical")]


def test_each_type_has_its_own_cooldown():
    samples = [Sample(START, latency_ms=SLOW), Sample(minute(1), source_rows=10, target_rows=1)]
    assert minutes_of(replay(samples).findings) == [0, 1]


def test_the_status_follows_the_latest_batch_during_a_cooldown():
    state, statuses = {}, []
    for sample in feed([FINE, SLOW, VERY_SLOW, SLOW, FINE], "latency_ms"):
        engine().judge(state, [sample], sample.at)
        statuses.append(status_of(state))
    assert statuses == ["HEALTHY", "WARNING", "CRITICAL", "WARNING", "HEALTHY"]


@pytest.mark.parametrize("switch", ["enabled", "latency_threshold_enabled"])
def test_switching_off_ends_the_episode(switch):
    state = {}
    engine().judge(state, feed([SLOW], "latency_ms"), START)
    outcome = engine(**{switch: False}).judge(state, [Sample(minute(30), latency_ms=SLOW)], minute(30))
    assert outcome.events == [Recovery(AnomalyType.LATENCY_THRESHOLD, at=minute(30), since=START)]
    assert status_of(state) == PatternStatus.HEALTHY


def test_a_detector_switched_on_again_learns_afresh():
    state, samples = {}, feed([100] * 30 + [900] * 60)
    engine().judge(state, samples[:30], minute(30))
    engine(throughput_enabled=False).judge(state, samples[30:60], minute(60))
    assert engine().judge(state, samples[60:], minute(90)).events == []


@pytest.mark.parametrize(("before", "after"), [("normal", "high"), ("high", "normal")])
def test_a_change_of_sensitivity_needs_no_new_learning(before, after):
    state, samples = {}, feed([100] * 30 + [900])
    engine(sensitivity=before).judge(state, samples[:30], minute(30))
    assert len(engine(sensitivity=after).judge(state, samples[30:], minute(30)).findings) == 1


def test_measures_reported_separately_for_one_time_are_all_judged():
    state = {}
    engine().judge(state, [Sample(START, rows=5)], START)
    assert len(engine().judge(state, [Sample(START, latency_ms=SLOW)], START).findings) == 1


def test_batches_without_a_time_happened_now_in_the_order_given():
    [finding] = engine().judge({}, [Sample(rows=rows) for rows in [100] * 30 + [0]], START).findings
    assert minutes_of([finding]) == pytest.approx([0], abs=1e-3)


def test_a_batch_dated_years_ahead_does_not_silence_the_rest():
    state = {}
    engine().judge(state, [Sample(START.replace(year=2099), rows=1)], START)
    assert minutes_of(engine().judge(state, feed([100] * 30 + [0]), minute(30)).findings) == [30]


def test_state_stays_small():
    values = [rows * (20 if index % 50 == 49 else index % 70 > 0) for index, rows in enumerate(noise(6000))]
    samples = [Sample(minute(5 * index), rows, rows, 10, index % 20) for index, rows in enumerate(values)]
    for settings, limit in (({}, 15_000), ({"seasonal_enabled": True}, 20_000)):
        state = {}
        engine(**settings).judge(state, samples, samples[-1].at)
        assert len(json.dumps(state, separators=",:")) < limit


def test_the_detectors_load_without_django():
    check = "import sys, alerts.detection.smart.detectors; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


measure = st.one_of(st.sampled_from([None, 0, 100, 101, 900, SLOW, VERY_SLOW]), st.floats())
batches = st.lists(st.tuples(st.sampled_from([1, 1, 4, 7, 1440]), *[measure] * 4), min_size=10, max_size=40)
engines = st.builds(
    engine,
    sensitivity=st.sampled_from(Sensitivity),
    seasonal_enabled=st.booleans(),
    throughput_min_batches=st.just(3),
)


def is_too_many(finding):
    values = finding.values
    return "rose" in finding.message or values.get("target_rows", 0) > values.get("source_rows", 0)


def timed(rows):
    elapsed = 0
    return [Sample(minute(elapsed := elapsed + gap), *measures) for gap, *measures in rows]


@given(engines, batches.map(timed))
def test_live_running_through_stored_state_equals_a_replay(detectors, samples):
    state, events = {}, []
    for sample in samples:
        events += detectors.check(state, sample.at).events
        events += detectors.judge(state, [sample], sample.at).events
        state = stored(state)
    assert events == detectors.replay(samples).events

    findings = [event for event in events if isinstance(event, Anomaly)]
    for earlier, later in combinations(findings, 2):
        if earlier.type == later.type and later.at - earlier.at < timedelta(minutes=15):
            is_graver = (earlier.severity, later.severity) == ("warning", "critical")
            assert is_graver or is_too_many(earlier) != is_too_many(later)


@given(engines, batches.map(timed), st.randoms(use_true_random=True))
def test_order_and_repeats_change_nothing(detectors, samples, source):
    now, tidy, untidy = samples[-1].at, {}, {}
    jumbled = source.sample(samples * 2, 2 * len(samples))
    assert detectors.judge(untidy, jumbled, now) == detectors.judge(tidy, samples, now)
    assert detectors.judge(untidy, jumbled, now).events == []
    assert untidy == tidy


def test_a_late_batch_is_neither_judged_nor_learnt():
    state = {}
    engine().judge(state, [Sample(minute(at), 100, FINE, 5, 5) for at in range(30)], minute(30))
    before = stored(state)
    assert engine().judge(state, [Sample(minute(25.5), 0, SLOW, 5, 0)], minute(30)).events == []
    assert state == before
