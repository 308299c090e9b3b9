"""The webhook's blocks, and under them how the alerts stand and the buttons."""

from enum import StrEnum, auto

from channels.chat import Json
from channels.folding import folded
from channels.message import Message, Topic
from channels.providers.slack import provider as webhook
from channels.text import cut, one_line


class Button(StrEnum):
    """Messages that have been sent hold these values."""

    ACKNOWLEDGE = auto()
    RESOLVE = auto()
    TAKE = auto()


_LABELS = {Button.ACKNOWLEDGE: "Acknowledge", Button.RESOLVE: "Resolve", Button.TAKE: "Take it"}


def content(message: Message, *, button: bool) -> tuple[Json, str]:
    """The arguments that posting and updating share, and the same for the log."""
    digest, payload = webhook.fitted(message)
    if message.topic != Topic.RAISED or message.plain:
        return payload, digest.as_text()
    if standing := _standing(message):
        payload["blocks"].append({"type": "context", "elements": [_plain(standing)]})
    if button and not message.is_test and (buttons := _buttons(message)):
        elements = [
            {"type": "button", "action_id": one.value, "value": message.id, "text": _plain(_LABELS[one])}
            for one in buttons
        ]
        payload["blocks"].append({"type": "actions", "elements": elements})
    return payload, digest.as_text()


def _buttons(message: Message) -> list[Button]:
    """Those that would change something. A press leaves followers to their cause, where that is shown."""
    unresolved = [item for item in message.items if item.standing != Topic.RESOLVED]
    shown = {item.incident.id for item in unresolved if item.incident}
    heads = [item for item in unresolved if not (item.incident and item.incident.cause_id in shown)]
    if any(item.standing == "open" for item in heads):
        return list(Button)
    return [Button.RESOLVE, Button.TAKE] if heads else []


def _standing(message: Message) -> str:
    """Of its incidents, such as `Acknowledged by ana@example.com · 2 of 3 recovered`."""
    items = folded(message.items, Topic.RESOLVED)
    counts = {}
    for done, names in (
        ("acknowledged", [item.acknowledged_by for item in items if not item.resolved_by]),
        ("resolved", [item.resolved_by for item in items if item.state == Topic.RESOLVED]),
    ):
        people = cut(one_line(", ".join(sorted(set(names) - {""}))), 90)
        counts[f"{done} by {people}"] = sum(map(bool, names))
    counts["recovered"] = sum(item.recovered for item in items)
    return " · ".join(
        news[0].upper() + news[1:] if count == len(items) else f"{count:,} of {len(items):,} {news}"
        for news, count in counts.items()
        if count
    )


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}
