"""Messages that got no answer, and so may have arrived. Each function joins the caller's transaction."""

from collections.abc import Iterable
from datetime import datetime

from channels.message import Topic
from deliveries import notices, outbox
from deliveries.models import Envelope, Notice
from deliveries.notices import NoticeRow
from deliveries.source import alert_source


def in_doubt(rows: Iterable[NoticeRow]) -> set[int]:
    """The ids of their envelopes that are."""
    if not (ids := {row.envelope_id for row in rows if row.envelope_id}):
        return set()
    return set(Envelope.objects.filter(id__among=ids, in_doubt=True).values_list("id", flat=True))


def follow_up_dropped(envelope_ids: Iterable[int | None], now: datetime) -> None:
    """Tell what has become of the alerts that were in these messages, and that will not be sent again.

    When they ended, their notices did not count as heard. Without this a page would stay open for good.
    """
    if not (ids := set(filter(None, envelope_ids))):
        return
    dropped = Notice.objects.filter(outbox.MAYBE_HEARD, envelope__among=ids, topic=Topic.RAISED)
    if rows := notices.read(dropped.filter(~outbox.is_closed()).exclude(occasion=Notice.Occasion.ASSIGNED)):
        news = alert_source().news({row.alert_id for row in rows})
        told = [(row, news[row.alert_id]) for row in rows if row.alert_id in news]
        outbox.follow_up(told, notices.channels_of(rows), now)
