"""When a method does not reach a person, their next one goes now, or else an email does.

Each function joins the caller's transaction.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q

from channels.message import Topic
from channels.models import Channel
from deliveries import log, notices, outbox
from deliveries.codes import ReasonCode
from deliveries.db.locks import outbox_lock
from deliveries.db.sql import update_rows
from deliveries.models import LogEntry, Notice
from deliveries.notices import NoticeRow
from deliveries.queueing import Route, enqueue
from deliveries.source import alert_source

_LATER = Notice.Occasion.UNANSWERED
_UNUSED = (Notice.State.WAITING, Notice.State.HELD, Notice.State.CANCELLED)


def stand_in(failing: Sequence[tuple[NoticeRow, str]], now: datetime) -> None:
    """For notices on built-in channels, each with what is wrong. It does nothing twice."""
    failing = [(notice, why) for notice, why in failing if notice.topic == Topic.RAISED]
    if not failing:
        return
    alert_ids, own = {notice.alert_id for notice, _ in failing}, {notice.id for notice, _ in failing}
    same = Notice.objects.filter(
        alert_id__among=alert_ids, topic=Topic.RAISED, address__among={n.address for n, _ in failing}
    )
    has_failed = Q(state=Notice.State.FAILED) | Q(state=Notice.State.BATCHED, failing_since__isnull=False)
    failed = own | set(same.filter(has_failed).values_list("id", flat=True))
    alike = defaultdict(list)
    for notice in notices.read(same):
        alike[notice.turn].append(notice)
    news, mail = alert_source().news(alert_ids), Channel.installation_mail()

    sooner, mails, decisions = [], [], []
    for notice, why in {pair[0].turn: pair for pair in failing}.values():
        others = [other for other in alike[notice.turn] if other.id not in failed]
        unused = [other for other in others if other.occasion == _LATER and other.state in _UNUSED]
        is_told = any(other not in unused and other.state != Notice.State.CANCELLED for other in others)
        is_taken = news.get(notice.alert_id) == Topic.ACKNOWLEDGED
        if is_told or (is_taken and notice.occasion != Notice.Occasion.ASSIGNED):
            continue
        why = why.rstrip(".")
        if unused:
            reason = f"{why}. Their next method goes in its place"
            sooner.append((unused[0].id, Notice.State.WAITING, now, notice.occasion, reason))
        elif not any(other.channel_id == mail.pk for other in alike[notice.turn]):
            reason = f"{why}. An email goes in its place"
            mails.append(_by(mail, notice, reason))
        else:
            continue
        decisions.append((notice, ReasonCode.REROUTED, reason))
    if decisions:
        update_rows(Notice, ["id", "state", "due_at", "occasion", "reason"], sooner)
        enqueue(mails, now)
        channels = notices.channels_of(notice for notice, _, _ in decisions)
        log.write(log.per_destination(LogEntry.Status.HELD, decisions, channels), now)
        outbox.wake_up.send()


def give_up(channel: Channel, why: str, now: datetime) -> None:
    """The method whose channel this is will send nothing more."""
    with outbox_lock():
        unsent = notices.read(Notice.objects.filter(channel=channel, state__in=Notice.UNFINISHED))
        later = Notice.objects.filter(channel=channel, occasion=_LATER, state__in=_UNUSED)
        spare = set(later.values_list("id", flat=True))
        stand_in([(notice, why) for notice in unsent if notice.id not in spare], now)
        outbox.cancel(unsent, ReasonCode.DESTINATION_REMOVED, why, now)
        Notice.objects.filter(id__among=spare).update(occasion="")  # so that none of them stands in


def _by(channel: Channel, n: NoticeRow, reason: str) -> Route:
    route = Route(n.alert_id, n.asset_id, n.critical, channel, n.address, reason, n.template)
    route.rule_id, route.step, route.opening, route.occasion = n.rule_id, n.step, n.opening, n.occasion
    route.followed, route.only_follows = n.followed, n.only_follows
    return route
