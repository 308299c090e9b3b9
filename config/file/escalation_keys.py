"""What policies, workflows and rules share in the file."""

from datetime import timedelta

from alerts.common.durations import read_duration, spell_duration
from alerts.routing.escalation.models import Policy
from config.file.entry import Entry
from config.file.session import Session

SECTION, NOUN = "escalation_policies", "escalation policy"


def length_of(text: str) -> timedelta | None:
    return read_duration(text) if text else None


def spelt(length: timedelta | None) -> str:
    return spell_duration(length) if length else ""


def chosen_policy(entry: Entry, name: str, policies: dict[str, Policy], session: Session) -> Policy | None:
    if not name:
        return None
    return session.find(entry, ("escalation",), name, policies, section=SECTION, noun=NOUN)
