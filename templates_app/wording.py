"""Tocsin's own wording, used wherever no template applies."""

from collections.abc import Sequence

from channels.environments import marked
from channels.message import Item, Topic


def default_subject(topic: str, items: Sequence[Item], total: int) -> str:
    """`total` counts the alerts in all parts of the message."""
    others = sum(item.kind != "run_failed" for item in items)
    if topic != Topic.RAISED:
        news = "Resolved" if topic == Topic.RESOLVED else "Acknowledged"
        return f"{news} - {_gist(items, total)}"
    if others == len(items):
        return f"Data Alert - {_gist(items, total)}"
    subject = f"Job Failure Alert - {_count(total - others, 'Failed Job')}"
    return f"{subject} and {_count(others, 'Other Alert')}" if others else subject


def _gist(items: Sequence[Item], total: int) -> str:
    if total == len(items) == 1:
        return items[0].title
    places = {marked(item.details.get("table") or item.asset.name, item.asset.environment) for item in items}
    where = f" on {places.pop()}" if len(places) == 1 and total == len(items) else ""
    return _count(total, "Alert") + where


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
