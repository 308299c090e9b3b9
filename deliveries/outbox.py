"""What the rest of Tocsin asks of queued notices. Each function joins the caller's transaction."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from django.conf import settings
from django.db.models import Exists, Model, OuterRef, Q
from django.db.models.signals import m2m_changed, post_delete, post_save, pre_delete
from django.dispatch import receiver
from django.utils import timezone

from channels.message import Topic
from channels.models import INSTALLATION_MAIL, Channel, Pace
from channels.registry import providers
from deliveries import log, notices
from deliveries.codes import ReasonCode
from deliveries.db.locks import outbox_lock
from deliveries.db.portions import NOTICE, spend
from deliveries.db.sql import insert_rows, lock_rows, select
from deliveries.gathering import due_at_once, let_go
from deliveries.gathering import wake_up as wake_up
from deliveries.mail_server import mail_lender
from deliveries.models import ChannelHealth, Envelope, LogEntry, Notice, QuietHours
from deliveries.notices import NoticeRow
from deliveries.source import Hold, alert_source

# Of notices: it has not arrived, and waits for a channel that is failing.
STRANDED = Q(
    state=Notice.State.BATCHED,
    failing_since__isnull=False,
    envelope__in_doubt=False,
    channel__in=ChannelHealth.objects.filter(failing_since__isnull=False).values("pk"),
)
# Of notices: its message may have arrived, so it is not sent again under another id.
UNCONFIRMED = Q(state=Notice.State.FAILED, envelope__state=Envelope.State.FAILED, envelope__in_doubt=True)
MAYBE_HEARD = Q(
    state__in=(Notice.State.CANCELLED, Notice.State.FAILED, Notice.State.COVERED), envelope__in_doubt=True
)


def to_webhooks() -> Q:
    """A condition for a query over notices."""
    types = [key for key, provider in providers().items() if provider.takes_every_alert]
    return Q(channel__in=Channel.with_built_in.filter(type__in=types).values("pk"))


def is_closed(**how: Any) -> Exists:
    """A condition for a query over notices: its destination is told, or was, that the alert is resolved."""
    same = {name: OuterRef(name) for name in ("alert_id", "channel", "address", "opening")}
    return Exists(Notice.objects.filter(topic=Topic.RESOLVED, **same, **how))


def release_for_check(now: datetime, batch: str) -> None:
    awaiting = Notice.objects.filter(state=Notice.State.AWAITING_CHECK)
    let_go(awaiting, now, state=Notice.State.WAITING, batch=batch)
    with outbox_lock():
        # Someone who has just mended a receiver runs a check to see its alerts go.
        hurry_retries(list(ChannelHealth.objects.filter(dead=True).values_list("pk", flat=True)), now)


def delivered_or_on_its_way() -> Exists:
    """A condition for a query over alerts."""
    states = (Notice.State.SENT, Notice.State.COVERED, *Notice.UNFINISHED)
    first = Notice.objects.filter(alert_id=OuterRef("pk"), topic=Topic.RAISED, step=0, only_follows=None)
    return Exists(first.filter(state__in=states).exclude(STRANDED))


def withdraw(alert_ids: Collection[int], reason: str, now: datetime) -> None:
    """Take acknowledged alerts out of every message not yet sent, and cancel those that this empties."""
    with outbox_lock():
        unsent = Notice.objects.filter(
            alert_id__among=alert_ids, topic=Topic.RAISED, state__in=Notice.UNFINISHED
        ).exclude(occasion=Notice.Occasion.ASSIGNED)
        cancel(notices.read(unsent), ReasonCode.ACKNOWLEDGED, reason, now)


def cancel(
    unsent: Sequence[NoticeRow],
    code: ReasonCode,
    reason: str,
    now: datetime,
    state: str = Notice.State.CANCELLED,
) -> None:
    if not unsent:
        return
    notices.change(unsent, state=state, due_at=None)
    cancel_if_empty({notice.envelope_id for notice in unsent if notice.envelope_id})
    decisions = [(notice, code, reason) for notice in unsent]
    log.write(log.per_destination(LogEntry.Status.CANCELLED, decisions, notices.channels_of(unsent)), now)


def cancel_if_empty(envelope_ids: Collection[int]) -> None:
    contents = Notice.objects.filter(envelope=OuterRef("pk"), state=Notice.State.BATCHED)
    empty = Envelope.objects.filter(~Exists(contents), id__among=envelope_ids, state=Envelope.State.PENDING)
    empty.update(state=Envelope.State.CANCELLED, due_at=None)


def announce(alert_ids: Collection[int], topic: Topic, now: datetime, only: Q | None = None) -> None:
    """Tell the destinations that heard of these alerts that they are acknowledged or resolved.

    Destinations that hear of them only later are followed up when that delivery is recorded.
    """
    if not alert_ids:
        return
    with outbox_lock():
        # Many end before the check that would have sent them, and the query below is slow to build.
        if not (of_notices := select(Notice, ["alert_id"], "alert_id", alert_ids)):
            return
        spend(NOTICE * len(of_notices))
        alert_ids = {pk for (pk,) in of_notices}
        raised = Notice.objects.filter(only or Q(), alert_id__among=alert_ids, topic=Topic.RAISED)
        raised = raised.exclude(occasion=Notice.Occasion.ASSIGNED)
        later = Notice.Occasion.UNANSWERED
        unsent_steps = Q(state__in=Notice.UNFINISHED) & (Q(step__gt=0) | Q(occasion=later))
        found = notices.read(
            raised.filter(Q(state=Notice.State.SENT) | MAYBE_HEARD | unsent_steps, ~is_closed())
        )
        needless = [notice for notice in found if notice.state in Notice.UNFINISHED]
        _, code, reason = answered(topic)
        steps = [notice for notice in needless if notice.occasion != later]
        cancel(steps, code, f"{topic.label} before this step of its escalation was sent", now)
        cancel([n for n in needless if n.occasion == later], code, reason, now)
        heard = [notice for notice in found if notice.state not in Notice.UNFINISHED]
        if needless:  # one that got no answer may have arrived all the same
            heard += notices.read(Notice.objects.filter(MAYBE_HEARD, id__among=[n.id for n in needless]))
        follow_up([(notice, topic) for notice in heard], notices.channels_of(heard), now)
        if topic == Topic.RESOLVED and only is None:  # no more repeats will come
            raised.filter(state=Notice.State.WAITING, occasion=Notice.Occasion.REPEATS).update(due_at=now)
    wake_up.send()


def answered(topic: Topic) -> Hold:
    """What ends the notice of a person's later method."""
    code = ReasonCode.RESOLVED if topic == Topic.RESOLVED else ReasonCode.ACKNOWLEDGED
    return Hold(None, code, f"{topic.label} before the time of this method")


