"""The smart-alert detectors: pure code, with no database and no clock. See docs/detectors.md."""

from .engine import Engine
from .episodes import status_of
from .records import AnomalyType, Band, Finding, Outcome, Point, Recovery, Sample, Status
from .settings import DetectorSettings, Sensitivity
from .state import EntityState

__all__ = [
    "AnomalyType",
    "Band",
    "DetectorSettings",
    "Engine",
    "EntityState",
    "Finding",
    "Outcome",
    "Point",
    "Recovery",
    "Sample",
    "Sensitivity",
    "Status",
    "status_of",
]
