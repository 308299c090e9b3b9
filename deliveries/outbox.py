"""What the rest of Tocsin asks of `deliveries`. Each function joins the caller's transaction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Exists, Model, OuterRef, Q
from django.db.models.signals import m2m_changed, post_delete, post_save, pre_delete
from django.dispatch import receiver
from django.utils import timezone

from channels.message import Topic
from channels.models import Channel, Pace
from deliveries import log, notices
from deliveries.models import ChannelHealth, Envelope, LogEntry, Notice, QuietHours
from deliveries.notices import NoticeRow, outbox_lock
from deliveries.release import seal_ahead
from deliveries.sql import insert_rows, lock_rows
from deliveries.wake import Doorbell

doorbell = Doorbell("tocsin.deliver")

_REVIVE_FAILED = (
    "(alert_id, channel_id, address, topic, template, step) DO UPDATE "
    "SET state = excluded.state, due_at = excluded.due_at, batch = excluded.batch, "
    "connect_timeout = excluded.connect_timeout, read_timeout = excluded.read_timeout "
    f"WHERE {Notice._meta.db_table}.state = '{Notice.State.FAILED}'"
)


@dataclass(slots=True)
class Route:
    """A destination that should hear of an alert, and why."""

    alert_id: int
    asset_id: int
    critical: bool
    channel: Channel
    address: str
    reason: str
    template: str = ""
    batch: str = ""
    due_at: datetime | None = None  # set by a route that keeps its own time instead of the channel's pace
    connect_timeout: float | None = None  # in seconds, in place of the channel's own
    read_timeout: float | None = None
    rule_id: int | None = None  # the rule whose name and template the message takes
    step: int = 0
    occasion: str = ""

    @property
    def waits_for_check(self) -> bool:
        return not self.channel.active or (self.due_at is None and self.channel.pace == Pace.CHECK)


def enqueue(routes: Iterable[Route], now: datetime, batch: str = "") -> int:
    """Make a notice for each route that has none, and try again those that failed. Returns how many."""
    active: dict[tuple[Any, ...], Route] = {}
    inactive: dict[tuple[Any, ...], Route] = {}
    routes = list(routes)
    queued_as = _earlier_templates(routes)
    for r in routes:
        if r.channel.active:
            key = (r.alert_id, r.channel.pk, r.address, r.template)
            active.setdefault((*queued_as.get(key, key), r.step), r)
        else:  # only to be logged, once for the channel
            inactive.setdefault((r.alert_id, r.channel.pk, "", "", r.step), r)
    if not routes:
        return 0
    with outbox_lock():
        _store(_unsaved(inactive, batch), inactive.values(), {}, now, "DO NOTHING")
        unsaved = _unsaved(active, batch)
        with_own_time = {r.channel.pk for r in active.values() if r.due_at}
        sealed = seal_ahead(unsaved, with_own_time, now) if batch and unsaved else {}
        return _store(unsaved, active.values(), sealed, now, _REVIVE_FAILED)


def _unsaved(routes: Mapping[tuple[Any, ...], Route], batch: str) -> list[NoticeRow]:
    """Their ids are negative, so as to be no stored notice's."""
    topic, state = Topic.RAISED, Notice.State.WAITING
    return [
        NoticeRow(
            id=-number,
            alert_id=alert_id,
            asset_id=r.asset_id,
            channel_id=channel_id,
            address=address,
            topic=topic,
            template=template,
            critical=r.critical,
            batch=r.batch or batch,
            held_for="",
            connect_timeout=r.connect_timeout,
            read_timeout=r.read_timeout,
            rule_id=r.rule_id,
            step=step,
            occasion=r.occasion,
            state=state,
            envelope_id=None,
        )
        for number, ((alert_id, channel_id, address, template, step), r) in enumerate(routes.items(), start=1)
    ]


