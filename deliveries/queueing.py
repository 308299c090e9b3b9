"""Routes become notices. This joins the caller's transaction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from operator import attrgetter

from channels.message import Topic
from channels.models import Channel, Pace
from deliveries import log, notices
from deliveries.codes import ReasonCode
from deliveries.db.locks import outbox_lock
from deliveries.db.sql import insert_rows
from deliveries.gathering import due_at_once
from deliveries.models import Envelope, LogEntry, Notice
from deliveries.notices import NoticeRow
from deliveries.outbox import STRANDED, cancel_if_empty

_SECOND = timedelta(seconds=1)
_REVIVE_FAILED = (
    "(alert_id, channel_id, address, topic, template, step, opening) DO UPDATE "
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
    opening: int = 0
    occasion: str = ""
    delay: timedelta = timedelta()  # of a person's later method, from when it would otherwise go
    followed: str | None = None
    only_follows: bool | None = None
    crowded: bool | None = None

    @property
    def waits_for_check(self) -> bool:
        return not self.channel.active or (self.due_at is None and self.channel.pace == Pace.CHECK)

    def of_reopening(self, opening: int, now: datetime) -> "Route":
        """The same way, for the message that the alert's incident has reopened."""
        occasion, step = Notice.Occasion.REOPENED, Notice.REOPENING_STEP
        return replace(self, batch=occasion, occasion=occasion, step=step, opening=opening, due_at=now)


# An alert, a channel, an address, a template, a step and an opening: with the topic, a notice's unique key.
_Key = tuple[int, int, str, str, int, int]


def enqueue(routes: Iterable[Route], now: datetime, batch: str = "") -> int:
    """Make a notice for each route that has none, and try again those that failed. Returns how many."""
    if not (routes := list(routes)):
        return 0
    active: dict[_Key, Route] = {}
    inactive: dict[_Key, Route] = {}
    earlier = _earlier_templates(routes)
    for r in routes:
        if r.delay:
            r = replace(r, due_at=(r.due_at or now) + r.delay, occasion=Notice.Occasion.UNANSWERED)
        if r.channel.active:
            template = earlier.get((r.alert_id, r.channel.id, r.address, r.template), r.template)
            active.setdefault((r.alert_id, r.channel.id, r.address, template, r.step, r.opening), r)
        else:  # only to be logged, once for the channel
            inactive.setdefault((r.alert_id, r.channel.id, "", "", r.step, r.opening), r)
    with outbox_lock():
        _store(inactive, batch, now, "DO NOTHING")
        _hand_over_mail(active.values(), now)
        return _store(active, batch, now, _REVIVE_FAILED)


def _hand_over_mail(routes: Collection[Route], now: datetime) -> None:
    """Mail that now goes another way stops waiting for its broken channel, or the person would hear twice."""
    mails = [r for r in routes if r.address and not (r.channel.is_personal or r.delay)]
    if not mails:
        return
    ways = {(r.alert_id, r.address, r.template, r.step, r.channel.built_in) for r in mails}
    alert_ids = {r.alert_id for r in mails}
    stranded = notices.read(Notice.objects.filter(STRANDED, alert_id__among=alert_ids, topic=Topic.RAISED))
    channels = notices.channels_of(stranded)

    def goes_by(n: NoticeRow, built_in: bool) -> bool:
        return (n.alert_id, n.address, n.template, n.step, built_in) in ways

    moved = [
        notice
        for notice in stranded
        if (own := channels.get(notice.channel_id))
        and not own.is_personal
        and goes_by(notice, not own.built_in)
        and not goes_by(notice, own.built_in)
    ]
    if moved:
        notices.change(moved, state=Notice.State.FAILED)
        cancel_if_empty({notice.envelope_id for notice in moved if notice.envelope_id})
        reason = "This channel is failing, so the mail goes through another"
        decisions = [(notice, ReasonCode.CHANNEL_FAILING, reason) for notice in moved]
        log.write(log.per_destination(LogEntry.Status.SKIPPED, decisions, channels), now)


def _store(routes: Mapping[_Key, Route], batch: str, now: datetime, on_conflict: str) -> int:
    """Returns how many were stored."""
    copied = ["asset_id", "critical", "reason", "connect_timeout", "read_timeout", "rule_id", "occasion"]
    copied += ["followed", "only_follows", "crowded"]
    values_of = attrgetter(*copied)
    names = ["alert_id", "channel", "address", "template", "step", "opening", *copied, "batch", "due_at"]
    names.append("delay")
    at_once = due_at_once(now)
    # Those of a later method fall due one by one, and so are gathered as an immediate channel's are.
    rows = [
        (
            *key,
            *values_of(r),
            "" if r.delay else r.batch or batch,
            at_once if r.due_at in (None, now) else r.due_at,
            r.delay // _SECOND or None,
        )
        for key, r in routes.items()
    ]
    shared = {"created_at": now}
    return len(insert_rows(Notice, names, rows, shared=shared, on_conflict=on_conflict, returning=["id"]))


def _earlier_templates(routes: Sequence[Route]) -> dict[tuple[int, int, str, str], str]:
    """A rule whose template was edited keeps the notices that it has, or they would be sent again.

    Gives the stored template for an alert, a channel, an address and today's template.
    """
    current = {(r.alert_id, r.channel.id, r.address, r.rule_id): r.template for r in routes if r.rule_id}
    if not current:
        return {}
    stored = Notice.objects.filter(
        alert_id__among={r.alert_id for r in routes if r.rule_id}, topic=Topic.RAISED
    )
    return {
        (n.alert_id, n.channel_id, n.address, template): n.template
        for n in notices.read(stored)
        if (template := current.get((n.alert_id, n.channel_id, n.address, n.rule_id or 0))) is not None
    }
