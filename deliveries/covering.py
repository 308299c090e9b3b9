"""Notices that a destination does without, or gets later, because it knows of their incident.

Each function joins the caller's transaction.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from operator import attrgetter

from django.db.models import Q

from channels.message import Topic
from channels.models import Channel
from deliveries import log, notices, outbox
from deliveries.codes import ReasonCode
from deliveries.db.locks import outbox_lock
from deliveries.db.sql import update_rows
from deliveries.doubt import follow_up_dropped
from deliveries.models import LogEntry, Notice
from deliveries.notices import NoticeRow
from deliveries.source import Hold


def put_off_or_cover(
    holds: Sequence[tuple[NoticeRow, Hold]], channels: Mapping[int, Channel], now: datetime
) -> None:
    """What waits goes in a summary, unless a pager is to get it."""
    waiting = [(notice, hold) for notice, hold in holds if hold.until]
    rows = []
    for notice, hold in waiting:
        occasion = notice.occasion if channels[notice.channel_id].is_pager else Notice.Occasion.REPEATS
        rows.append((notice.id, Notice.State.WAITING, hold.until, hold.reason, occasion, occasion))
    update_rows(Notice, ["id", "state", "due_at", "held_for", "occasion", "batch"], rows)
    decisions = [(notice, hold.code, hold.reason) for notice, hold in waiting]
    log.write(log.per_destination(LogEntry.Status.HELD, decisions, channels), now)
    covered = [(notice, hold.code, hold.reason) for notice, hold in holds if not hold.until]
    notices.change((notice for notice, _, _ in covered), state=Notice.State.COVERED, due_at=None)
    log.write(log.per_destination(LogEntry.Status.SKIPPED, covered, channels), now)
    follow_up_dropped((notice.envelope_id for notice, _, _ in covered), now)


def cover_unsent(alert_ids: Collection[int], reason: str, now: datetime) -> None:
    """Someone has taken these alerts on. Only webhooks, and those who follow an asset, still get them."""
    with outbox_lock():
        unsent = Notice.objects.filter(
            ~outbox.to_webhooks(), alert_id__among=alert_ids, topic=Topic.RAISED, state__in=Notice.UNFINISHED
        )
        found = notices.read(unsent.filter(only_follows=None).exclude(occasion=Notice.Occasion.ASSIGNED))
        outbox.cancel(found, ReasonCode.ACKNOWLEDGED, reason, now, Notice.State.COVERED)


def uncover(notice_ids: Collection[int], now: datetime) -> None:
    covered = Notice.objects.filter(id__among=notice_ids, state=Notice.State.COVERED)
    if covered.update(state=Notice.State.WAITING, due_at=now, held_for="It was left out as a follower"):
        outbox.wake_up.send()


def open_pages(alert_ids: Collection[int], channel_ids: Collection[int]) -> list[NoticeRow]:
    """Those that these pagers have had, may have had or are about to get, and that nothing closes yet."""
    arriving = Q(state__in=(Notice.State.SENT, Notice.State.BATCHED)) | outbox.MAYBE_HEARD
    pages = Notice.objects.filter(alert_id__among=alert_ids, channel__among=channel_ids, topic=Topic.RAISED)
    return notices.read(pages.filter(arriving, ~outbox.is_closed()))


def close_pages(
    pages: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime
) -> list[NoticeRow]:
    """Returns the notices that close them. A page that has not been tried is withdrawn instead."""
    if not pages:
        return []
    unsent = [page for page in pages if page.state == Notice.State.BATCHED]
    untried = Notice.objects.filter(id__among=[page.id for page in unsent], envelope__attempts=0)
    withdrawn = set(untried.values_list("id", flat=True))
    reason = "A newer page of this incident takes its place"
    outbox.cancel(unsent, ReasonCode.REPEAT, reason, now, Notice.State.COVERED)
    ids = outbox.follow_up([(p, Topic.RESOLVED) for p in pages if p.id not in withdrawn], channels, now)
    return notices.read(Notice.objects.filter(id__among=ids))


def cover_news(pages: Sequence[NoticeRow], topic: Topic, reason: str, now: datetime) -> None:
    """The news came from these pagers. Its notices are stored as covered, so their keys let no echo in."""
    channels = notices.channels_of(pages)
    ids = outbox.follow_up([(page, topic) for page in pages], channels, now)
    code = ReasonCode.RESOLVED if topic == Topic.RESOLVED else ReasonCode.ACKNOWLEDGED
    news = notices.read(Notice.objects.filter(id__among=ids))
    put_off_or_cover([(notice, Hold(None, code, reason)) for notice in news], channels, now)


def acknowledged_pages(pages: Sequence[NoticeRow]) -> set[int]:
    return set(_acknowledgements(pages).values())


def forget_acknowledgements(pages: Sequence[NoticeRow]) -> None:
    """These page again, so their pagers must hear of the next acknowledgement."""
    Notice.objects.filter(id__among=_acknowledgements(pages)).exclude(state__in=Notice.UNFINISHED).delete()


def _acknowledgements(pages: Sequence[NoticeRow]) -> dict[int, int]:
    """The ids of their notices, each with its page's."""
    key = attrgetter("alert_id", "channel_id", "address", "opening")
    ids = {key(page): page.id for page in pages}
    found = Notice.objects.filter(alert_id__among={page.alert_id for page in pages}, topic=Topic.ACKNOWLEDGED)
    return {notice.id: ids[key(notice)] for notice in notices.read(found) if key(notice) in ids}
