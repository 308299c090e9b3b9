"""Putting notices in envelopes: new ones, those that wait for one destination, and those too large."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from math import ceil
from typing import Any, NamedTuple
from uuid import uuid4

from django.db.models import Q, QuerySet

from channels.configure import stored_settings
from channels.models import Channel
from deliveries import notices
from deliveries.db.compiled import compiled
from deliveries.db.sql import append_rows, update_rows
from deliveries.models import Envelope, Notice
from deliveries.notices import NoticeRow

# A larger message keeps to its own time, or each new alert of an outage would have it sent and logged again.
LARGEST_BROUGHT_FORWARD = 500


class Form(NamedTuple):
    """What the notices of one message have in common. The names are an envelope's."""

    channel_id: int
    address: str
    topic: str
    template: str
    thread_id: int | None
    plain: bool = False
    apart: bool = False
    unanswered: int = 0

    @classmethod
    def of(cls, envelope: Envelope) -> "Form":
        return cls._make(getattr(envelope, name) for name in cls._fields)


def capacity(channel: Channel) -> int | None:
    if channel.is_pager:
        return 1
    if (settings := stored_settings(channel)) is None:
        return None  # sending will say so in the log; the other channels must not wait
    return channel.provider.items_per_message(settings)


def contents(envelopes: Iterable[Envelope]) -> list[NoticeRow]:
    return notices.in_order(_batched_in([envelope.pk for envelope in envelopes]))


@compiled
def _batched_in(envelope_ids: Collection[int]) -> QuerySet[Any, Any]:
    return notices.columns(Notice.objects.filter(envelope__among=envelope_ids, state=Notice.State.BATCHED))


def create(
    messages: Iterable[tuple[Form, Sequence[NoticeRow]]], channels: Mapping[int, Channel], now: datetime
) -> dict[int, int]:
    """Returns the envelope of each notice, for the caller to store."""
    rows, members_of = [], []
    for form, members in messages:
        size = capacity(channels[form.channel_id]) or len(members)
        parts = [members[start : start + size] for start in range(0, len(members), size)]
        for number, part in enumerate(parts, start=1):
            # A provider that takes one alert at a time gets whole messages, not parts of one.
            numbering = (number, len(parts), len(members)) if size > 1 else (1, 1, 1)
            rows.append((uuid4().hex, *form, *numbering, form.unanswered > 0))
            members_of.append(part)
    names = ["uid", *Form._fields, "part", "parts", "total", "in_doubt"]
    ids = append_rows(Envelope, names, rows, due_at=now, created_at=now)
    return {notice.id: pk for pk, part in zip(ids, members_of, strict=True) for notice in part}


def merge_retries(due: Sequence[Envelope], channels: Mapping[int, Channel], now: datetime) -> list[Envelope]:
    """The envelopes to send in place of these: a retry takes along the others for its destination.

    A message's first attempt is its own, so that one which is always refused cannot block the channel.
    """
    retries = [
        envelope
        for envelope in due
        if envelope.attempts and not (envelope.in_doubt or envelope.apart)
        if envelope.channel_id in channels and capacity(channels[envelope.channel_id]) != 1
    ]
    waiting = _waiting_with(retries, now) if retries else {}
    if not waiting:
        return list(due)
    form_of = {envelope.pk: form for form, group in waiting.items() for envelope in group}
    members = defaultdict(list)
    for notice in contents(envelope for group in waiting.values() for envelope in group):
        members[form_of[notice.envelope_id or 0]].append(notice)
    merged = {
        form: rows
        for form, rows in members.items()
        if ceil(len(rows) / (capacity(channels[form.channel_id]) or len(rows))) < len(waiting[form])
    }
    replaced = {pk for pk, form in form_of.items() if form in merged}
    successors = Envelope.objects.filter(id__among=_replace(replaced, merged.items(), channels, now), part=1)
    return [*(envelope for envelope in due if envelope.pk not in replaced), *successors]


def _waiting_with(retries: Sequence[Envelope], now: datetime) -> dict[Form, list[Envelope]]:
    """Only where there are several."""
    waiting: dict[Form, list[Envelope]] = {Form.of(envelope): [] for envelope in retries}
    for envelope in Envelope.objects.filter(
        Q(due_at__lte=now) | Q(total__lte=LARGEST_BROUGHT_FORWARD),
        state=Envelope.State.PENDING,
        due_at__isnull=False,
        attempts__gt=0,
        in_doubt=False,
        channel__among={form.channel_id for form in waiting},
        address__among={form.address for form in waiting},
    ):
        if (form := Form.of(envelope)) in waiting:
            waiting[form].append(envelope)
    return {form: group for form, group in waiting.items() if len(group) > 1}


def set_apart(envelopes: Sequence[Envelope], channels: Mapping[int, Channel], now: datetime) -> None:
    """Halve messages that a working receiver will not take, so that the alerts which it would take get in."""
    if not envelopes:
        return
    Envelope.objects.filter(id__among=[envelope.pk for envelope in envelopes]).update(apart=True)
    members = defaultdict(list)
    for notice in contents(envelopes):
        members[notice.envelope_id].append(notice)
    several = [envelope for envelope in envelopes if len(members[envelope.pk]) > 1]
    halves = []
    for envelope in several:
        form, rows = Form.of(envelope)._replace(apart=True), members[envelope.pk]
        halves += [(form, rows[: len(rows) // 2]), (form, rows[len(rows) // 2 :])]
    _replace([envelope.pk for envelope in several], halves, channels, now)


def _replace(
    old: Collection[int],
    messages: Iterable[tuple[Form, Sequence[NoticeRow]]],
    channels: Mapping[int, Channel],
    now: datetime,
) -> set[int]:
    """Under new ids: a receiver that noted an old id before it failed would ignore the added alerts."""
    placed = create(messages, channels, now)
    update_rows(Notice, ["id", "envelope"], list(placed.items()))
    Envelope.objects.filter(id__among=old).update(state=Envelope.State.CANCELLED, due_at=None)
    return set(placed.values())
