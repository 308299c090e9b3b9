"""A channel whose pace is a daily digest holds its notices until its time of day."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, time
from functools import cache
from zoneinfo import ZoneInfo

from channels.models import Channel, Pace
from deliveries import notices
from deliveries.codes import ReasonCode
from deliveries.models import Notice
from deliveries.notices import NoticeRow
from deliveries.source import Hold
from deliveries.windows import Window


def digest_hold(at: time, timezone: str, since: datetime, now: datetime) -> Hold | None:
    """For something that has been ready to go since that moment."""
    zone = ZoneInfo(timezone)
    until = Window(at, at, zone).next_span(since).end
    if until <= now:
        return None
    return Hold(
        until,
        ReasonCode.DIGEST,
        f"Waits for the daily digest of {until.astimezone(zone):%a %d %b %H:%M} {timezone}",
    )


def digest_holds(
    due: Sequence[NoticeRow], channels: Mapping[int, Channel], muted: Collection[int], now: datetime
) -> dict[int, Hold]:
    """By notice, as `muted` is. A step that escalates to such a channel keeps its own time."""
    daily = {pk: channel for pk, channel in channels.items() if channel.pace == Pace.DIGEST}
    own = [n for n in due if n.channel_id in daily and n.occasion != Notice.Occasion.ESCALATION]
    if not own:
        return {}
    # What a mute holds joins the first digest after the mute.
    silenced = {n for n in own if n.id in muted}
    notices.change(silenced, digest_from=None)
    ready = Notice.objects.filter(id__among=[notice.id for notice in own if notice not in silenced])
    ready.filter(digest_from=None).update(digest_from=now)
    hold_on = cache(digest_hold)
    return {
        pk: hold
        for pk, channel, since in ready.values_list("id", "channel", "digest_from")
        if (hold := hold_on(daily[channel].digest_time, daily[channel].digest_timezone, since, now))
    }
