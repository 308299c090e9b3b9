from alerts.incidents.alerts.models.alert import (
    EXPECTATION_KINDS,
    INFORMATIONAL_KINDS,
    SMART_KINDS,
    TEST_KINDS,
    WORKFLOW_KINDS,
    Alert,
    AlertRow,
    Kind,
    is_news,
)
from alerts.incidents.alerts.models.checked import CheckedRange, note_checked, unchecked
from alerts.incidents.alerts.models.mute import Mute

__all__ = [
    "EXPECTATION_KINDS",
    "INFORMATIONAL_KINDS",
    "SMART_KINDS",
    "TEST_KINDS",
    "WORKFLOW_KINDS",
    "Alert",
    "AlertRow",
    "CheckedRange",
    "Kind",
    "Mute",
    "is_news",
    "note_checked",
    "unchecked",
]
