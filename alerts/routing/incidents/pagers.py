"""What people do at a pager, carried over to the incidents that it was paged for."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, QuerySet
from django.utils import timezone

from alerts.incidents.alerts.models import Incident, State, Telling
from alerts.routing.incidents import actions
from channels.message import Page, Topic
from deliveries import covering, notices
from deliveries.db.locks import alerts_lock, outbox_lock
from deliveries.db.sql import update_rows
from deliveries.doubt import in_doubt
from deliveries.models import Notice


class Answer(NamedTuple):
    topic: Topic  # what the pages have become; RAISED if they page again
    at: datetime  # by the pager's clock
    by: str
    by_person: bool  # otherwise it may be Tocsin's own acknowledgement, coming back
    from_all: bool  # of the channels. Otherwise any of them may not know yet, so all are told


def open_pages(channel_ids: Collection[int], pages: Collection[Page]) -> list[Telling]:
    """Not those that a newer page has replaced, nor those of an earlier opening."""
    tellings = Telling.objects.filter(
        channel_id__among=channel_ids,
        incident__alerts__id__among={page.alert_id for page in pages},
        incident__resolved_at=None,
        opening=F("incident__opening"),
        spared=False,
    )
    found = tellings.select_related("incident", "notice").distinct()
    return [one for one in found if Page(one.notice.alert_id, one.notice.opening) in pages]


def answer(channel_ids: Collection[int], pages: Collection[Page], given: Answer) -> None:
    with alerts_lock(), outbox_lock():
        told = [t for t in open_pages(channel_ids, pages) if not t.answered_at or t.answered_at < given.at]
        _rows(told).update(answered_at=given.at)
        if given.topic == Topic.RESOLVED:
            _spare_the_pager(told, given)
            actions.resolve({one.incident_id for one in told}, given.by)
        elif given.topic == Topic.ACKNOWLEDGED:
            echoed = set() if given.by_person else covering.acknowledged_pages(_pages(told))
            _acknowledge(
                [t for t in told if t.incident.state == State.OPEN and t.notice_id not in echoed], given
            )
        else:  # an acknowledgement that was made or taken over in Tocsin lasts as long as it was meant to
            own = [t for t in told if t.taken_at and t.taken_at == t.incident.acknowledged_at]
            _reopen([t for t in own if not t.incident.recovered_at], given)  # it flaps, and is healthy now


def _acknowledge(told: Sequence[Telling], given: Answer) -> None:
    _spare_the_pager(told, given)
    taken = actions.acknowledge({one.incident_id for one in told}, given.by)
    times = dict(Incident.objects.filter(id__among=taken).values_list("id", "acknowledged_at"))
    update_rows(Telling, ["id", "taken_at"], [(one.pk, times[one.incident_id]) for one in told])


def _reopen(told: Sequence[Telling], given: Answer) -> None:
    actions.reopen({one.incident_id for one in told}, given.by)
    if given.from_all:  # it is paging again by itself, so its page stands for the new opening too
        _rows(told).update(opening=F("opening") + 1, heard_at=timezone.now(), taken_at=None)
        covering.forget_acknowledgements(_pages(told))


def _spare_the_pager(told: Sequence[Telling], given: Answer) -> None:
    if given.from_all:
        reason = f"{given.topic.label} there, by {given.by}"
        pages = _pages(told)
        if given.topic == Topic.RESOLVED:  # a second copy may have opened the page again since
            doubted = in_doubt(pages)
            pages = [page for page in pages if page.envelope_id not in doubted]
        covering.cover_news(pages, given.topic, reason, timezone.now())


def _pages(told: Sequence[Telling]) -> list[notices.NoticeRow]:
    return notices.read(Notice.objects.filter(id__among=[one.notice_id for one in told]))


def _rows(told: Sequence[Telling]) -> QuerySet[Telling]:
    return Telling.objects.filter(id__among=[one.pk for one in told])
