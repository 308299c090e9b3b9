"""Following on stored rows: one message when an asset becomes affected, and one when it is well again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef

from alerts.incidents.alerts.models import AFFECTING_KINDS, Alert, Incident, State
from alerts.routing.following.news import Word, worth_telling
from alerts.routing.following.reach import Follows
from channels.message import Topic
from channels.models import Channel
from deliveries import covering, notices, outbox
from deliveries.codes import ReasonCode
from deliveries.db.locks import outbox_lock
from deliveries.models import Notice
from deliveries.notices import NoticeRow
from deliveries.source import Hold

_KNOWN = Hold(None, ReasonCode.FOLLOWER, "They already know that what they follow is affected")
_NOT_WELL = Hold(
    None, ReasonCode.FOLLOWER, "What they follow is still affected. They will hear when it is well again"
)
_UNSENT = (Notice.State.AWAITING_CHECK, Notice.State.WAITING, Notice.State.HELD, Notice.State.COVERED)


class _Concerns:
    """What each notice's person follows, by today's follows and lineage."""

    def __init__(self, asked: Collection[NoticeRow]) -> None:
        self._troubled: set[int] = set()
        if any(notice.topic == Topic.RESOLVED for notice in asked):
            unresolved = Incident.objects.filter(
                state__in=(State.OPEN, State.ACKNOWLEDGED), kind__in=sorted(AFFECTING_KINDS)
            )
            self._troubled = set(unresolved.values_list("asset", flat=True))
        self._affected = Follows().affected_by(self._troubled | {notice.asset_id for notice in asked})
        self._unwell = {
            one.id for pk in self._troubled for some in self._affected.get(pk, {}).values() for one in some
        }

    def of(self, notice: NoticeRow) -> frozenset[int]:
        return frozenset(one.id for one in self._affected.get(notice.asset_id, {}).get(notice.address, ()))

    def is_unwell(self, notice: NoticeRow) -> bool:
        return not self._unwell.isdisjoint(self.of(notice))


def sift_follows(going: list[NoticeRow], channels: Mapping[int, Channel], now: datetime) -> list[NoticeRow]:
    """Returns those that still go. A recovery that comes too soon is covered, for `release_recoveries`."""
    if not (asked := [notice for notice in going if notice.only_follows]):
        return going
    raised = [notice for notice in asked if notice.topic == Topic.RAISED]
    known = [n for n in going if n.followed and not n.only_follows]
    known += _heard_and_not_ended({notice.address for notice in raised}) if raised else []
    concerns = _Concerns([*asked, *known])
    ended = Alert.objects.filter(id__among={n.alert_id for n in raised}, incident__state=State.RESOLVED)
    over = set(ended.values_list("id", flat=True)) if raised else set()

    def words(some: Iterable[NoticeRow]) -> defaultdict[str, list[Word]]:
        by_address = defaultdict[str, list[Word]](list)
        for n in some:
            by_address[n.address].append(Word(n.alert_id, concerns.of(n), n.critical, n.alert_id in over))
        return by_address

    heard = words(known)
    telling = {address: worth_telling(due, heard[address]) for address, due in words(raised).items()}
    unwanted = [notice for notice in asked if not concerns.of(notice)]
    holds = [(n, _KNOWN) for n in raised if concerns.of(n) and n.alert_id not in telling[n.address]]
    holds += [(n, _NOT_WELL) for n in asked if n.topic == Topic.RESOLVED and concerns.is_unwell(n)]
    outbox.cancel(unwanted, ReasonCode.DESTINATION_REMOVED, "They no longer follow what it affects", now)
    covering.put_off_or_cover(holds, channels, now)
    stopped = {notice.id for notice in unwanted} | {notice.id for notice, _ in holds}
    return [notice for notice in going if notice.id not in stopped]


def _heard_and_not_ended(addresses: Collection[str]) -> Sequence[NoticeRow]:
    told = Notice.objects.filter(
        followed__isnull=False,
        topic=Topic.RAISED,
        state__in=(Notice.State.BATCHED, Notice.State.SENT),
        address__among=addresses,
    )
    lasts = Exists(Alert.objects.filter(id=OuterRef("alert_id"), incident__resolved_at=None))
    return notices.read(told.filter(outbox.is_closed(state__in=_UNSENT) | (lasts & ~outbox.is_closed())))


def release_recoveries(now: datetime) -> None:
    """Send those that waited for another incident to end, or for the lineage to change."""
    covered = Notice.objects.filter(followed__isnull=False, topic=Topic.RESOLVED, state=Notice.State.COVERED)
    if waiting := notices.read(covered):
        concerns = _Concerns(waiting)
        if well := [notice.id for notice in waiting if not concerns.is_unwell(notice)]:
            with outbox_lock():
                covering.uncover(well, now)
