"""Events in words, for alerts and for the Executions page."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from alerts.common.durations import spell_duration
from alerts.facts.catalog.changes import WATCHED
from alerts.facts.events.columns import summary_of
from alerts.facts.events.models import CheckStatus, EventType
from alerts.routing.rules.wording import listed
from channels.text import cut, one_line

_VERBS: dict[str, str] = {
    CheckStatus.SUCCESS: "passed",
    CheckStatus.FAILED: "failed",
    CheckStatus.ABORTED: "could not run",
    CheckStatus.QUEUED: "is queued",
    CheckStatus.RUNNING: "is running",
    CheckStatus.SKIPPED: "was skipped",
}
_NOUNS: dict[str, str] = {
    EventType.TEST_RESULT: "test",
    EventType.SUITE_RUN: "suite",
    EventType.CONTRACT_STATUS: "contract",
}
_METRICS = {
    "row_count": "Rows",
    "rows_written": "Rows written",
    "column_count": "Columns",
    "size_bytes": "Bytes",
}
_MOST_METRICS = 10


def title(type: str, status: str, details: Mapping[str, Any]) -> str:
    table = details["table"]
    if type == EventType.TABLE_METRICS:
        return f"The metrics of {table} were updated"
    noun = _NOUNS[type]
    # dbt's names are long, and a title is cut at its end.
    return f"{noun.capitalize()} {cut(details[noun], 60)} {_VERBS[status]}" + (
        f" on {table}" if table else ""
    )


def title_of_change(name: str, changes: Mapping[str, Any]) -> str:
    return f"The {listed((field for field in WATCHED if field in changes), 'and')} of {name} changed"


def _summary_of_change(event: Any) -> str:
    lines = [f"Changed by {event.updated_by}{' (a bot)' * event.is_bot}."]
    for field in ("owners", "tags"):
        for way in ("added", "removed"):
            if names := event.changes.get(field, {}).get(way):
                lines.append(f"{field.capitalize()} {way}: {listed(names, 'and')}.")
    if texts := event.changes.get("description"):
        old, new = (cut(one_line(texts[side]), 300) for side in ("old", "new"))
        lines.append(f'The description was "{old}", and ' + (f'is now "{new}".' if new else "is now empty."))
    return " ".join(lines)


def summary(event: Any) -> str:
    type, data = event.type, event.data
    if type == EventType.ASSET_CHANGE:
        return _summary_of_change(event)
    if type == EventType.SCHEMA:
        return summary_of(event.changes) if event.changes else f"Columns: {len(data['columns']):,}."
    if type == EventType.TEST_RESULT:
        facts = {
            "Last loaded": _age(event),
            "Affected rows": data.get("affected_rows"),
            "Column": data.get("column"),
        }
    elif type in (EventType.TABLE_METRICS, EventType.TABLE_BUILD):
        metrics = dict(list(data["metrics"].items())[:_MOST_METRICS])
        facts = {label: data.get(name) for name, label in _METRICS.items() if name not in metrics} | metrics
    else:
        facts = {name.capitalize(): data.get(name) for name in ("passed", "failed", "aborted", "skipped")}
    return " ".join(f"{label}: {_shown(value)}." for label, value in facts.items() if value not in (None, ""))


def _age(event: Any) -> str:
    if not (loaded := event.data.get("loaded_at")):
        return ""
    age = max(event.at - datetime.fromisoformat(loaded), timedelta())
    return f"{spell_duration(age, rounded=True)} before the check"


def _shown(value: str | float) -> str:
    if isinstance(value, str):
        return cut(value, 100)
    return f"{round(value, 2) if abs(value) >= 10 else float(f'{value:.4g}'):,}".removesuffix(".0")
