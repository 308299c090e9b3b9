"""Tables with at most one row for each asset, whose fields are those of a named tuple with defaults."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from auditlog.diff import model_instance_diff
from django.db.models import Model

from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.facts.catalog.models import Asset
from deliveries.db.deleting import delete_rows
from deliveries.db.sql import upsert_rows


def store_own(model: type[Model], wanted: Mapping[int, Any], default: Any) -> None:
    """An asset with the default has no row."""
    rows = [(pk, *settings) for pk, settings in wanted.items() if settings != default]
    upsert_rows(model, ["asset", *default._fields], rows)
    if bare := [pk for pk, settings in wanted.items() if settings == default]:
        delete_rows(model._base_manager.filter(asset__among=bare))


def audit_own(model: type[Model], before: Mapping[int, Any], after: Mapping[int, Any]) -> None:
    """As saving or deleting each row would."""
    subjects = defaultdict(list)
    for asset in Asset.objects.filter(id__among=after).only("name", "source", "environment"):
        old, new = (
            None if settings == type(settings)() else model(asset=asset, **settings._asdict())
            for settings in (before[asset.pk], after[asset.pk])
        )
        action = Action.CHANGED if old and new else Action.CREATED if new else Action.DELETED
        subjects[action].append(AuditedRow(asset.pk, str(new or old), model_instance_diff(old, new) or {}))
    for action, rows in subjects.items():
        record(action, model, rows)
