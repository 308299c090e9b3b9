"""Tocsin's own wording, used wherever no template applies."""

from collections.abc import Sequence

from channels.message import Item, Topic


def default_subject(topic: str, items: Sequence[Item], total: int) -> str:
    """`total` counts the alerts in all parts of the message."""
    others = sum(item.kind != "run_failed" for item in items)
    if topic != Topic.RAISED:
        news = "Resolved" if topic == Topic.RESOLVED else "Acknowledged"
        return f"{news} - {items[0].title if total == len(items) == 1 else _count(total, 'Alert')}"
    if others == len(items):
        return f"Data Alert - {items[0].title if total == len(items) == 1 else _count(total, 'Alert')}"
    subject = f"Job Failure Alert - {_count(total - others, 'Failed Job')}"
    return f"{subject} and {_count(others, 'Other Alert')}" if others else subject


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