def reconsider_held_of(alert_ids: Collection[int], now: datetime) -> None:
    """They have resolved, and a mute drops what resolves during it."""
    with outbox_lock():
        held = Notice.objects.filter(alert_id__among=alert_ids, topic=Topic.RAISED, state=Notice.State.HELD)
        if held.update(due_at=now):
            wake_up.send()


def wants_news(channel: Channel, topic: Topic) -> bool:
    if topic == Topic.ACKNOWLEDGED:
        return channel.takes_acknowledgements
    return channel.tracks_state or channel.send_recovery


def only_as_follower(notice: Any, channel: Channel, topic: Topic) -> bool:
    """Someone who follows an asset hears when it is well again, whatever the channel's setting."""
    return topic == Topic.RESOLVED and bool(
        notice.only_follows or (notice.followed and not wants_news(channel, topic))
    )


def hears_news(notice: Any, channel: Channel, topic: Topic) -> bool:
    return only_as_follower(notice, channel, topic) or (
        wants_news(channel, topic) and not notice.only_follows
    )


def news_goes_at_once(channel: Channel) -> bool:
    return channel.tracks_state or channel.pace != Pace.CHECK


def follow_up(
    news: Sequence[tuple[NoticeRow, Topic]], channels: Mapping[int, Channel], now: datetime
) -> list[int]:
    """Returns the new notices' ids."""
    copied = ["alert_id", "asset_id", "channel_id", "address", "opening"]
    copied += ["connect_timeout", "read_timeout", "rule_id"]
    values_of = attrgetter(*copied)
    rows, due = [], due_at_once(now)
    for notice, topic in news:
        channel = channels.get(notice.channel_id)
        if channel and hears_news(notice, channel, topic):
            at_once = news_goes_at_once(channel)
            state, due_at = (Notice.State.WAITING, due) if at_once else (Notice.State.AWAITING_CHECK, None)
            following = (notice.followed, True) if only_as_follower(notice, channel, topic) else (None, None)
            rows.append((*values_of(notice), topic, state, due_at, *following))
    shared = {"created_at": now, "critical": False, "reason": "It heard of the alert"}
    names = [*copied, "topic", "state", "due_at", "followed", "only_follows"]
    return [pk for (pk,) in insert_rows(Notice, names, rows, shared=shared, returning=["id"])]


def channel_changed(channel: Channel, *, new_settings: bool = False) -> None:
    """Someone may have mended it, so try its waiting messages now. Only a delivery shows that it works."""
    with outbox_lock():
        now = timezone.now()
        for health in ChannelHealth.objects.filter(channel=channel):
            if (new_settings or not channel.active) and health.failing_since:  # that may no longer hold
                health.forget_faults()
                health.last_sent_at = None
            health.gather_until = None
            health.save()
        hurry_retries([channel.pk], now)
        if channel.active:
            _resume_interrupted(channel, now)
        # Its digest's time or its pace may have changed, or it may be active again.
        held = Q(digest_from__isnull=False) | Q(state=Notice.State.HELD)
        Notice.objects.filter(held, channel=channel, due_at__isnull=False).update(due_at=now)
        if not settings.EMAIL_URL and channel.type == "email" and channel == mail_lender():
            for borrower in Channel.with_built_in.filter(name=INSTALLATION_MAIL):
                channel_changed(borrower, new_settings=new_settings)
    wake_up.send()


def _resume_interrupted(channel: Channel, now: datetime) -> None:
    """Open alerts that were waiting when the channel was switched off, and that nobody has heard of."""
    first = Notice.objects.filter(topic=Topic.RAISED, step=0, only_follows=None)
    covered = first.filter(alert_id=OuterRef("alert_id"), state__in=(Notice.State.SENT, *Notice.UNFINISHED))
    waited = Q(failing_since__isnull=False) | ~Q(held_for="")
    ended = first.filter(waited, ~Exists(covered), channel=channel, state=Notice.State.FAILED)
    if found := notices.read(ended.exclude(envelope__state=Envelope.State.FAILED)):
        closed = alert_source().news({notice.alert_id for notice in found})
        notices.change((n for n in found if n.alert_id not in closed), state=Notice.State.HELD, due_at=now)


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
    wake_up.send()


@receiver(pre_delete, sender=Channel)
@receiver(pre_delete, sender=QuietHours)
def _lock_as_saving_does(sender: type[Channel | QuietHours], instance: Model, **_: Any) -> None:
    """The row, the outbox, then the links. Django would start with the links, and deadlock with a form."""
    lock_rows(sender._base_manager.filter(pk=instance.pk))
    with outbox_lock():
        pass  # it lasts until the deletion commits
