"""Whom a message calls by name, on the channels that ask for it."""

from collections.abc import Collection, Sequence

from channels.message import Item, Message
from channels.models import Mentioned
from deliveries.attempt import Attempt
from deliveries.models import Notice
from deliveries.source import Call, alert_source


def mention(messages: Sequence[tuple[Attempt, Message, Sequence[Item]]]) -> None:
    """Each comes with all its alerts, since a failed run may have taken the place of its tables."""
    asking = [
        (attempt, channel, message, every)
        for attempt, message, every in messages
        if (channel := attempt.channel) and channel.mention and message.is_news
    ]
    if not asking:
        return
    source = alert_source()
    news = source.news_among([notice for attempt, *_ in asking for notice in attempt.notices])
    calls = []
    for attempt, channel, _, every in asking:
        urgent, assigned = _worth_a_call(attempt, every, news)
        whom = channel.mention or ()
        owned = urgent if Mentioned.OWNERS in whom else []
        assignees = [item.incident.assignee for item in (*assigned, *urgent) if item.incident]
        names = assignees if Mentioned.ASSIGNEE in whom else []
        calls.append(Call(channel.provider.mention_id, names, [item.asset.id for item in owned]))
    for (_, _, message, _), found in zip(asking, source.mentions(calls), strict=True):
        message.mentions = found


def _worth_a_call(
    attempt: Attempt, items: Sequence[Item], news: Collection[int]
) -> tuple[list[Item], list[Item]]:
    """The news that nobody has taken on, and what has just been assigned. A list may hold repeats too."""
    assigned = {n.alert_id for n in attempt.notices if n.occasion == Notice.Occasion.ASSIGNED}
    urgent = {n.alert_id for n in attempt.notices if n.id in news or n.step} - assigned
    return (
        [item for item in items if item.id in urgent and item.standing == "open"],
        [item for item in items if item.id in assigned],
    )
