"""Entities that load at intervals, rest, or lie idle."""

import pytest

from alerts.detection.smart.configure import save_settings
from alerts.detection.smart.gauges import entity_gauges
from alerts.detection.smart.policy import GLOBAL, Choices
from tests.support.silence import ago, alerts, batch, be_down, feed, wait
from tests.support.smart import STALL

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def load_hourly(clock, times):
    for _ in range(times):
        feed(batch(at=ago(minutes=1)), batch())
        wait(clock, minutes=60)


def test_an_hourly_load_stalls_until_its_rhythm_is_known_and_then_only_when_it_stays_away(clock):
    load_hourly(clock, 8)
    assert alerts() == [(STALL, "resolved")] * 3
    [limit] = [g for g in entity_gauges(ago()) if g.name == "tocsin_entity_silence_limit_seconds"]
    assert limit.samples[0].value == pytest.approx(1.5 * 59 * 60, rel=0.01)
    wait(clock, minutes=30)
    assert alerts()[3:] == [(STALL, "open")]
    wait(clock, hours=7)
    load_hourly(clock, 3)
    assert alerts() == [(STALL, "resolved")] * 4


@pytest.mark.parametrize("chosen", [{"sensitivity": "high"}, {"stall_minutes": 20}])
def test_a_chosen_limit_or_high_sensitivity_learns_no_rhythm(clock, chosen):
    save_settings({GLOBAL: Choices(chosen)})
    load_hourly(clock, 6)
    assert len(alerts()) == 6


def test_a_stream_whose_outages_are_alike_still_stalls_on_time(clock):
    feed(*(batch(at=ago(minutes=age)) for age in range(360) if age % 60 < 40))
    wait(clock, minutes=5, seconds=10)
    assert alerts() == [(STALL, "open")]


def test_a_load_that_fell_in_an_outage_of_tocsin_is_not_asked_for(clock):
    feed(*(batch(at=ago(hours=age)) for age in range(5)))
    be_down(clock, minutes=70)
    wait(clock, minutes=45)
    assert alerts() == []


def test_nightly_restarts_do_not_hide_a_daily_load_that_has_stopped(clock):
    feed(*(batch(at=ago(days=age)) for age in range(5)))
    for _ in range(4):
        wait(clock, hours=23)
        be_down(clock, minutes=1)
        wait(clock, minutes=59)
    assert alerts() == [(STALL, "open")]


def test_an_outage_long_before_the_next_load_does_not_put_off_its_stall(clock):
    feed(*(batch(at=ago(days=age)) for age in range(5)))
    be_down(clock, hours=6)
    wait(clock, hours=31)
    assert alerts() == [(STALL, "open")]


def test_an_office_feed_rests_through_the_night_and_an_outage_and_must_be_back_in_the_morning(clock):
    """It flows from 04:00, and it is noon."""
    feed(*(batch(at=ago(days=day, minutes=age)) for day in range(4) for age in range(0, 481, 4)))
    wait(clock, hours=6)
    be_down(clock, hours=2)
    wait(clock, hours=8, minutes=29)
    assert alerts() == []
    wait(clock, minutes=2)
    assert alerts() == [(STALL, "open")]


def test_idle_batches_do_not_pull_the_latency_baseline_to_nothing():
    def day(latency_ms):
        return [{"latency_ms": 800}] * 10 + [{"rows": 0, "latency_ms": 0}] * 60 + [{"latency_ms": latency_ms}]

    save_settings({GLOBAL: Choices({"throughput_enabled": False})})
    feed(*(batch(**fields) for fields in day(900)))
    assert alerts() == []
    feed(*(batch(**fields) for fields in day(9_000)))
    assert alerts() == [("LATENCY_ANOMALY_DETECTED", "open")]
