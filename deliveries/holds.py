"""What keeps a notice from going now. Delivery and backtests both ask `hold_on`, which writes nothing."""

from datetime import datetime, time
from functools import lru_cache
from typing import Protocol
from zoneinfo import ZoneInfo

from channels.message import Topic
from channels.models import Channel, Pace
from deliveries.codes import ReasonCode
from deliveries.models import Notice
from deliveries.quiet import QuietCalendar
from deliveries.source import Hold
from deliveries.windows import Window

_NEVER_IN_A_DIGEST = (Notice.Occasion.ESCALATION, Notice.Occasion.UNANSWERED)


class DueNotice(Protocol):
    @property
    def topic(self) -> str: ...
    @property
    def address(self) -> str: ...
    @property
    def critical(self) -> bool: ...
    @property
    def occasion(self) -> str: ...
    @property
    def digest_from(self) -> datetime | None: ...


def hold_on(
    notice: DueNotice, channel: Channel, mute: Hold | None, quiet: QuietCalendar, now: datetime
) -> tuple[Hold | None, datetime | None]:
    """The first of a mute, the daily digest and quiet hours. Also the notice's `digest_from` from now on."""
    if notice.topic != Topic.RAISED and _wakes_nobody(notice.topic, channel):
        return None, None
    if notice.occasion == Notice.Occasion.ASSIGNED:  # someone has asked for it, so no mute applies
        return quiet.hold(channel.id, notice.address, notice.critical, now), None
    if mute:
        return mute, None  # it joins the first digest after the mute
    hold, since = None, notice.digest_from
    if channel.pace == Pace.DIGEST and notice.occasion not in _NEVER_IN_A_DIGEST:
        since = since or now
        hold = digest_hold(channel.digest_time, channel.digest_timezone, since, now)
    return hold or quiet.hold(channel.id, notice.address, notice.critical, now), since


def starts_methods(notice: DueNotice, channel: Channel) -> bool:
    """Whether a person's later methods may wait behind it."""
    return channel.built_in and notice.topic == Topic.RAISED and notice.occasion != Notice.Occasion.UNANSWERED


def _wakes_nobody(news: str, channel: Channel) -> bool:
    """It only ends the paging, or edits a message."""
    posts_a_reply = news == Topic.RESOLVED and channel.provider.has_threads
    return channel.tracks_state and not posts_a_reply


@lru_cache(maxsize=1_024)  # it is asked once for each notice of a storm
def digest_hold(at: time, timezone: str, since: datetime, now: datetime) -> Hold | None:
    """For something that has been ready to go since that moment."""
    zone = ZoneInfo(timezone)
    until = Window(at, at, zone).next_span(since).end
    if until <= now:
        return None
    reason = f"Waits for the daily digest of {until.astimezone(zone):%a %d %b %H:%M} {timezone}"
    return Hold(until, ReasonCode.DIGEST, reason)
