"""All that the detectors remember of one entity."""

from typing import NotRequired, TypedDict

from .control_chart import Chart
from .latency_pattern import LatencyPattern
from .records import Direction, Severity
from .rests import Rests
from .seasonal import History
from .shapes import Shapes
from .throughput import Throughput
from .week import Week


class Episode(TypedDict):
    since: float
    severity: Severity  # of the latest breach
    told: Severity | None  # of the gravest finding so far
    calm: int
    direction: NotRequired[Direction | None]  # of the latest finding
    empty: NotRequired[bool]  # a finding has told of an empty load
    size: NotRequired[float]  # of the latest finding
    waiting: NotRequired[bool]  # the latest breach is news, and waits for the cooldown


class EntityState(TypedDict, total=False):
    """Plain JSON data, so that loading and storing it needs no conversion. A new entity's is `{}`.

    Times are Unix seconds.
    """

    first_batch: float
    last_batch: float
    pauses: list[list[float]]  # [start, end] of the latest long silences
    rests: Rests
    back_at: float  # the end of the outage of Tocsin's that a silence was last counted from
    lag: float  # how far a steady feed's times are behind ours
    late_arrival: list[float]  # [our time, the delay] of a recent late batch
    # Each measure has its own clock, because a pipeline may report them separately.
    rows_at: float
    latency_at: float
    counts_at: float

    chart: Chart
    throughput: Throughput
    week: Week
    shapes: Shapes
    seasonal: History
    latency: LatencyPattern

    episodes: dict[str, Episode]  # the open ones, by anomaly type
    last_told: dict[str, float]  # by anomaly type, direction and severity
