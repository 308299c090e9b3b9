"""Noticing what others have changed between the reading of a draft and its writing."""

from typing import NamedTuple, Self

from auditlog.models import LogEntry
from django.db.models import Max, Model, Q

from alerts.accounts.audit.trail import Action
from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.detection.expectations.models import Expectation
from alerts.detection.smart.models import SmartSettings
from alerts.detection.tables.models import TableLimits
from alerts.facts.catalog.models import Asset
from alerts.routing.escalation.models import Handling, Policy
from alerts.routing.rotations.models import Rotation
from alerts.routing.workflows.models import WorkflowPattern
from channels.models import Channel
from config.file.catalog import Catalog

_EDITS = (Action.CREATED, Action.CHANGED, Action.DELETED)
# What a draft reads besides assets.
_READ = (
    Channel,
    Expectation,
    Handling,
    Policy,
    Rotation,
    SmartSettings,
    TableLimits,
    Team,
    User,
    WorkflowPattern,
)


class Moment(NamedTuple):
    """Take it under the locks of those who edit, or one of them could commit a lower id afterwards."""

    last_audit_row: int
    last_asset: int

    @classmethod
    def now(cls) -> Self:
        return cls(last_id(LogEntry), last_id(Asset))

    def was_edited(self, catalog: Catalog) -> bool:
        """People, other files and tools all leave their edits in the audit trail."""
        edits = LogEntry.objects.filter(id__gt=self.last_audit_row, action__in=_EDITS)
        if edits.filter(_of(*_READ)).exists():
            return True
        edited = set(edits.filter(_of(Asset)).values_list("object_id", flat=True))
        if not edited.isdisjoint(catalog.read):
            return True
        return any(map(catalog.concerns, Asset.objects.filter(id__among=edited)))  # by its new name

    def was_reported(self, catalog: Catalog) -> bool:
        """A first report adds an asset or gives one its source, and is not audited."""
        assets, read = Asset.objects.only("name", "source", "type", "environment"), catalog.read
        for asset in assets.filter(id__gt=self.last_asset).exclude(id__among=catalog.written or ()):
            if asset.pk not in read and catalog.concerns(asset):
                return True
        resting = catalog.resting_on_origin()
        for asset in assets.filter(id__among=catalog.unreported).exclude(source=""):
            if asset.pk in resting:
                if catalog.written is None:  # from then on the source is the draft's own
                    return True
            elif catalog.patterns_for(asset) != catalog.patterns_for(read[asset.pk]):
                return True
        return False


def last_id(model: type[Model]) -> int:
    return model._base_manager.aggregate(last=Max("id"))["last"] or 0


def _of(*models: type[Model]) -> Q:
    names = (
        Q(content_type__app_label=m._meta.app_label, content_type__model=m._meta.model_name) for m in models
    )
    return Q(*names, _connector=Q.OR)
