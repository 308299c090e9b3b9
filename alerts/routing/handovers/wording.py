"""The one message that tells a person of their shifts."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from alerts.incidents.alerts.models import Incident
from alerts.routing.rules.wording import listed
from channels.text import cut, one_line

MOST_LISTED = 8  # incidents in one message
_LINE = 200


class Takeover(NamedTuple):
    rotation: str
    until: datetime | None  # none if that is not in sight
    instead_of: Sequence[str]


class OpenWork(NamedTuple):
    total: int
    worst: Sequence[tuple[Incident, Sequence[tuple[str, str]]]]  # each with its last notes' authors and texts


def period(start: datetime, end: datetime, zone: str) -> str:
    return f"from {_time(start, zone)} until {_time(end, zone)}"


def subject_of(takeovers: Sequence[Takeover]) -> str:
    names = listed((one.rotation for one in takeovers), "and")
    return f"You are on call for {names}" if takeovers else "Your on-call shifts have changed"


def hand_over_text(takeovers: Sequence[Takeover], work: OpenWork, zone: str) -> str:
    lines = [
        f"You are on call for {one.rotation}"
        + f" instead of {listed(one.instead_of, 'and')}" * bool(one.instead_of)
        + (f" until {_time(one.until, zone)}." if one.until else ".")
        for one in takeovers
    ]
    count = "1 incident is" if work.total == 1 else f"{work.total:,} incidents are"
    lines += ["", f"{count} open:" if work.total else "Nothing is open."]
    for incident, notes in work.worst:
        lines.append(f"- #{incident.pk} {_short(incident.title)} ({incident.severity}, {_holder(incident)})")
        lines += [f"  {by}: {_short(note)}" for by, note in notes]
    if rest := work.total - len(work.worst):
        lines.append(f"And {rest:,} more.")
    return "\n".join(lines)


def _holder(incident: Incident) -> str:
    holders = {"assigned to": incident.assignee_label, "acknowledged by": ""}
    if incident.state == "acknowledged":
        holders["acknowledged by"] = incident.acknowledged_by
    return ", ".join(f"{how} {who}" for how, who in holders.items() if who) or "nobody has it"


def _short(text: str) -> str:
    return cut(one_line(text), _LINE)


def _time(moment: datetime, zone: str) -> str:
    local = moment.astimezone(ZoneInfo(zone))
    return f"{local:%a} {local.day} {local:%b %H:%M %Z}"
