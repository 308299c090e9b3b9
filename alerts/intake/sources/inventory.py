"""Keeping workflows in step with the jobs that their orchestrator defines."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models.signals import pre_delete, pre_save
from django.dispatch import receiver

from alerts.detection.expectations.declared import declare, is_awaiting_verdict, withdraw
from alerts.detection.expectations.models import Declared
from alerts.detection.retirement import retire, revive
from alerts.facts.catalog.describe import Description, describe_assets
from alerts.facts.catalog.edits import edited_fields
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import Asset, AssetType
from alerts.facts.catalog.reports import AssetDetails
from alerts.intake.sources.jobs import Definition
from alerts.intake.sources.models import PollState, Source

LISTED_EVERY = timedelta(minutes=5)
# A job may be missing from a list during a deployment, and retiring it resolves its incidents.
GONE_AFTER = timedelta(minutes=10)
_TEXTS = {"description": "description", "url": "link"}  # an asset's fields, and their names in reports
_RETIRED = "retired"


def is_due(state: PollState, now: datetime) -> bool:
    """Whether to list the jobs now. That is also done before a run counts as missed: it may be paused."""
    if not state.listed_at or abs(now - state.listed_at) >= LISTED_EVERY:
        return True
    return is_awaiting_verdict(state.source.name, now)


def store_definitions(source: str, definitions: Sequence[Definition], binding: bool, now: datetime) -> None:
    by_key = {AssetKey(each.name, source, each.type): each for each in definitions}
    ids = asset_ids(by_key)
    edited = edited_fields(list(Asset.objects.filter(id__among=[ids[key] for key in by_key])), implied=())
    describe_assets(
        [
            Description(key, source, now, _without(each.details, edited.get(ids[key], ())))
            for key, each in by_key.items()
        ]
    )
    jobs = {ids[key]: each for key, each in by_key.items() if each.type == AssetType.PIPELINE}
    declare({pk: Declared.of(job.schedule, job.paused, binding) for pk, job in jobs.items()})


def follow_departures(source: str, present: Collection[str], notes: dict[str, Any], now: datetime) -> None:
    """Retire the jobs that have left a complete list, and revive those that are back.

    An empty list is ignored, since it is more likely a lost permission or a failed deployment.
    """
    if not present:
        return
    before = notes.get("jobs", {})  # for each: nothing, since when it is missing, or that it was retired
    absent = {name: state or now.timestamp() for name, state in before.items() if name not in present}
    missing_since = (now - GONE_AFTER).timestamp()
    gone = [name for name, state in absent.items() if state != _RETIRED and state <= missing_since]
    back = [name for name in present if before.get(name) == _RETIRED]
    notes["jobs"] = dict.fromkeys(present) | absent | dict.fromkeys(gone, _RETIRED)
    if gone:
        ids = _workflow_ids(source, gone)
        retire(ids, f"source {source}", now)
        # Otherwise a last run would revive the workflow and bring its schedule back.
        declare(dict.fromkeys(ids, Declared()))
    if back:
        revive(_workflow_ids(source, back), f"source {source}", now)


# Before the change, so that `alerts_lock` is taken before the poll's row, as a poll takes them.
@receiver([pre_save, pre_delete], sender=Source)
def _expect_no_more(instance: Source, signal: object, **_: Any) -> None:
    """Without polls, every run on its schedules would seem to be missed."""
    if signal is pre_delete or not instance.active:
        withdraw(instance.name)


def _workflow_ids(source: str, names: Collection[str]) -> list[int]:
    return list(
        Asset.objects.workflows()
        .of_environment()
        .filter(source=source, name__among=names)
        .values_list("id", flat=True)
    )


def _without(details: AssetDetails, edited: Collection[str]) -> AssetDetails:
    """A text that a person wrote stays. Lists need no such care, since they are merged."""
    return details.model_copy(update={name: None for field, name in _TEXTS.items() if field in edited})
