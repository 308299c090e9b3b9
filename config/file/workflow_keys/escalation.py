from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError

from alerts.facts.catalog.models import Asset
from alerts.routing.escalation.configure import HandlingSettings, check_settings, save_settings, settings_of
from alerts.routing.escalation.models import Policy
from config.file.entry import Entry
from config.file.escalation_keys import chosen_policy, length_of, spelt
from config.file.session import Session, differences
from config.file.values import Length, Line
from config.file.workflow_keys.group import KeyGroup, tell

_KEYS = {"after_failures": "alert_after_failures", "summarise_every": "summarise_repeats"}


class HandlingKeys(Entry):
    escalation: Line = ""
    """A name from the escalation_policies section."""
    alert_after_failures: int = 1
    """Alert only from this many failures in a row."""
    summarise_repeats: Length = ""
    """While it fails with the same error, send one summary this often, such as 4h."""


class EscalationAndNoise(KeyGroup[HandlingKeys]):
    keys = HandlingKeys

    def apply(self, entries: Mapping[Asset, HandlingKeys], session: Session) -> None:
        stored, policies = settings_of([a.pk for a in entries]), Policy.objects.in_bulk(field_name="name")
        wanted = {}
        for asset, entry in entries.items():
            settings = HandlingSettings() if session.prune else stored[asset.pk]
            if entry.given("escalation"):
                policy = chosen_policy(entry, entry.escalation, policies, session)
                settings = settings._replace(policy_id=policy.pk if policy else None)
            if entry.given("alert_after_failures"):
                settings = settings._replace(after_failures=entry.alert_after_failures)
            if entry.given("summarise_repeats"):
                settings = settings._replace(summarise_every=length_of(entry.summarise_repeats))
            if settings == stored[asset.pk]:
                continue
            try:
                check_settings(settings)
            except ValidationError as invalid:
                session.refuse_invalid(entry, invalid, _KEYS)
            else:
                wanted[asset] = settings
        _save(wanted, stored, session)

    def prune(self, unlisted: Collection[Asset], session: Session) -> None:
        _save(
            dict.fromkeys(unlisted, HandlingSettings()),
            settings_of([asset.pk for asset in unlisted]),
            session,
        )

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        stored, policies = settings_of([asset.pk for asset in workflows]), Policy.objects.in_bulk()
        return {pk: HandlingKeys.written(**_keys_of(settings, policies)) for pk, settings in stored.items()}


def _keys_of(settings: HandlingSettings, policies: Mapping[int, Policy]) -> dict[str, Any]:
    return {
        "escalation": policies[settings.policy_id].name if settings.policy_id else "",
        "alert_after_failures": settings.after_failures,
        "summarise_repeats": spelt(settings.summarise_every),
    }


def _save(
    wanted: Mapping[Asset, HandlingSettings], stored: Mapping[int, HandlingSettings], session: Session
) -> None:
    save_settings({asset.pk: settings for asset, settings in wanted.items()})
    policies = Policy.objects.in_bulk()
    for asset, settings in wanted.items():
        old, new = _keys_of(stored[asset.pk], policies), _keys_of(settings, policies)
        tell(session, asset, differences(old, new), audit=False)
