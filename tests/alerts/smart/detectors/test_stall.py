from alerts.smart.detectors import AnomalyType, Sample, Status, status_of

from .feeds import engine, feed, minute, minutes_of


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
    assert finding.message == "No batch has arrived for 5 min; one is expected at least every 5 min."
    assert status_of(state) == Status.CRITICAL
    assert detectors.stall_deadline(state) is None
    assert detectors.check(state, minute(500)).events == []

    [recovery] = detectors.judge(state, [Sample(minute(501))], minute(501)).events
    assert (recovery.at, recovery.since) == (minute(501), finding.since)
    assert status_of(state) == Status.HEALTHY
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
    assert status_of(state) == Status.CRITICAL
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
