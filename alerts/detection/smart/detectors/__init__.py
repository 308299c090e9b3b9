"""The smart-alert detectors: pure code, with no database and no clock. See docs/detectors.md."""

from .engine import Engine
from .episodes import status_of
from .records import Anomaly, AnomalyType, Band, Judgement, PatternStatus, Point, Recovery, Sample
from .settings import DetectorSettings, Sensitivity
from .state import EntityState

__all__ = [
    "Anomaly",
    "AnomalyType",
    "Band",
    "DetectorSettings",
    "Engine",
    "EntityState",
    "Judgement",
    "PatternStatus",
    "Point",
    "Recovery",
    "Sample",
    "Sensitivity",
    "status_of",
]