def _store(
    unsaved: Sequence[NoticeRow],
    routes: Iterable[Route],
    envelopes: Mapping[int, int],
    now: datetime,
    on_conflict: str,
) -> int:
    """Returns how many were stored. Those that have an envelope are known to be new."""
    names = [*NoticeRow._fields[1:-2], "reason", "state", "envelope", "due_at"]
    waiting, batched = Notice.State.WAITING, Notice.State.BATCHED
    loose, sealed = [], []
    for notice, route in zip(unsaved, routes, strict=True):
        if envelope_id := envelopes.get(notice.id):
            sealed.append((*notice[1:-2], route.reason, batched, envelope_id, None))
        else:
            loose.append((*notice[1:-2], route.reason, waiting, None, route.due_at or now))
    shared = {"created_at": now}
    insert_rows(Notice, names, sealed, shared=shared, on_conflict="")
    stored = insert_rows(Notice, names, loose, shared=shared, on_conflict=on_conflict, returning=["id"])
    return len(sealed) + len(stored)


def _earlier_templates(routes: Sequence[Route]) -> dict[tuple[Any, ...], tuple[Any, ...]]:
    """A rule whose template was edited keeps the notices that it has, or they would be sent again."""
    keys: dict[tuple[Any, ...], str] = {
        (r.alert_id, r.channel.pk, r.address, r.rule_id): r.template for r in routes if r.rule_id
    }
    if not keys:
        return {}
    stored = Notice.objects.filter(alert_id__among={key[0] for key in keys}, topic=Topic.RAISED)
    rows = stored.values_list("alert_id", "channel", "address", "rule_id", "template")
    return {(*row[:3], keys[row[:4]]): (*row[:3], row[4]) for row in rows if row[:4] in keys}


def release_for_check(now: datetime, batch: str) -> None:
    with outbox_lock():
        awaiting = Notice.objects.filter(state=Notice.State.AWAITING_CHECK)
        awaiting.update(state=Notice.State.WAITING, due_at=now, batch=batch)


def delivered_or_on_its_way() -> Exists:
    """A condition for a query over alerts."""
    states = (Notice.State.SENT, *Notice.UNFINISHED)
    first = Notice.objects.filter(alert_id=OuterRef("pk"), topic=Topic.RAISED, step=0)
    return Exists(first.filter(state__in=states))


def withdraw(alert_ids: Collection[int], reason: str, now: datetime) -> None:
    """Take alerts out of every message not yet sent, and cancel the messages that this leaves empty."""
    with outbox_lock():
        unsent = Notice.objects.filter(
            alert_id__among=alert_ids, topic=Topic.RAISED, state__in=Notice.UNFINISHED
        )
        _cancel(notices.read(unsent), reason, now)


def _cancel(unsent: Sequence[NoticeRow], reason: str, now: datetime) -> None:
    if not unsent:
        return
    notices.change(unsent, state=Notice.State.CANCELLED, due_at=None)
    cancel_if_empty({notice.envelope_id for notice in unsent if notice.envelope_id})
    decisions = [(notice, reason) for notice in unsent]
    log.write(log.per_destination(LogEntry.Status.CANCELLED, decisions, notices.channels_of(unsent)), now)


def cancel_if_empty(envelope_ids: Collection[int]) -> None:
    contents = Notice.objects.filter(envelope=OuterRef("pk"), state=Notice.State.BATCHED)
    empty = Envelope.objects.filter(~Exists(contents), id__among=envelope_ids, state=Envelope.State.PENDING)
    empty.update(state=Envelope.State.CANCELLED, due_at=None)


