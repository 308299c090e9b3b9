import pytest

from benchmarks.detector_quality import load, score, total
from benchmarks.standard_score import standard
from tests.support.programs import ROOT

SERIES = ROOT.parent / "shared" / "series"
DAILY = SERIES.with_name("daily")


@pytest.mark.parametrize(
    ("alerts", "points", "false_alerts"),
    [
        ([], 0, 0),
        ([149], 0, 0),
        ([150], -0.11, 1),
        ([400, 450], 2, 0),
        ([450], 1 + 0.84828 / 0.98661, 0),
        ([598], -0.11 * 0.98661, 1),
        ([999], -0.11, 1),
    ],
)
def test_the_standard_score_has_the_weights_that_numenta_documents(alerts, points, false_alerts):
    assert standard(1000, [(400, 499)], alerts) == (pytest.approx(points, abs=1e-4), false_alerts)


@pytest.mark.skipif(not DAILY.is_dir(), reason="the labelled series are not beside the repository")
def test_the_default_catches_most_faults_in_daily_loads():
    result = total(map(score, load(DAILY)))
    assert result.incidents == 197
    assert result.caught >= 160
    assert result.false_alerts <= 80


@pytest.mark.skipif(not SERIES.is_dir(), reason="the labelled series are not beside the repository")
def test_the_default_catches_most_incidents_in_streams():
    result = total(map(score, load(SERIES)))
    assert result.incidents == 77
    assert result.caught >= 63
    assert result.standard >= 72
