"""Batches whose times are not Tocsin's."""

import pytest

from tests.support.silence import ago, alerts, batch, feed, wait
from tests.support.smart import DRIFT, DRIFTED, STALL, flowing

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def feed_behind(clock, minutes, count):
    for _ in range(count):
        wait(clock, minutes=1)
        feed(batch(at=ago(minutes=minutes)))


@pytest.mark.parametrize("minutes", [4.5, 7])
def test_a_steady_feed_that_is_dated_behind_stalls_only_when_it_stops(clock, minutes):
    feed_behind(clock, minutes, 12)
    wait(clock, minutes=4, seconds=50)
    assert alerts() == []
    wait(clock, seconds=20)
    assert alerts("summary") == [("No batch has arrived for 5m; one is expected at least every 5m.",)]
    feed(batch(at=ago(minutes=minutes)))
    assert alerts() == [(STALL, "resolved")]


def test_a_feed_dated_in_a_western_zone_is_taken_for_stalled_only_until_its_second_batch(clock):
    feed_behind(clock, 300, 20)
    assert alerts() == [(STALL, "resolved")]
    wait(clock, minutes=6)
    assert alerts() == [(STALL, "resolved"), (STALL, "open")]


def test_a_backfill_that_ends_in_the_past_is_still_a_stall(clock):
    for hours in (4, 3, 2):
        feed(batch(at=ago(hours=hours)))
        wait(clock, seconds=12)
    wait(clock, seconds=10)
    assert alerts() == [(STALL, "open")]


def test_one_batch_dated_hours_ahead_does_not_blind_the_detectors(clock):
    flowing()
    feed(batch(at=ago(hours=-20), **DRIFTED))
    wait(clock, minutes=1)
    feed(batch(source_rows=100, target_rows=100))
    assert alerts() == [(DRIFT, "resolved")]
    for _ in range(4):
        wait(clock, minutes=4)
        feed(batch(**DRIFTED))
    assert alerts() == [(DRIFT, "resolved"), (DRIFT, "open")]
