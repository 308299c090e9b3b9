"""Changing policies and what workflows use. Pages and `apply` both come through here."""

from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.dispatch import receiver
from django.utils import timezone

from alerts.common.durations import read_duration, spell_duration
from alerts.facts.catalog.identity import namesakes_seen
from alerts.facts.catalog.own_settings import audit_own, store_own
from alerts.incidents.news import NO_SUMMARIES
from alerts.routing.escalation.models import Escalation, Handling, Policy
from alerts.routing.rotations.models import Rotation
from alerts.routing.rules.renames import name_changed
from deliveries.db.locks import alerts_lock

_OFF = "off"


class HandlingSettings(NamedTuple):
    """See `Handling` for the fields."""

    policy_id: int | None = None
    after_failures: int = 1
    summarise_every: timedelta | None = None


def read_summaries(text: str) -> timedelta | None:
    """A workflow's `summarise_every`, as people type it. Raises ValueError with a sentence for them."""
    if not text:
        return None
    if text.lower() in (_OFF, "false"):  # a tool that reads YAML 1.1 writes `off` back as `false`
        return NO_SUMMARIES
    try:
        length = read_duration(text)
    except ValueError as error:
        raise ValueError(f"{error} Or say {_OFF}, to have every failure sent.") from None
    if not length:
        raise ValueError(f"Give a length above zero, or say {_OFF} to have every failure sent.")
    return length


def spell_summaries(every: timedelta | None) -> str:
    return "" if every is None else spell_duration(every) if every else _OFF


def settings_of(asset_ids: Collection[int]) -> dict[int, HandlingSettings]:
    stored = Handling.objects.filter(asset__among=asset_ids).values("pk", *HandlingSettings._fields)
    found = {row.pop("pk"): HandlingSettings(**row) for row in stored}
    return dict.fromkeys(asset_ids, HandlingSettings()) | found


def check_settings(settings: HandlingSettings) -> None:
    """Raises ValidationError, by field."""
    Handling(**settings._asdict()).clean_fields(exclude=["asset", "policy"])


def save_settings(wanted: Mapping[int, HandlingSettings]) -> None:
    with alerts_lock():
        before = settings_of(wanted)
        if changed := {pk: settings for pk, settings in wanted.items() if settings != before[pk]}:
            for settings in changed.values():
                check_settings(settings)
            store_settings(changed)
            audit_own(Handling, before, changed)


def store_settings(wanted: Mapping[int, HandlingSettings]) -> None:
    """Hold `alerts_lock`, unless the workflows are first seen and so nothing has been judged of them."""
    store_own(Handling, wanted, HandlingSettings())


def reconsider(policy: Policy) -> None:
    """After an edit, the escalations under way go on by the new timetable."""
    with alerts_lock():
        Escalation.objects.filter(policy=policy, due_at__isnull=False).update(due_at=timezone.now())


def delete_policy(policy: Policy) -> None:
    with alerts_lock():  # or a worker could start an escalation of a policy that is gone
        users = [*policy.rules.all()[:5], *policy.workflows.select_related("asset")[:5]]
        if not users:
            policy.delete()
            return
    raise ValidationError(f"“{policy}” was not deleted, because it is in use: {', '.join(map(str, users))}.")


@receiver(name_changed)
def _follow_name(sender: type[Model], renamed: Callable[[Any], Any], **_: Any) -> None:
    keys = {"on_call", "next_on_call"} if sender is Rotation else {f"{sender._meta.model_name}s"}
    for policy in Policy.objects.all():
        followed = [
            step | {key: sorted(renamed(step[key])) for key in keys & step.keys()} for step in policy.steps
        ]
        if followed != policy.steps:
            policy.steps = followed
            policy.save()


@receiver(namesakes_seen)
def _share_with_namesakes(originals: dict[int, int], **_: Any) -> None:
    settings = settings_of(originals.values())
    store_settings({pk: settings[o] for pk, o in originals.items() if settings[o] != HandlingSettings()})
