"""Due notices become messages, one for each destination."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Max, QuerySet

from channels.message import Topic
from channels.models import Channel
from deliveries import envelopes, notices
from deliveries.db.compiled import compiled
from deliveries.db.locks import outbox_lock
from deliveries.db.sql import update_rows
from deliveries.envelopes import Form
from deliveries.gathering import Destinations, by_destination, loads_of
from deliveries.models import ChannelHealth, Envelope, Notice
from deliveries.notices import NoticeRow
from deliveries.screen import screen
from deliveries.source import alert_source
from deliveries.threads import threads_for

# On an immediate channel the first alert goes at once, and those right behind it share the next message.
BURST = timedelta(milliseconds=700)
PHONE_BURST = timedelta(minutes=1)


def burst_of(channel: Channel) -> timedelta:
    return PHONE_BURST if channel.is_phone else BURST


def release(now: datetime) -> bool:
    """For a portion of the destinations, the least loaded first. Returns whether others are left."""
    if not (loads := _loads(now)):
        return False
    some, *rest = by_destination(loads)
    last_alert = max(last for *_, last in loads)  # the cause of a later one may not be known yet

    def alert_ids() -> set[int]:
        return {notice.alert_id for notice in notices.in_order(_due(now, last_alert, *some))}

    with alert_source().causes_as_of_now(alert_ids), outbox_lock():
        if due := notices.in_order(_due(now, last_alert, *some)):
            channels = notices.channels_of(due)
            later = {address for portion in rest for address in portion.addresses}
            ready = _gather_bursts(screen(due, channels, now, later), channels, now)
            going, behind = alert_source().sift(ready, channels, now)
            sealed = _seal(going, channels, now)
            with_news = {envelope_id for pk, envelope_id in sealed.items() if pk not in behind}
            if others := set(sealed.values()) - with_news:
                Envelope.objects.filter(id__among=others).update(behind=True)
            rows = [(pk, envelope_id, Notice.State.BATCHED, None) for pk, envelope_id in sealed.items()]
            update_rows(Notice, ["id", "envelope", "state", "due_at"], rows)
            _keep_behind_recoveries([notice for notice in going if notice.id not in behind])
    return bool(rest)


@compiled
def _loads(now: datetime) -> QuerySet[Any, Any]:
    loads: QuerySet[Any, Any] = loads_of(Notice.objects.filter(due_at__lte=now)).annotate(Max("alert_id"))
    return loads


@compiled
def _due(
    now: datetime, last_alert: int, channel_ids: Collection[int], addresses: Collection[str]
) -> QuerySet[Any, Any]:
    wanted = Destinations(channel_ids, addresses).as_condition()
    return notices.columns(Notice.objects.filter(wanted, due_at__lte=now, alert_id__lte=last_alert))


def _keep_behind_recoveries(news: Sequence[NoticeRow]) -> None:
    """Were news to overtake its own asset's recovery, the last word would be that all is well."""
    if waiting := _waiting_recoveries({n.channel_id for n in news}):
        assets = {n.asset_id for n in news}
        Envelope.objects.filter(id__among=waiting, notices__asset_id__among=assets).update(behind=False)


@compiled
def _waiting_recoveries(channel_ids: Collection[int]) -> QuerySet[Any, Any]:
    waiting = Envelope.objects.filter(state=Envelope.State.PENDING, due_at__isnull=False, behind=True)
    return waiting.filter(topic=Topic.RESOLVED, channel__among=channel_ids).values_list("id", flat=True)


def _gather_bursts(cleared: list[NoticeRow], channels: dict[int, Channel], now: datetime) -> list[NoticeRow]:
    if phones := {pk for pk, channel in channels.items() if channel.is_phone}:  # no batch goes apart there
        cleared = [n._replace(batch="") if n.channel_id in phones else n for n in cleared]
    channel_ids = {notice.channel_id for notice in cleared if not notice.batch}
    if not channel_ids:
        return cleared
    busy_until, ready = {}, []
    for health in ChannelHealth.of(channel_ids).values():
        until = max(health.gather_until or now, health.next_send_at or now)
        if until > now:
            busy_until[health.pk] = until
        else:
            health.gather_until = now + burst_of(channels[health.pk])
            ready.append(health)
    ChannelHealth.save_all(ready)
    waiting = {n.id: busy_until[n.channel_id] for n in cleared if not n.batch and n.channel_id in busy_until}
    update_rows(Notice, ["id", "due_at"], list(waiting.items()))
    return [notice for notice in cleared if notice.id not in waiting]


def _seal(released: Sequence[NoticeRow], channels: dict[int, Channel], now: datetime) -> dict[int, int]:
    """Returns the envelope of each notice."""
    threads = threads_for(released, channels, now)
    doubted = _envelopes_in_doubt(released)
    # A message that may have arrived keeps its id, unless that has since gone out with other alerts.
    resumable = (Envelope.State.PENDING, Envelope.State.CANCELLED)
    resumed, messages = {}, defaultdict(list)
    for n in released:
        earlier = doubted.get(n.envelope_id or 0)
        if earlier and earlier.state in resumable:
            resumed[n.id] = earlier.pk
        else:
            unanswered = earlier.unanswered if earlier else 0
            form = Form(
                n.channel_id, n.address, n.topic, n.template, threads.get(n.id), unanswered=unanswered
            )
            messages[form, n.batch, earlier].append(n)
    if resumed:
        again = Envelope.objects.filter(id__among=set(resumed.values()))
        again.update(state=Envelope.State.PENDING, due_at=now)
    drafts = ((form, members) for (form, _batch, _earlier), members in messages.items())
    return resumed | envelopes.create(drafts, channels, now)


def _envelopes_in_doubt(released: Sequence[NoticeRow]) -> dict[int, Envelope]:
    """Earlier messages that held these notices and may have arrived after all."""
    earlier = {notice.envelope_id for notice in released if notice.envelope_id}
    return {e.pk: e for e in Envelope.objects.filter(id__among=earlier, in_doubt=True)} if earlier else {}
