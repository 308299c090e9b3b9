"""A change of an asset's details is kept only while a rule asks for such changes."""

from collections.abc import Sequence
from typing import Any

from django.db.models.signals import pre_save
from django.dispatch import receiver

from alerts.accounts.audit.actor import current_actor
from alerts.facts.catalog.changes import WATCHED, Author, Change, announce, changed_fields, details_changed
from alerts.facts.catalog.models import Asset
from alerts.facts.events.changes import store_changes
from alerts.routing.rules.rule_set import current_rules
from alerts.routing.rules.trigger_inputs import of_change


@receiver(details_changed)
def _keep_if_asked(changes: Sequence[Change], **_: Any) -> None:
    rule_set = current_rules()
    if asked := [c for c in changes if rule_set.listens_for((c.asset_type,), of_change(c.fields))]:
        store_changes(asked)


@receiver(pre_save, sender=Asset)
def _edited(instance: Asset, raw: bool, update_fields: frozenset[str] | None, **_: Any) -> None:
    """On a page. Reports and the configuration file write in bulk, and announce their own changes."""
    if raw or not instance.pk or not current_rules().listens_for((instance.type,), of_change(WATCHED)):
        return
    if before := Asset.objects.filter(pk=instance.pk).values(*WATCHED).first():
        saved = {name: getattr(instance, name) for name in WATCHED if name in (update_fields or WATCHED)}
        fields = changed_fields(before, {**before, **saved})
        announce([Change(instance.pk, instance.type, Author(current_actor.get().name), fields)])
