from alerts.inbox.models.alert import (
    ALERT_WINDOW,
    EXPECTATION_KINDS,
    SMART_KINDS,
    WORKFLOW_KINDS,
    Alert,
    AlertRow,
    Kind,
)
from alerts.inbox.models.mute import Mute

__all__ = [
    "ALERT_WINDOW",
    "EXPECTATION_KINDS",
    "SMART_KINDS",
    "WORKFLOW_KINDS",
    "Alert",
    "AlertRow",
    "Kind",
    "Mute",
]
