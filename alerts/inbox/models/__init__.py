from alerts.inbox.models.alert import (
    ALERT_WINDOW,
    EXPECTATION_KINDS,
    INFORMATIONAL_KINDS,
    LATE_AFTER,
    SMART_KINDS,
    TEST_KINDS,
    WORKFLOW_KINDS,
    Alert,
    AlertRow,
    Kind,
    is_history,
    is_news,
)
from alerts.inbox.models.checked import CheckedRange, note_checked, unchecked
from alerts.inbox.models.mute import Mute

__all__ = [
    "ALERT_WINDOW",
    "EXPECTATION_KINDS",
    "INFORMATIONAL_KINDS",
    "LATE_AFTER",
    "SMART_KINDS",
    "TEST_KINDS",
    "WORKFLOW_KINDS",
    "Alert",
    "AlertRow",
    "CheckedRange",
    "Kind",
    "Mute",
    "is_history",
    "is_news",
    "note_checked",
    "unchecked",
]
