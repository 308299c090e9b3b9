import pytest

from alerts.detection.smart.detectors import AnomalyType, Sample
from tests.support.feeds import START, feed, replay


@pytest.mark.parametrize(
    ("latency_ms", "severities"),
    [(600_000, []), (600_001, ["warning"]), (1_799_999, ["warning"]), (1_800_000, ["critical"])],
)
def test_latency_over_ten_minutes_warns_and_three_times_that_is_critical(latency_ms, severities):
    assert [finding.severity for finding in replay(feed([latency_ms], "latency_ms")).findings] == severities


def test_a_latency_finding_says_what_was_measured():
    [finding] = replay(feed([750_000], "latency_ms")).findings
    assert finding.type == "REPLICATION_LATENCY_THRESHOLD_EXCEEDED"
    assert finding.message == "Latency is 12m 30s, over the threshold of 10m."
    assert finding.values == {"latency_ms": 750_000, "threshold_ms": 600_000}


@pytest.mark.parametrize(
    ("source", "target", "percent"),
    [
        (1000, 950, None),
        (1000, 1050, None),
        (1000, 949, 5.1),
        (1000, 1200, 20),
        (1000, 0, 100),
        (0, 0, None),
        (0, 7, 100),
        (1000, None, None),
        (None, 1000, None),
    ],
)
def test_drift_is_a_share_of_the_source(source, target, percent):
    findings = replay([Sample(START, source_rows=source, target_rows=target)]).findings
    assert [(finding.type, finding.values["drift_percent"]) for finding in findings] == (
        [(AnomalyType.ROW_COUNT_DRIFT, percent)] if percent else []
    )
