"""What has happened to an incident: its alerts, people's work, and the messages sent and withheld."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery

from alerts.incidents.alerts.models import Alert, Incident
from alerts.insight.timeline import destination_name
from channels.wording import label
from deliveries.models import Envelope, LogEntry, LogLink

MOST_READ = 5_000  # alerts, and log rows: a job that fails each minute has no end of either
RAISED, REPEATED = "raised", "repeated"


@dataclass(slots=True)
class Entry:
    at: datetime
    type: str  # RAISED, REPEATED, an activity's action or a log row's status
    by: str = ""  # the person who acted
    destination: str = ""
    title: str = ""  # of the alert or the message
    text: str = ""  # the error, or Tocsin's own detail or reason
    note: str = ""  # what the person wrote
    alert_id: int | None = None  # the first of those that it stands for
    count: int = 1
    until: datetime | None = None  # the last of several

    @property
    def heading(self) -> str:
        return label(self.type) + (f" {self.count:,} times" if self.count > 1 else "")


class Timeline(NamedTuple):
    entries: list[Entry]  # oldest first
    shortened: bool  # older alerts or log rows were left out


class _Line(NamedTuple):
    entry: Entry
    likeness: Hashable | None = None  # lines that share one are folded; a line without one ends every fold


def timeline_of(incident: Incident, *, with_log: bool) -> Timeline:
    """`with_log` is for those who may view the notification logs."""
    alerts, messages = _alerts(incident), _messages(incident) if with_log else []
    activities = [
        _Line(Entry(row.at, row.action, row.by, text=row.detail, note=row.note))
        for row in incident.activities.order_by("id")
    ]
    lines = sorted([*alerts, *activities, *messages], key=lambda line: line.entry.at)
    return Timeline(_folded(lines), MOST_READ in (len(alerts), len(messages)))


def _newest_ids(incident: Incident) -> QuerySet[Alert, int]:
    return incident.alerts.order_by("-id").values_list("id", flat=True)[:MOST_READ]


def _alerts(incident: Incident) -> list[_Line]:
    alerts = Alert.objects.filter(id__in=_newest_ids(incident)).order_by("occurred_at", "id")
    lines, signature = [], None
    for row in alerts.values_list("occurred_at", "id", "signature", "title", "summary", named=True):
        if row.signature == signature:
            lines.append(_Line(Entry(row.occurred_at, REPEATED, title=row.title, alert_id=row.id), REPEATED))
        else:
            lines.append(
                _Line(Entry(row.occurred_at, RAISED, title=row.title, text=row.summary, alert_id=row.id))
            )
        signature = row.signature
    return lines


def _messages(incident: Incident) -> list[_Line]:
    links = LogLink.objects.filter(alert_id__in=_newest_ids(incident))
    topic = Envelope.objects.filter(uid=OuterRef("message_id")).values("topic")
    log = LogEntry.objects.filter(id__in=links.values("entry")).annotate(topic=Subquery(topic))
    fields = ("at", "status", "code", "channel_name", "recipient", "subject", "reason", "topic")
    lines = []
    for row in reversed(log.order_by("-id").values_list(*fields, named=True)[:MOST_READ]):
        destination = destination_name(row.channel_name, row.recipient)
        entry = Entry(row.at, row.status, destination=destination, title=row.subject, text=row.reason)
        lines.append(_Line(entry, (row.status, row.code, destination, row.topic)))
    return lines


def _folded(lines: Iterable[_Line]) -> list[Entry]:
    entries, folds = [], dict[Hashable, Entry]()
    for entry, likeness in lines:
        if likeness is None:
            folds.clear()
        elif (first := folds.setdefault(likeness, entry)) is not entry:
            first.count, first.until = first.count + 1, entry.at
            continue
        entries.append(entry)
    return entries
