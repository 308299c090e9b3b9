"""For providers with threads: which sent message a new one replies to, and which it makes out of date."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any

from django.db.models import Q, QuerySet

from channels.message import Topic
from channels.models import Channel
from deliveries.models import Envelope, Notice
from deliveries.notices import NoticeRow
from deliveries.source import alert_source

# Nobody watches an old thread, and some problems, such as schema drift, never recover.
THREAD_LIFE = timedelta(days=7)
MOST_REVISIONS = 5


def threads_for(
    released: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime
) -> dict[int, int]:
    """By notice: the envelope that began the thread in which it belongs."""
    threading = {pk for pk, channel in channels.items() if channel.provider.has_threads}
    if not threading:
        return {}
    own = [notice for notice in released if notice.channel_id in threading]
    news = [notice for notice in own if notice.topic != Topic.RAISED]
    return _threads_of_news(news) | _threads_of_repeats([n for n in own if n.topic == Topic.RAISED], now)


def _threads_of_news(news: Sequence[NoticeRow]) -> dict[int, int]:
    if not news:
        return {}
    rows = _posted(news).filter(alert_id__among={notice.alert_id for notice in news})
    places = rows.values("alert_id", "channel", "envelope__thread_id", "envelope")
    in_order = sorted(places, key=itemgetter("envelope"))  # news follows the latest message of its alert
    threads = {(p["alert_id"], p["channel"]): p["envelope__thread_id"] or p["envelope"] for p in in_order}
    return {n.id: threads[n.alert_id, n.channel_id] for n in news if (n.alert_id, n.channel_id) in threads}


def _threads_of_repeats(raised: Sequence[NoticeRow], now: datetime) -> dict[int, int]:
    if not raised:
        return {}
    firsts = _posted(raised).filter(
        asset_id__among={notice.asset_id for notice in raised},
        envelope__channel__among={notice.channel_id for notice in raised},
        envelope__thread_id=None,
        envelope__created_at__gt=now - THREAD_LIFE,
    )
    rows: list[Any] = sorted(
        firsts.values_list("envelope_id", "alert_id", "channel_id", "template", "critical", named=True)
    )
    if not rows:
        return {}
    items = alert_source().describe({one.alert_id for one in (*rows, *raised)})
    open_cases = {
        (row.channel_id, row.template, items[row.alert_id].case_id): row
        for row in rows
        if row.alert_id in items and items[row.alert_id].state != Topic.RESOLVED
    }
    threads = {}
    for notice in raised:
        item = items.get(notice.alert_id)
        found = item and open_cases.get((notice.channel_id, notice.template, item.case_id))
        if found and (found.critical or not notice.critical):  # one that has turned critical is news
            threads[notice.id] = found.envelope_id
    return threads


def outdated_by(news: Mapping[int, Sequence[NoticeRow]]) -> dict[int, list[int]]:
    """By envelope of news: the sent envelopes that hold its alerts; the first, and then the latest."""
    members = [notice for group in news.values() for notice in group]
    rows = _posted(members).filter(alert_id__among={notice.alert_id for notice in members})
    holders = defaultdict(set)
    for alert_id, channel_id, envelope_id in rows.values_list("alert_id", "channel", "envelope"):
        holders[alert_id, channel_id].add(envelope_id)
    outdated = {}
    for pk, group in news.items():
        ids = sorted({holder for n in group for holder in holders[n.alert_id, n.channel_id]})
        outdated[pk] = ids[:1] + ids[1:][1 - MOST_REVISIONS :]
    return outdated


def alerts_under(envelope: Envelope) -> list[int]:
    """Those that a message told of, with their repeats in its thread."""
    family = Envelope.objects.filter(
        Q(pk=envelope.pk) | Q(thread_id=envelope.pk), channel=envelope.channel_id
    )
    # Not only those marked as sent: a message can be read before its sending is recorded.
    told = Notice.objects.filter(
        Q(envelope=envelope) | Q(state=Notice.State.SENT), envelope__in=family, topic=Topic.RAISED
    )
    return list(told.values_list("alert_id", flat=True))


def _posted(on_channels_of: Collection[NoticeRow]) -> QuerySet[Notice]:
    return Notice.objects.filter(
        channel__among={notice.channel_id for notice in on_channels_of},
        topic=Topic.RAISED,
        state=Notice.State.SENT,
        envelope__reference__gt="",
    )
