"""Deleting assets, whose history may be too long for one transaction."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet

from alerts.detection.smart.models import Batch
from alerts.detection.tables.models import Reading
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.forgotten.models import ForgottenRun
from alerts.facts.workflows.models import Run, Step, WorkflowStatus
from alerts.incidents.alerts.models import Alert, Incident
from deliveries.db.deleting import delete_rows
from deliveries.db.locks import alerts_lock, outbox_lock

ROWS_AT_ONCE = 2_000
ASSETS_AT_ONCE = 25  # each enters the audit trail by itself
# Each model with the path to its asset. Dependent rows come first, so that no step cascades far.
_HISTORY: list[tuple[Any, str]] = [
    (Alert, "asset"),
    (Incident, "asset"),
    (Step, "run__asset"),
    (Run, "asset"),
    (ForgottenRun, "asset"),
    (Event, "asset"),
    (Event, "table"),
    (Batch, "entity__asset"),
    (Reading, "monitor__asset"),
]


def delete_assets(asset_ids: Sequence[int]) -> None:
    """The past goes first, in short transactions. If that is interrupted, the assets go on working."""
    for model, path in _HISTORY:
        past = _rows(model, path, asset_ids).exclude(_present(asset_ids).get(model, Q()))
        ids = list(past.order_by("pk").values_list("pk", flat=True))
        for start in range(0, len(ids), ROWS_AT_ONCE):
            with alerts_lock(), outbox_lock():
                delete_rows(model._base_manager.filter(pk__among=ids[start : start + ROWS_AT_ONCE]))
    for start in range(0, len(asset_ids), ASSETS_AT_ONCE):
        some = asset_ids[start : start + ASSETS_AT_ONCE]
        with alerts_lock(), outbox_lock():
            for model, path in _HISTORY:
                delete_rows(_rows(model, path, some))
            Asset.objects.filter(id__among=some).delete()


def _rows(model: Any, path: str, asset_ids: Sequence[int]) -> QuerySet[Any]:
    return model._base_manager.filter(**{f"{path}__among": asset_ids})  # type: ignore[no-any-return]


def _present(asset_ids: Sequence[int]) -> dict[Any, Q]:
    """The latest run, and the alerts and incidents that are its own or unresolved, with their runs."""
    alerts = Alert.objects.filter(asset__among=asset_ids)
    runs = set(WorkflowStatus.objects.filter(asset__among=asset_ids).values_list("run", flat=True))
    latest = Q(run__among=tuple(runs))
    incidents = Incident.objects.filter(
        Q(resolved_at=None) | Q(pk__in=alerts.filter(latest).values("incident")), asset__among=asset_ids
    )
    kept = alerts.filter(Q(resolved_at=None) | latest | Q(incident__in=incidents))
    runs.update(kept.exclude(run=None).values_list("run", flat=True))
    return {
        Alert: Q(pk__among=list(kept.values_list("pk", flat=True))),
        Incident: Q(pk__among=list(incidents.values_list("pk", flat=True))),
        Step: Q(run__among=runs),
        Run: Q(pk__among=runs),
    }
