"""Routes become notices. This joins the caller's transaction."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from channels.message import Topic
from channels.models import Channel, Pace
from deliveries import log, notices
from deliveries.codes import ReasonCode
from deliveries.db.sql import insert_rows
from deliveries.models import Envelope, LogEntry, Notice
from deliveries.notices import NoticeRow, outbox_lock
from deliveries.outbox import STRANDED, cancel_if_empty
from deliveries.release import seal_ahead

_REVIVE_FAILED = (
    "(alert_id, channel_id, address, topic, template, step) DO UPDATE "
    "SET state = excluded.state, due_at = excluded.due_at, batch = excluded.batch, "
    "connect_timeout = excluded.connect_timeout, read_timeout = excluded.read_timeout "
    f"WHERE {Notice._meta.db_table}.state = '{Notice.State.FAILED}' "
    # Not those that are `outbox.UNCONFIRMED`.
    f"AND NOT EXISTS (SELECT 1 FROM {Envelope._meta.db_table} e WHERE e.in_doubt "
    f"AND e.id = {Notice._meta.db_table}.envelope_id AND e.state = '{Envelope.State.FAILED}')"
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
    if not (routes := list(routes)):
        return 0
    active: dict[tuple[Any, ...], Route] = {}
    inactive: dict[tuple[Any, ...], Route] = {}
    queued_as = _earlier_templates(routes)
    for r in routes:
        if r.channel.active:
            key = (r.alert_id, r.channel.pk, r.address, r.template)
            active.setdefault((*queued_as.get(key, key), r.step), r)
        else:  # only to be logged, once for the channel
            inactive.setdefault((r.alert_id, r.channel.pk, "", "", r.step), r)
    with outbox_lock():
        _store(_unsaved(inactive, batch), inactive.values(), {}, now, "DO NOTHING")
        _hand_over_mail(active.values(), now)
        unsaved = _unsaved(active, batch)
        with_own_time = {r.channel.pk for r in active.values() if r.due_at}
        sealed = seal_ahead(unsaved, with_own_time) if batch and unsaved else {}
        return _store(unsaved, active.values(), sealed, now, _REVIVE_FAILED)


def _hand_over_mail(routes: Iterable[Route], now: datetime) -> None:
    """Mail that now goes another way stops waiting for its broken channel, or the person would hear twice."""
    ways = {(r.alert_id, r.address, r.template, r.step, r.channel.built_in) for r in routes if r.address}
    if not ways:
        return
    alert_ids = {alert_id for alert_id, *_ in ways}
    stranded = notices.read(Notice.objects.filter(STRANDED, alert_id__among=alert_ids, topic=Topic.RAISED))
    channels = notices.channels_of(stranded)

    def goes_by(n: NoticeRow, built_in: bool) -> bool:
        return (n.alert_id, n.address, n.template, n.step, built_in) in ways

    moved = [
        notice
        for notice in stranded
        if (own := channels.get(notice.channel_id))
        and goes_by(notice, not own.built_in)
        and not goes_by(notice, own.built_in)
    ]
    if moved:
        notices.change(moved, state=Notice.State.FAILED)
        cancel_if_empty({notice.envelope_id for notice in moved if notice.envelope_id})
        reason = "This channel is failing, so the mail goes through another"
        decisions = [(notice, ReasonCode.CHANNEL_FAILING, reason) for notice in moved]
        log.write(log.per_destination(LogEntry.Status.SKIPPED, decisions, channels), now)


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
    names, batched = [*NoticeRow._fields[1:], "reason", "due_at"], Notice.State.BATCHED
    loose, sealed = [], []
    for notice, route in zip(unsaved, routes, strict=True):
        if envelope_id := envelopes.get(notice.id):
            sealed.append((*notice[1:-2], batched, envelope_id, route.reason, None))
        else:
            loose.append((*notice[1:], route.reason, route.due_at or now))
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
