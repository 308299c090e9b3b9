"""The keys of a workflow's entry, in groups. Each group stores and exports its own."""

from config.configuration.workflow_keys.alerts import Alerts
from config.configuration.workflow_keys.details import Details
from config.configuration.workflow_keys.escalation import EscalationAndNoise
from config.configuration.workflow_keys.expectations import Expectations
from config.configuration.workflow_keys.group import KeyGroup
from config.configuration.workflow_keys.smart_alerts import SmartOverrides
from config.configuration.workflow_keys.upstream import Upstream

KEY_GROUPS: list[KeyGroup] = [
    Details(),
    Upstream(),
    Alerts(),
    EscalationAndNoise(),
    Expectations(),
    SmartOverrides(),
]
