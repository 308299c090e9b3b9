"""Storing a change of an asset's details as an event."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from django.utils import timezone

from alerts.facts.backlog.queueing import await_judgement
from alerts.facts.catalog.changes import Change
from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event, EventType
from channels.masking import mask
from channels.text import cut
from deliveries.db.sql import insert_rows

_MOST_TEXT = 4_000
_FIELDS = ("key", "asset", "updated_by", "source", "is_bot", "changes")


def store_changes(changes: Sequence[Change]) -> None:
    """Those of a retired asset are dropped, because an event would revive it."""
    changed = Asset.objects.filter(id__among={change.asset_id for change in changes})
    retired = set(changed.retired().values_list("id", flat=True))
    rows = [
        (f"change:{uuid4().hex}", change.asset_id, *change.author, _fit_to_send(change.fields))
        for change in changes
        if change.asset_id not in retired
    ]
    now = timezone.now()
    shared = {
        "type": EventType.ASSET_CHANGE,
        "at": now,
        "reported_at": now,
        "status": "",
        "url": "",
        "data": {},
    }
    created = insert_rows(Event, _FIELDS, rows, shared=shared, returning=["id"])
    await_judgement("event", [pk for (pk,) in created])


def _fit_to_send(fields: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    texts = {side: cut(mask(text), _MOST_TEXT) for side, text in fields.get("description", {}).items()}
    return fields | {"description": texts} if texts else fields
