"""Which of a person's methods an alert takes, and when."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from alerts.common.durations import spell_duration
from alerts.routing.contacts.models import ContactMethod
from channels.models import Channel


class Way(NamedTuple):
    channel: Channel
    delay: timedelta
    why: str


def ways_to(
    methods: Sequence[ContactMethod],
    severity: str | None,
    mail: Channel,
    channels: Mapping[int, Channel],
    fault_of: Callable[[Channel], str],
) -> list[Way]:
    """In order, and never none. The first that works goes at once, and the others keep their distance to it.

    A failing method is still tried, as only a delivery shows that it works again.
    """
    ways, setbacks, start = [], [], None
    for method in methods:
        if severity and severity not in method.severities:
            continue
        channel = channels.get(method.channel_id) if method.channel_id else mail
        label = method.get_type_display()
        if channel is None or not channel.active:
            setbacks.append(f"{label} cannot be used: {method.obstacle or 'its settings cannot be read'}")
        elif start is not None:
            delay = method.after - start
            when = f", after {spell_duration(delay)} without an answer" if delay else ""
            ways.append(Way(channel, delay, f"Their own choice{when}"))
        else:
            ways.append(Way(channel, timedelta(), ". ".join(setbacks) or "Their own choice"))
            if fault := fault_of(channel):
                setbacks.append(f"{label} {fault}")
            else:
                start = method.after
    if start is None and not any(way.channel is mail for way in ways):
        why = ". ".join(setbacks) or f"None of their methods is for the severity {severity}"
        ways.append(Way(mail, timedelta(), f"{why}, so it goes by email"))
    return ways
