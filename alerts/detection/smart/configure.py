"""Changing smart-alert settings. Pages and `apply` both come through here."""

from collections.abc import Collection, Mapping
from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.detection.expectations.configure import pause_changed
from alerts.detection.smart.judge import reconsider
from alerts.detection.smart.models import Entity, Pattern, SmartSettings
from alerts.detection.smart.patterns import alerts_of
from alerts.detection.smart.policy import BUILT_IN, GLOBAL, Choices, stored_choices
from alerts.facts.catalog.identity import namesakes_seen
from alerts.facts.catalog.own_settings import store_own
from alerts.routing.raising import resolve
from deliveries.db.locks import alerts_lock


def tidied(choices: Choices, asset_id: int | None) -> Choices:
    """As they are stored. Raises pydantic's `ValidationError` for a value out of range."""
    values = BUILT_IN.under(choices).settings.model_dump(mode="json")
    # A pipeline's override stays even when it equals the global value, which may change later.
    implied = BUILT_IN.settings.model_dump(mode="json") if asset_id is GLOBAL else {}
    overrides = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in values.items()
        if choices.overrides.get(name) is not None and value != implied.get(name)
    }
    return Choices(overrides, list(dict.fromkeys(choices.entities)))


def compare_settings(wanted: Mapping[int | None, Choices]) -> dict[int | None, tuple[Choices, Choices]]:
    """What would change, before and after."""
    stored, changes = stored_choices([pk for pk in wanted if pk is not GLOBAL]), {}
    for pk, choices in wanted.items():
        if pk in stored or any(choices):
            before, after = tidied(stored.get(pk, Choices()), pk), tidied(choices, pk)
            if before != after:
                changes[pk] = before, after
    return changes


def save_settings(wanted: Mapping[int | None, Choices]) -> dict[int | None, tuple[Choices, Choices]]:
    """Give each pipeline, or GLOBAL, exactly these choices. Returns what changed, before and after."""
    with alerts_lock():
        changes = compare_settings(wanted)
        for pk, (_, after) in changes.items():
            row = SmartSettings.objects.filter(asset=pk).first() or SmartSettings(asset_id=pk)
            row.overrides, row.entities = after
            if any(after):
                row.save()
            else:
                row.delete()
        if changes:
            follow_settings(changes)
        return changes


def follow_settings(changed: Collection[int | None]) -> None:
    """The choices of these pipelines, or GLOBAL, have changed. Hold `alerts_lock`."""
    affected = Entity.objects.all() if GLOBAL in changed else Entity.objects.filter(asset__among=changed)
    reconsider(affected, timezone.now())


def store_settings(wanted: Mapping[int, Choices]) -> None:
    """They are `tidied`. Call `follow_settings` next, unless the pipelines are first seen."""
    store_own(SmartSettings, wanted, Choices({}, []))


def forget_entity(entity: Entity) -> None:
    """For one that is gone for good: its batches go, and its alerts are resolved."""
    with alerts_lock():
        resolve(alerts_of(entity), timezone.now())
        record(Action.DELETED, Entity, [AuditedRow(entity.pk, f"{entity} in {entity.asset}")])
        entity.delete()


@receiver(pause_changed)
def _follow_pause(asset_ids: Collection[int], **_: Any) -> None:
    now = timezone.now()
    Pattern.objects.filter(entity__asset__among=asset_ids).update(resumed_at=now)
    reconsider(Entity.objects.filter(asset__among=asset_ids), now)


@receiver(namesakes_seen)
def _share_with_namesakes(originals: dict[int, int], **_: Any) -> None:
    stored = stored_choices(originals.values())
    store_settings({pk: stored[original] for pk, original in originals.items() if original in stored})
