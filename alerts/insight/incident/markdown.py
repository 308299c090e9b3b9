"""An incident's timeline as Markdown, for a postmortem. What people and tools wrote stays text."""

import re
from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone

from alerts.common.absolute_urls import absolute
from alerts.incidents.alerts.models import Incident
from alerts.insight.incident.timeline import Entry, Timeline
from channels.masking import mask


def as_markdown(incident: Incident, timeline: Timeline) -> str:
    """Times are in the current time zone."""
    facts = {
        "Asset": _span(str(incident.asset)),
        "State": incident.get_state_display(),
        "Severity": incident.get_severity_display(),
        "Alerts": f"{incident.alert_count:,}",
        "Opened": _time(incident.opened_at),
        "Resolved": incident.resolved_at and _time(incident.resolved_at),
        "Assignee": incident.assignee and _span(incident.assignee.email),
        "Page": f"<{absolute(incident.get_absolute_url())}>",
    }
    parts = [
        f"# Incident {incident.pk}: {_span(incident.title)}",
        "\n".join(f"- {name}: {value}" for name, value in facts.items() if value),
        "## Timeline",
        *(["The oldest alerts and messages are left out."] if timeline.shortened else []),
        *(part for entry in timeline.entries for part in _parts(entry)),
    ]
    return "\n\n".join(parts) + "\n"


def _parts(entry: Entry) -> Iterator[str]:
    line = f"- {_time(entry.at)}: **{entry.heading}**"
    if entry.by:
        line += f" by {_span(entry.by)}"
    if entry.until:
        line += f" until {_time(entry.until)}"
    words = [entry.destination, entry.title, "" if entry.alert_id else entry.text]
    yield " · ".join([line, *(_span(text) for text in words if text.strip())])
    for text in (mask(entry.text) if entry.alert_id else "", entry.note):
        if text.strip():
            yield _block(text)


def _span(text: str) -> str:
    """As code, because escaping would not keep a forge from linking addresses and mentioning `@names`."""
    ticks, words = _ticks(text, 1), " ".join(text.split())
    return f"{ticks} {words} {ticks}" if "`" in words else f"{ticks}{words}{ticks}"


def _block(text: str) -> str:
    fence = _ticks(text, 3)
    return "\n".join(f"  {line}" for line in (f"{fence}text", *text.splitlines(), fence))


def _ticks(text: str, fewest: int) -> str:
    """More than the text has in a row, so that it cannot end its own quotation."""
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _time(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"
