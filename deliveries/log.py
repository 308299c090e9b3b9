"""Writing the execution log."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from channels.models import Channel
from channels.text import clean
from deliveries.codes import ReasonCode
from deliveries.db.sql import append_rows, insert_rows
from deliveries.models import LogEntry, LogLink
from deliveries.notices import NoticeRow


class AboutAlert(Protocol):
    @property
    def alert_id(self) -> int: ...
    @property
    def asset_id(self) -> int: ...


class About(NamedTuple):
    """For a line on an alert that has no notice."""

    alert_id: int
    asset_id: int


@dataclass(slots=True)
class Line:
    status: LogEntry.Status
    code: ReasonCode
    reason: str
    about: Sequence[AboutAlert]
    channel: Channel | None = None
    recipient: str = ""
    message_id: str = ""
    attempt: int | None = None
    possibly_repeated: bool = False
    subject: str = ""
    content: str = ""
    rule_id: int | None = None

    def columns(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "code": self.code,
            "reason": clean(self.reason),
            "rule_id": self.rule_id,
            "channel": self.channel.pk if self.channel else None,
            "channel_name": self.channel.name if self.channel else "",
            "recipient": self.recipient,
            "alert_count": len(self.about),
            "message_id": self.message_id,
            "attempt": self.attempt,
            "possibly_repeated": self.possibly_repeated,
            "subject": self.subject,
            "content": clean(self.content),
        }


def write(lines: Sequence[Line], now: datetime) -> None:
    if not lines:
        return
    rows = [list(line.columns().values()) for line in lines]
    ids = append_rows(LogEntry, list(lines[0].columns()), rows, at=now)
    links = [(pk, a.alert_id, a.asset_id) for pk, line in zip(ids, lines, strict=True) for a in line.about]
    insert_rows(LogLink, ["entry", "alert_id", "asset_id"], links, on_conflict="")


def per_destination(
    status: LogEntry.Status,
    decisions: Iterable[tuple[NoticeRow, ReasonCode, str]],
    channels: Mapping[int, Channel],
) -> list[Line]:
    """A line for each destination and reason, from each notice with its code and reason."""
    grouped = defaultdict(list)
    for notice, code, reason in decisions:
        grouped[notice.channel_id, notice.address, code, reason].append(notice)
    return [
        Line(status, code, reason, notices, channels.get(channel_id), address, rule_id=only_rule(notices))
        for (channel_id, address, code, reason), notices in grouped.items()
    ]


def only_rule(notices: Iterable[NoticeRow]) -> int | None:
    rule_ids = {notice.rule_id for notice in notices}
    return rule_ids.pop() if len(rule_ids) == 1 else None


def alerts_of(entries: list[LogEntry]) -> dict[int, list[int]]:
    alerts = defaultdict(list)
    links = LogLink.objects.filter(entry__among=[entry.pk for entry in entries])
    for entry_id, alert_id in sorted(links.values_list("entry", "alert_id")):
        alerts[entry_id].append(alert_id)
    return alerts
