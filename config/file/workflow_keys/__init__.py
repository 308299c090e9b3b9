"""The keys of a workflow's entry, in groups. Each group stores and exports its own."""

from config.file.workflow_keys.alerts import Alerts
from config.file.workflow_keys.details import Details
from config.file.workflow_keys.escalation import EscalationAndNoise
from config.file.workflow_keys.expectations import Expectations
from config.file.workflow_keys.group import KeyGroup
from config.file.workflow_keys.smart_alerts import SmartOverrides
from config.file.workflow_keys.upstream import UpstreamGroup

KEY_GROUPS: list[KeyGroup] = [
    Details(),
    UpstreamGroup(),
    Alerts(),
    EscalationAndNoise(),
    Expectations(),
    SmartOverrides(),
]
