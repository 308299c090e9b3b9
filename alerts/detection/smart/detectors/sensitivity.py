"""What the sensitivities change, for the detectors that learn."""

from .settings import DEFAULTS, DetectorSettings, Sensitivity

WIDENING = {Sensitivity.LOW: 1.5, Sensitivity.NORMAL: 1.0, Sensitivity.HIGH: 1.0}

# A flat series has no spread, so a band is never narrower than this share of the expected value.
SMALLEST_CHANGE = {Sensitivity.LOW: 0.05, Sensitivity.NORMAL: 0.05, Sensitivity.HIGH: 0.002}


def doubt(batches: float) -> float:
    """How much wider a band must be because it rests on few batches."""
    return 1 + 10 / batches


def widening(settings: DetectorSettings) -> float:
    """For the limits on throughput that are not counted in sigmas."""
    return WIDENING[settings.sensitivity] * settings.throughput_sigma / DEFAULTS.throughput_sigma
