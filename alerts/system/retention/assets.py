"""Deleting assets, whose history may be too long for one transaction."""

from collections.abc import Sequence
from typing import Any

from alerts.detection.smart.models import Batch
from alerts.detection.tables.models import Reading
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.forgotten.models import ForgottenRun
from alerts.facts.workflows.models import Run, Step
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
    """Their history goes first, in short transactions. If that is interrupted, the assets remain."""
    for model, path in _HISTORY:
        rows = model._base_manager
        ids = list(rows.filter(**{f"{path}__among": asset_ids}).order_by("pk").values_list("pk", flat=True))
        for start in range(0, len(ids), ROWS_AT_ONCE):
            with alerts_lock(), outbox_lock():
                delete_rows(rows.filter(pk__among=ids[start : start + ROWS_AT_ONCE]))
    for start in range(0, len(asset_ids), ASSETS_AT_ONCE):
        with alerts_lock():
            Asset.objects.filter(id__among=asset_ids[start : start + ASSETS_AT_ONCE]).delete()
