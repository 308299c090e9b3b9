from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from alerts.detection.smart.detectors import Sample
from tests.support.feeds import feed, minute, minutes_of, noise, replay

DAY = 24 * 60


def seasonal(samples, **settings):
    return replay(samples, seasonal_enabled=True, throughput_enabled=False, **settings)


@pytest.mark.parametrize(("rows", "scores"), [(151, []), (152, [3.5074]), (49, []), (48, [-3.5074])])
def test_a_modified_z_score_over_the_limit_fires(rows, scores):
    # The median is 100 and the deviations are 20, 10, 0, 10, 30, so the MAD is 10.
    findings = seasonal(feed([100, 80, 130, 90, 110, rows], every=DAY), sensitivity="high").findings
    assert [f.values["z_score"] for f in findings if f.at == minute(5 * DAY)] == pytest.approx(scores)


def test_it_needs_two_earlier_days():
    assert seasonal(feed([100, 900], every=DAY)).findings == []
    assert minutes_of(seasonal(feed([100, 100, 900], every=DAY)).findings) == [2 * DAY]


def test_a_flat_history_may_move_by_a_thousandth():
    assert seasonal(feed([1000, 1000, 1001], every=DAY), sensitivity="high").findings == []


def test_a_night_time_level_at_noon_fires():
    values = [rows * (1 if 32 <= index % 96 < 72 else 0.1) for index, rows in enumerate(noise(5 * 96))]
    values[4 * 96 + 48] = 100
    [finding] = seasonal(feed(values, every=15)).findings
    assert finding.at == minute(4 * DAY + 12 * 60)
    assert finding.message.endswith("that is usual in the hour from 12:00 UTC.")


def test_the_pattern_follows_its_zone_across_a_change_of_clocks():
    times = [datetime(2027, 3, 23, tzinfo=UTC) + timedelta(hours=hour) for hour in range(8 * 24)]
    samples = [Sample(at, 900 if at.astimezone(ZoneInfo("Europe/Rome")).hour == 9 else 100) for at in times]
    assert seasonal(samples, seasonal_timezone="Europe/Rome").findings == []
    assert seasonal(samples).findings != []