def announce(alert_ids: Collection[int], topic: Topic, now: datetime) -> None:
    """Tell the destinations that heard of these alerts that they are acknowledged or resolved.

    Destinations that hear of them only later are followed up when that delivery is recorded.
    """
    with outbox_lock():
        raised = Notice.objects.filter(alert_id__among=alert_ids, topic=Topic.RAISED)
        maybe_heard = Q(state__in=(Notice.State.CANCELLED, Notice.State.FAILED), envelope__in_doubt=True)
        unsent_steps = Q(step__gt=0, state__in=Notice.UNFINISHED)
        found = notices.read(raised.filter(Q(state=Notice.State.SENT) | maybe_heard | unsent_steps))
        needless = [notice for notice in found if notice.state in Notice.UNFINISHED]
        _cancel(needless, f"{topic.label} before this step of its escalation was sent", now)
        heard = [notice for notice in found if notice.state not in Notice.UNFINISHED]
        follow_up([(notice, topic) for notice in heard], notices.channels_of(heard), now)
        if topic == Topic.RESOLVED:  # a mute drops what resolves during it, and no more repeats will come
            summary = Q(state=Notice.State.WAITING, occasion=Notice.Occasion.REPEATS)
            raised.filter(Q(state=Notice.State.HELD) | summary).update(due_at=now)
    doorbell.ring()


def wants_news(channel: Channel, topic: Topic) -> bool:
    return channel.provider.tracks_state or (topic == Topic.RESOLVED and channel.send_recovery)


def news_goes_at_once(channel: Channel) -> bool:
    return channel.provider.tracks_state or channel.pace != Pace.CHECK


def follow_up(
    news: Sequence[tuple[NoticeRow, Topic]], channels: Mapping[int, Channel], now: datetime
) -> None:
    rows = []
    for notice, topic in news:
        channel = channels.get(notice.channel_id)
        if channel is None or not channel.active:
            continue
        if wants_news(channel, topic):
            at_once = news_goes_at_once(channel)
            timing = (Notice.State.WAITING, now) if at_once else (Notice.State.AWAITING_CHECK, None)
            of_rule = (notice.connect_timeout, notice.read_timeout, notice.rule_id)
            rows.append(
                (notice.alert_id, notice.asset_id, channel.pk, notice.address, topic, *timing, *of_rule)
            )
    names = ["alert_id", "asset_id", "channel", "address", "topic", "state", "due_at"]
    names += ["connect_timeout", "read_timeout", "rule_id"]
    shared = {"created_at": now, "critical": False, "reason": "It heard of the alert"}
    insert_rows(Notice, names, rows, shared=shared)


def channel_changed(channel: Channel) -> None:
    """Someone may have mended it, so forget its faults and try its waiting messages now."""
    with outbox_lock():
        ChannelHealth.objects.filter(channel=channel).update(
            failing_since=None, last_error="", dead=False, gather_until=None
        )
        hurry_retries([channel.pk], timezone.now())
        digest = Notice.objects.filter(channel=channel, due_at__isnull=False, digest_from__isnull=False)
        digest.update(due_at=timezone.now())  # its time or its pace may have changed
    doorbell.ring()


def hurry_retries(channel_ids: Collection[int], now: datetime) -> None:
    if channel_ids:
        waiting = Envelope.objects.filter(channel__among=channel_ids, state=Envelope.State.PENDING)
        waiting.filter(due_at__gt=now).update(due_at=now)


@receiver([post_save, post_delete], sender=QuietHours)
@receiver(m2m_changed, sender=QuietHours.channels.through)
@receiver(m2m_changed, sender=QuietHours.people.through)
def reconsider_held(**_: Any) -> None:
    """Have everything held looked at again, because what holds it has changed."""
    with outbox_lock():
        Notice.objects.filter(due_at__isnull=False, state=Notice.State.HELD).update(due_at=timezone.now())
    doorbell.ring()


@receiver(pre_delete, sender=Channel)
@receiver(pre_delete, sender=QuietHours)
def _lock_as_saving_does(sender: type[Channel | QuietHours], instance: Model, **_: Any) -> None:
    """The row, the outbox, then the links. Django would start with the links, and deadlock with a form."""
    lock_rows(sender._base_manager.filter(pk=instance.pk))
    with outbox_lock():
        pass  # it lasts until the deletion commits
