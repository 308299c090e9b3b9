"""Notices in bulk. A storm brings tens of thousands, so they are read as tuples and not as models."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet

from channels.models import Channel
from deliveries.db.compiled import compiled
from deliveries.models import Notice


class NoticeRow(NamedTuple):
    id: int
    alert_id: int
    asset_id: int
    channel_id: int
    address: str
    topic: str
    template: str
    critical: bool
    batch: str
    held_for: str
    connect_timeout: float | None
    read_timeout: float | None
    rule_id: int | None
    step: int
    opening: int
    occasion: str
    digest_from: datetime | None
    state: str
    envelope_id: int | None
    followed: str | None = None
    only_follows: bool | None = None
    crowded: bool | None = None

    @property
    def turn(self) -> tuple[int, str, str, int, int]:
        """What the notices of one person's methods share."""
        return self.alert_id, self.address, self.template, self.step, self.opening


def read(notices: QuerySet[Notice]) -> list[NoticeRow]:
    return in_order(columns(notices))


def columns(notices: QuerySet[Notice]) -> QuerySet[Any, Any]:
    """For a `compiled` query, whose rows go to `in_order`."""
    return notices.values_list(*NoticeRow._fields)


def in_order(rows: Iterable[Any]) -> list[NoticeRow]:
    # Sorted here: an ORDER BY tempts both databases to walk the primary key past every finished notice.
    return sorted(map(NoticeRow._make, rows))


def change(notices: Iterable[NoticeRow], **fields: Any) -> None:
    if ids := [notice.id for notice in notices]:
        Notice.objects.filter(id__among=ids).update(**fields)


def channels_of(rows: Iterable[Any]) -> dict[int, Channel]:
    """The rows' channels by id. A deleted one is missing."""
    return {channel.pk: channel for channel in _channels({row.channel_id for row in rows})}


@compiled
def _channels(ids: Collection[int]) -> QuerySet[Channel]:
    return Channel.with_built_in.filter(id__among=ids)
