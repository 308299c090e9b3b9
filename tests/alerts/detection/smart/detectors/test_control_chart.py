from math import sqrt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.feeds import feed, minutes_of, noise, replay


def weighted_moments(values, alpha):
    """The closed form, which shares nothing with the detector's recurrence."""
    weights = [alpha * (1 - alpha) ** age for age in reversed(range(len(values)))]
    weights[0] /= alpha
    mean = sum(weight * value for weight, value in zip(weights, values, strict=True))
    return mean, sqrt(
        sum(weight * (value - mean) ** 2 for weight, value in zip(weights, values, strict=True))
    )


def test_the_band_matches_a_worked_example():
    # Means 100, 100.3, 99.91. Variances 0, 0.7 * 0.3 = 0.21, 0.7 * (0.21 + 0.3 * 1.69) = 0.5019.
    outcome = replay(
        feed([100, 101, 99, 125]), sensitivity="high", throughput_sigma=2, throughput_min_batches=3
    )
    [finding] = outcome.findings
    assert finding.values == pytest.approx(
        {"rows": 125, "expected": 99.91, "sigma": 0.708449, "low": 98.493102, "high": 101.326898}
    )
    assert finding.message == (
        "Throughput rose to 125 rows, outside the 98.5 to 101 within 2 sigma of its moving average."
    )


@given(seed=st.integers(0, 1000), alpha=st.floats(0.05, 0.6), sigmas=st.floats(1, 4))
def test_every_breach_of_the_chart_fires(seed, alpha, sigmas):
    values = noise(50, share=0.2, seed=seed)
    outcome = replay(
        feed(values), sensitivity="high", cooldown_minutes=0, throughput_alpha=alpha, throughput_sigma=sigmas
    )
    breaches = []
    for index in range(20, 50):
        mean, sigma = weighted_moments(values[:index], alpha)
        assert outcome.points[index].rows_band.high == pytest.approx(mean + sigmas * sigma)
        if abs(values[index] - mean) > sigmas * sigma:
            breaches.append(index)
    assert minutes_of(outcome.findings) == breaches
