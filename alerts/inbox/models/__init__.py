from alerts.inbox.models.alert import ALERT_WINDOW, WORKFLOW_KINDS, Alert, AlertRow, Kind
from alerts.inbox.models.mute import Mute

__all__ = ["ALERT_WINDOW", "WORKFLOW_KINDS", "Alert", "AlertRow", "Kind", "Mute"]
