"""The routing configuration as it stood at any moment: a row for each save, and none for an alert."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Max
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone

from alerts.insight.explain.models import Version
from alerts.routing.rules.models import Rule
from alerts.routing.rules.spec import Parts
from alerts.routing.workflows.subscriptions import Choice, choices_of, choices_stored
from deliveries.db.sql import insert_rows

_RULE_FIELDS = ("name", "active", *Parts.model_fields)


@receiver(post_save, sender=Rule)
def _rule_saved(instance: Rule, **_: Any) -> None:
    _keep(Version.Of.RULE, {instance.pk: {name: getattr(instance, name) for name in _RULE_FIELDS}})


@receiver(post_delete, sender=Rule)
def _rule_deleted(instance: Rule, **_: Any) -> None:
    _keep(Version.Of.RULE, {instance.pk: {}})


@receiver(choices_stored)
def _choices_stored(choices: Mapping[int, Choice], **_: Any) -> None:
    _keep(Version.Of.CHOICE, {pk: {str(c): who for c, who in one.items()} for pk, one in choices.items()})


def _keep(of: Version.Of, values: Mapping[int, Any]) -> None:
    shared = {"of": of, "since": timezone.now()}
    insert_rows(Version, ["object_id", "value"], list(values.items()), shared=shared)


def rules_at(moment: datetime) -> dict[int, Rule]:
    """By id. Those deleted since are among them, so none of these is to be saved."""
    versions = Version.objects.filter(of=Version.Of.RULE, since__lte=moment)
    newest = versions.values("object_id").annotate(newest=Max("id")).values("newest")
    rows = Version.objects.filter(id__in=newest).values_list("object_id", "value")
    return {pk: Rule(pk=pk, **value) for pk, value in rows if value}


class ChoiceHistory(NamedTuple):
    versions: list[tuple[datetime, Choice]]  # oldest first
    today: Choice

    @classmethod
    def of(cls, asset_id: int) -> "ChoiceHistory":
        rows = Version.objects.filter(of=Version.Of.CHOICE, object_id=asset_id).order_by("id")
        versions: list[tuple[datetime, Choice]] = [
            (since, {int(pk): who for pk, who in value.items()})
            for since, value in rows.values_list("since", "value")
        ]
        return cls(versions, choices_of([asset_id])[asset_id])

    def at(self, moment: datetime) -> Choice:
        return next((choice for since, choice in reversed(self.versions) if since <= moment), {})
