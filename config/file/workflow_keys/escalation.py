from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from alerts.routing.escalation.configure import (
    HandlingSettings,
    check_settings,
    read_summaries,
    save_settings,
    settings_of,
    spell_summaries,
    start_settings,
)
from alerts.routing.escalation.models import Policy
from config.file.entry import Entry
from config.file.referents import POLICIES
from config.file.session import Session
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
    save = staticmethod(save_settings)
    save_first = staticmethod(start_settings)

    def read(self, entry: HandlingKeys, field: str, value: Any, session: Session) -> Any:
        if field == "policy_id":
            policy = session.find(entry, ("escalation",), value, POLICIES) if value else None
            return policy.pk if policy else None
        return read_summaries(value) if field == "summarise_every" else value

    def spelt(self, settings: Mapping[int, HandlingSettings]) -> dict[int, dict[str, Any]]:
        policies = Policy.objects.in_bulk()
        return {
            pk: {
                "escalation": policies[own.policy_id].name if own.policy_id else "",
                "alert_after_failures": own.after_failures,
                "summarise_repeats": spell_summaries(own.summarise_every),
            }
            for pk, own in settings.items()
        }
