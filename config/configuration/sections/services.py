from typing import Annotated

from django.db.models import QuerySet

from alerts.catalog.models import Asset, AssetType
from config.configuration.sections.workflows import WorkflowEntry, Workflows
from config.configuration.values import OneOf

_SERVICE = AssetType.SERVICE


class ServiceEntry(WorkflowEntry):
    type: Annotated[str, OneOf("type", lambda: [(_SERVICE.value, _SERVICE.label)])] | None = _SERVICE.value


class Services(Workflows):
    """Who hears of each service, such as a receiver of Alertmanager. It takes the keys of a workflow."""

    key = "services"
    noun = "service"
    entry = ServiceEntry

    def assets(self) -> QuerySet[Asset]:
        return Asset.objects.filter(type=_SERVICE)
