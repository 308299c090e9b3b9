from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from alerts.facts.catalog.models import Asset
from alerts.routing.escalation.configure import (
    HandlingSettings,
    check_settings,
    read_summaries,
    settings_of,
    spell_summaries,
    store_settings,
)
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.referents import POLICIES, StoredNames
from config.file.values import Line
from config.file.workflow_keys.settings import SettingsGroup

Summaries = Annotated[Line, AfterValidator(lambda text: spell_summaries(read_summaries(text)))]


class HandlingKeys(Entry):
    escalation: Line = ""
    """A name from the escalation_policies section."""
    alert_after_failures: int = 1
    """Alert only from this many failures in a row."""
    summarise_repeats: Summaries = ""
    """How often repeats are summarised, such as 2h; off to send every failure; empty for the default."""


class EscalationAndNoise(SettingsGroup[HandlingKeys]):
    keys = HandlingKeys
    default = HandlingSettings()
    names = {
        "policy_id": "escalation",
        "after_failures": "alert_after_failures",
        "summarise_every": "summarise_repeats",
    }
    stored = staticmethod(settings_of)
    check = staticmethod(check_settings)

    def read(self, entry: HandlingKeys, field: str, value: Any, draft: Draft) -> Any:
        if field == "policy_id":
            policy = draft.find(entry, ("escalation",), value, POLICIES) if value else None
            return policy.pk if policy else None
        return read_summaries(value) if field == "summarise_every" else value

    def spelt(self, settings: HandlingSettings, names: StoredNames) -> dict[str, Any]:
        policies = (name for name, policy in names[POLICIES].items() if policy.pk == settings.policy_id)
        return {
            "escalation": next(policies) if settings.policy_id else "",
            "alert_after_failures": settings.after_failures,
            "summarise_repeats": spell_summaries(settings.summarise_every),
        }

    def store(self, changed: Mapping[Asset, HandlingSettings], draft: Draft) -> None:
        def write(wanted: Mapping[int, HandlingSettings]) -> None:
            with_ids = {
                s: s._replace(policy_id=s.policy_id and draft.id_of(s.policy_id)) for s in {*wanted.values()}
            }
            store_settings({pk: with_ids[settings] for pk, settings in wanted.items()})

        draft.later_by_asset(write, {asset.pk: settings for asset, settings in changed.items()})
