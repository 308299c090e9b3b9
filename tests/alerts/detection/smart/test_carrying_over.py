import json

import pytest

from alerts.detection.smart.detectors import AnomalyType, Sample
from alerts.detection.smart.models import Pattern
from tests.support import feeds
from tests.support.silence import ago, alerts, batch, feed
from tests.support.weeks import WEEKDAYS

THROUGHPUT = AnomalyType.THROUGHPUT


def as_first_released(state):
    del state["week"], state["shapes"], state["throughput"]["hourly"]
    for episode in state["episodes"].values():
        episode.pop("empty", None)
        episode.pop("size", None)
    return state


@pytest.mark.django_db
@pytest.mark.usefixtures("clock")
def test_daily_loads_have_their_week_rebuilt_from_the_stored_batches_and_their_past_raises_nothing():
    def load(entity, days, factor=1):
        at = ago(days=days)
        return batch(entity, at=at, rows=WEEKDAYS[at.weekday()] * factor)

    feed(*(load(name, days, days != 5) for name in ("whole", "halved") for days in range(29, 0, -1)))
    for pattern in Pattern.objects.all():
        pattern.state = json.dumps(as_first_released(json.loads(pattern.state)))
        pattern.save()
    feed(load("whole", 0), load("halved", 0, 0.5))
    ((kind, title, summary),) = alerts("kind", "title", "summary")
    assert (kind, title.split()[0]) == (THROUGHPUT, "halved")
    assert "usually have" in summary


def test_a_stream_goes_on_from_its_baseline_and_its_open_episode_is_not_told_again():
    judge, state = feeds.engine(stall_enabled=False), {}
    samples = feeds.feed(feeds.noise(100) + [0] * 9000 + feeds.noise(50) + [300])
    assert len(judge.judge(state, samples[:110], samples[109].at).findings) == 1
    outcome = judge.judge(as_first_released(state), samples[110:], samples[-1].at)
    assert [finding.at for finding in outcome.findings] == [samples[-1].at]


def test_the_seasonal_history_of_the_first_release_is_read():
    midnight = feeds.START.toordinal() * 96
    state = {"seasonal": {"0": [[midnight - 192, 100], [midnight - 96, 100]]}}
    judge = feeds.engine(seasonal_enabled=True)
    assert len(judge.judge(state, [Sample(feeds.START, 900)], feeds.START).findings) == 1
