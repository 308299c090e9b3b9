"""What goes into the engine and what comes out of it."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

LARGEST_VALUE = 1e30  # beyond any real count, and its square is still a finite float

Severity = Literal["warning", "critical"]
Direction = Literal["up", "down"]


class AnomalyType(StrEnum):
    LATENCY_THRESHOLD = "REPLICATION_LATENCY_THRESHOLD_EXCEEDED"
    ROW_COUNT_DRIFT = "ROW_COUNT_DRIFT_DETECTED"
    STALL = "DATA_FLOW_STALL_DETECTED"
    THROUGHPUT = "THROUGHPUT_ANOMALY_DETECTED"
    LATENCY_PATTERN = "LATENCY_ANOMALY_DETECTED"


class PatternStatus(StrEnum):
    HEALTHY = "HEALTHY"
    WARNING = "WARNING"
    CRITICAL = "CRITICAL"
    ERROR = "ERROR"  # a failure of the pipeline itself: no detector sets it


class Sample(NamedTuple):
    """One batch of one entity. `at` carries a time zone."""

    at: datetime | None = None
    rows: float | None = None
    latency_ms: float | None = None
    source_rows: float | None = None
    target_rows: float | None = None


class Band(NamedTuple):
    """The values that would not have fired."""

    low: float
    expected: float
    high: float


class Breach(NamedTuple):
    """A detector's verdict on one batch, before episodes and the cooldown decide whether it is told."""

    severity: Severity
    message: str
    values: dict[str, float]
    direction: Direction | None = None  # for a measure that can be wrong either way
    is_empty: bool = False  # no rows where there always are some: news even in the middle of a drop
    size: float = 0  # how far the rows are from those expected


@dataclass(frozen=True, slots=True)
class Anomaly:
    """An alert to raise. Findings of one episode share `type` and `since`."""

    type: AnomalyType
    severity: Severity
    at: datetime
    since: datetime
    message: str
    values: dict[str, float]


@dataclass(frozen=True, slots=True)
class Recovery:
    """The end of an episode that had a finding: its alerts can be resolved."""

    type: AnomalyType
    at: datetime
    since: datetime


@dataclass(frozen=True, slots=True)
class Point:
    """A judged batch, for charts. A band is None while its detector is off or still learning."""

    at: datetime
    rows: float | None
    rows_band: Band | None
    latency_ms: float | None
    latency_band: Band | None


@dataclass(slots=True)
class Judgement:
    events: list[Anomaly | Recovery] = field(default_factory=list)  # in the order they happened
    points: list[Point] = field(default_factory=list)

    @property
    def findings(self) -> list[Anomaly]:
        return [event for event in self.events if isinstance(event, Anomaly)]

    @property
    def recoveries(self) -> list[Recovery]:
        return [event for event in self.events if isinstance(event, Recovery)]
