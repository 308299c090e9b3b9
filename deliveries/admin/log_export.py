"""The execution log as CSV, a part at a time."""

from collections.abc import Iterator
from datetime import tzinfo

from channels.spreadsheet import BYTE_ORDER_MARK, csv_lines, safe_cell
from deliveries.admin.history import HistoryList
from deliveries.log import alerts_of
from deliveries.models import LogEntry

ROWS_AT_ONCE = 2_000
HEADINGS = [
    *("Time", "Status", "Channel", "Recipient", "Subject", "Reason"),
    *("Alerts", "Alert IDs", "Message ID", "Attempt", "Possibly sent twice", "Reason code", "Rule ID"),
]


def as_csv(rows: HistoryList, zone: tzinfo) -> Iterator[str]:
    yield BYTE_ORDER_MARK + csv_lines([HEADINGS])
    last = None
    while entries := list(rows.after(last, rows.queryset)[:ROWS_AT_ONCE]):
        alerts = alerts_of(entries)
        yield csv_lines([_cells(entry, alerts[entry.pk], zone) for entry in entries])
        last = entries[-1]


def _cells(entry: LogEntry, alert_ids: list[int], zone: tzinfo) -> list[object]:
    return [
        entry.at.astimezone(zone).isoformat(" ", "seconds"),
        entry.status.capitalize(),
        *map(safe_cell, (entry.channel_name, entry.recipient, entry.subject, entry.reason)),
        entry.alert_count,
        " ".join(map(str, alert_ids)),
        entry.message_id,
        entry.attempt,
        "yes" if entry.possibly_repeated else "no",
        entry.code,
        entry.rule_id,
    ]
