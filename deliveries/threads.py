"""For providers with threads: which sent message a new one replies to, and which it makes out of date."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from operator import attrgetter, itemgetter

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
    return _threads_of_news(news) | _threads_of_incidents([n for n in own if n.topic == Topic.RAISED], now)


def _threads_of_news(news: Sequence[NoticeRow]) -> dict[int, int]:
    if not news:
        return {}
    rows = _posted(news).filter(alert_id__among={notice.alert_id for notice in news})
    places = rows.values("alert_id", "channel", "envelope__thread_id", "envelope")
    in_order = sorted(places, key=itemgetter("envelope"))  # news follows the latest message of its alert
    threads = {(p["alert_id"], p["channel"]): p["envelope__thread_id"] or p["envelope"] for p in in_order}
    return {n.id: threads[n.alert_id, n.channel_id] for n in news if (n.alert_id, n.channel_id) in threads}


def _threads_of_incidents(raised: Sequence[NoticeRow], now: datetime) -> dict[int, int]:
    """An incident has one thread. A follower that has none joins its cause's."""
    if not raised:
        return {}
    kin = alert_source().kin({notice.alert_id for notice in raised})
    posted = _posted(raised).filter(alert_id__among=kin)
    names = ("envelope_id", "alert_id", "channel_id", "template", "envelope__thread_id")
    latest = {
        (kin[row.alert_id].incident_id, row.channel_id, row.template): row.envelope__thread_id
        or row.envelope_id
        for row in sorted(posted.values_list(*names, named=True), key=attrgetter("envelope_id"))
    }
    firsts = Envelope.objects.filter(id__among=set(latest.values()), created_at__gt=now - THREAD_LIFE)
    alive = set(firsts.values_list("id", flat=True))
    threads = {}
    for notice in raised:
        found = (
            latest.get((pk or 0, notice.channel_id, notice.template)) for pk in kin.get(notice.alert_id, ())
        )
        if thread := next((pk for pk in found if pk in alive), None):
            threads[notice.id] = thread
    return threads


def outdated_by(replies: Mapping[int, Sequence[NoticeRow]]) -> dict[int, list[int]]:
    """By envelope: the sent ones that show its incidents in another state; the first, and then the latest."""
    members = [notice for group in replies.values() for notice in group]
    kin = alert_source().kin({notice.alert_id for notice in members})
    sent = Notice.objects.filter(
        alert_id__among=kin, channel__among={n.channel_id for n in members}, state=Notice.State.SENT
    )
    holders, last_topic = defaultdict(set), {}
    names = ("envelope_id", "alert_id", "channel_id", "topic", "envelope__reference")
    for row in sorted(sent.exclude(envelope=None).values_list(*names, named=True)):
        place = kin[row.alert_id].incident_id, row.channel_id
        last_topic[place] = row.topic
        if row.topic == Topic.RAISED and row.envelope__reference:
            holders[place].add(row.envelope_id)
    outdated = {}
    for pk, group in replies.items():
        topics = {(kin[n.alert_id].incident_id, n.channel_id): n.topic for n in group if n.alert_id in kin}
        # A failure changes what they show only by ending an acknowledgement or a recovery.
        changed = [at for at, topic in topics.items() if {topic, last_topic.get(at, topic)} != {Topic.RAISED}]
        ids = sorted({holder for place in changed for holder in holders[place]})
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
