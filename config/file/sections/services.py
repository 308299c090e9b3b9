from typing import Annotated, Any

from alerts.facts.catalog.models import AssetType
from config.file.asset_names import AssetName, EnvironmentKey
from config.file.entry import combined
from config.file.sections.workflows import SourcedAssets
from config.file.values import OneOf
from config.file.workflow_keys.alerts import Alerts
from config.file.workflow_keys.details import Details
from config.file.workflow_keys.group import KeyGroup
from config.file.workflow_keys.upstream import UpstreamGroup

_SERVICE = AssetType.SERVICE
_GROUPS: list[KeyGroup] = [Details(), UpstreamGroup(), Alerts()]


class ServiceName(EnvironmentKey, AssetName):
    type: Annotated[str, OneOf("type", lambda: [(_SERVICE.value, _SERVICE.label)])] | None = _SERVICE.value


ServiceEntry = combined("ServiceEntry", ServiceName, *(group.keys for group in _GROUPS))


class Services(SourcedAssets):
    """Who hears of each service, such as a receiver of Alertmanager, and what is known about it."""

    key = "services"
    noun = "service"
    entry: Any = ServiceEntry
    groups = _GROUPS
    types = (_SERVICE,)
