"""Throughput at high sensitivity: the plain EWMA control chart."""

from math import sqrt
from typing import TypedDict

from .records import Band, Breach
from .sensitivity import SMALLEST_CHANGE
from .settings import DetectorSettings, Sensitivity
from .wording import number, outside_band


class Chart(TypedDict):
    count: int
    mean: float
    variance: float


def start() -> Chart:
    return {"count": 0, "mean": 0.0, "variance": 0.0}


def band(chart: Chart, settings: DetectorSettings) -> Band | None:
    if chart["count"] < settings.throughput_min_batches:
        return None
    mean = chart["mean"]
    width = max(settings.throughput_sigma * sqrt(chart["variance"]), SMALLEST_CHANGE[Sensitivity.HIGH] * mean)
    return Band(max(mean - width, 0.0), mean, mean + width)


def judge(chart: Chart, settings: DetectorSettings, rows: float) -> Breach | None:
    limits = band(chart, settings)
    if limits is None or limits.low <= rows <= limits.high:
        return None
    reason = f"within {number(settings.throughput_sigma)} sigma of its moving average"
    return outside_band(rows, limits, reason, sigma=sqrt(chart["variance"]))


def learn(chart: Chart, alpha: float, rows: float) -> None:
    if chart["count"]:
        deviation = rows - chart["mean"]
        chart["mean"] += alpha * deviation
        chart["variance"] = (1 - alpha) * (chart["variance"] + alpha * deviation * deviation)
    else:
        chart["mean"] = rows
    chart["count"] += 1
