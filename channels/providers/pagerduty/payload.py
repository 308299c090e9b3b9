"""An event, short of its routing key (https://developer.pagerduty.com/docs/send-alert-event)."""

from collections.abc import Mapping
from typing import Any

from channels import wording
from channels.briefing import Fact, facts_of
from channels.message import Briefing, Message, Severity, Topic
from channels.posting import encode
from channels.text import clean, cut, cut_error, one_line, web_link
from channels.wording import Tone, WordedAlert

_FIELD_LIMIT = 250  # four bytes each still keep a summary within its 1,024
_TEXT_LIMIT = 8000
_DETAILS_BYTES = 16_000
_ACTIONS: dict[str, str] = {Topic.ACKNOWLEDGED: "acknowledge", Topic.RESOLVED: "resolve"}


def event(message: Message) -> dict[str, Any]:
    entry = next(wording.entries(wording.lines_of(message), message.topic), None)
    dedup_key = message.page_key
    if action := _ACTIONS.get(message.topic):
        return {"event_action": action, "dedup_key": dedup_key}
    trigger = {
        "event_action": "trigger",
        "dedup_key": dedup_key,
        "client": message.installation_name,
        "client_url": web_link(entry.url if entry and entry.item.incident else message.url),
    }
    if message.is_test or not entry:
        test = {"summary": wording.subject(message), "source": message.installation_name}
        return trigger | {"payload": test | {"severity": Severity.INFO}}
    return trigger | {"payload": _payload(message, entry), "links": _links(message, entry)}


def _payload(message: Message, entry: WordedAlert) -> dict[str, Any]:
    item = entry.item
    return {
        "summary": wording.page_title(message, _FIELD_LIMIT),
        "source": _field(item.asset.source) or message.installation_name,
        "severity": Severity.INFO if entry.tone is Tone.GOOD else item.severity,
        "timestamp": item.occurred_at,
        "component": _field(item.asset.name),
        "class": item.kind,
        "custom_details": {name: value for name, value in _details(message, entry).items() if value},
    }


def _details(message: Message, entry: WordedAlert) -> dict[str, Any]:
    item, run = entry.item, entry.item.run
    details: dict[str, Any] = {
        "message": cut(clean(message.body), _TEXT_LIMIT),
        "error" if run else "finding": cut_error(clean(item.summary), _TEXT_LIMIT),
        **{
            fact.label.lower().replace(" ", "_"): f"{fact.text} {fact.url}".strip()
            for fact in _facts(message, entry)
        },
        "notes": entry.remarks,
        "measured": _measured(item.details, message.timezone),
    }
    if run:
        details |= {
            "run_id": _field(run.run_id),
            "attempt": run.attempt,
            "partition": _field(run.partition or ""),
            "status": run.status,
            "metadata_id": _field(run.metadata_id),
            "started_at": run.started_at,
            "ended_at": run.ended_at,
        }
    return details


def _measured(details: Mapping[str, Any], timezone: str) -> dict[str, Any]:
    if len(encode(dict(details))) > _DETAILS_BYTES:
        return {}
    return {name: _readable(value, timezone) for name, value in details.items()}


def _readable(value: Any, timezone: str) -> Any:
    """People read these on the page. PagerDuty's rules may compare the numbers, so they stay numbers."""
    if isinstance(value, float):
        return round(value) if abs(value) >= 100 else float(f"{value:.3g}")
    if isinstance(value, str) and (moment := wording.moment_in(value)):
        return wording.local_time(moment, timezone)
    return value


def _links(message: Message, entry: WordedAlert) -> list[dict[str, str]]:
    run_url = web_link(entry.item.run.url) if entry.item.run else ""
    links = {f"Open in {message.installation_name}": entry.url, "Open the run": run_url}
    links |= {fact.label: fact.url for fact in _facts(message, entry) if fact.url != run_url}
    return [{"href": url, "text": text} for text, url in links.items() if url]


def _facts(message: Message, entry: WordedAlert) -> list[Fact]:
    return facts_of(message.briefings.get(entry.item.id, Briefing()), listed=())


def _field(text: str) -> str:
    return cut(one_line(text), _FIELD_LIMIT)
