"""The keys of a workflow's entry, in groups. Each group stores and exports its own."""

from collections.abc import Collection, Sequence
from typing import Any

from alerts.facts.catalog.models import Asset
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


def exported_keys(
    assets: Collection[Asset], groups: Sequence[KeyGroup] = KEY_GROUPS
) -> dict[int, dict[str, Any]]:
    """For each asset's id, the keys that differ from their defaults."""
    keys: dict[int, dict[str, Any]] = {asset.pk: {} for asset in assets}
    for group in groups:
        for pk, exported in group.export(assets).items():
            keys[pk] |= exported
    return keys
