from alerts.incidents.alerts.models.alert import (
    AFFECTING_KINDS,
    BUILD_KINDS,
    EXPECTATION_KINDS,
    INFORMATIONAL_KINDS,
    MONITOR_KINDS,
    RUN_KINDS,
    SMART_KINDS,
    STANDING_KINDS,
    TEST_KINDS,
    WORKFLOW_KINDS,
    Alert,
    AlertRow,
    Kind,
    alert_rows,
    is_news,
)
from alerts.incidents.alerts.models.checked import CheckedRange, note_checked, unchecked
from alerts.incidents.alerts.models.incident import Activity, Incident
from alerts.incidents.alerts.models.mute import Mute
from alerts.incidents.alerts.models.sorts import State
from alerts.incidents.alerts.models.telling import Telling

__all__ = [
    "AFFECTING_KINDS",
    "BUILD_KINDS",
    "EXPECTATION_KINDS",
    "INFORMATIONAL_KINDS",
    "MONITOR_KINDS",
    "RUN_KINDS",
    "SMART_KINDS",
    "STANDING_KINDS",
    "TEST_KINDS",
    "WORKFLOW_KINDS",
    "Activity",
    "Alert",
    "AlertRow",
    "CheckedRange",
    "Incident",
    "Kind",
    "Mute",
    "State",
    "Telling",
    "alert_rows",
    "is_news",
    "note_checked",
    "unchecked",
]
