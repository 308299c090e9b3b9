"""The last step before notices become messages: `alerts.incidents.news` on stored rows."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from alerts.facts.workflows.builds import failed_parts
from alerts.incidents import news, storing
from alerts.incidents.alerts.models import MONITOR_KINDS, RUN_KINDS, Alert, Incident, Kind, Telling
from alerts.incidents.causes.models import Follower
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.life import Life
from alerts.incidents.news import Candidate, Heard, Manner, Verdict, Why
from alerts.routing.escalation.models import Handling
from alerts.routing.following.sifting import sift_follows
from alerts.routing.resolver.routes import is_windowed
from channels.message import Topic
from channels.models import Channel, Pace
from deliveries import covering
from deliveries.codes import ReasonCode
from deliveries.db.compiled import compiled
from deliveries.db.sql import update_rows, upsert_rows
from deliveries.envelopes import capacity
from deliveries.models import Notice
from deliveries.notices import NoticeRow
from deliveries.source import Hold, Sifted

_Place = tuple[int, str]  # a channel's id and an address
# One that may have arrived, but is held before its next attempt, is sifted again and must not cover itself.
_ARRIVING = Q(notice__state__in=(Notice.State.BATCHED, Notice.State.SENT)) | Q(
    notice__envelope__in_doubt=True, notice__due_at=None
)
_OF_HEARD = [f"alert__{f.name}" if f.name in ("signature", "severity") else f.name for f in fields(Heard)]
_CAN_WAIT = {Why.SAME_ERROR, Why.ERROR_TOO_SOON, Why.FOLLOWS, Why.EVERY_FAILURE}
_CODES = {
    Why.FOLLOWS: ReasonCode.FOLLOWER,
    Why.RESOLVED_WITH_CAUSE: ReasonCode.FOLLOWER,
    Why.ACKNOWLEDGED: ReasonCode.ACKNOWLEDGED,
    Why.CAUSE_ACKNOWLEDGED: ReasonCode.CAUSE_ACKNOWLEDGED,
}


def manner_of(channel: Channel) -> Manner:
    if channel.is_pager:
        return Manner.PAGER
    if channel.is_phone:
        return Manner.PHONE
    if channel.provider.takes_every_alert:
        return Manner.WEBHOOK
    return Manner.SUMMARISING if channel.pace == Pace.IMMEDIATE else Manner.LISTING


def takes_all_as_they_come(channel: Channel) -> bool:
    """A batch webhook does, but for what `is_always_sifted`."""
    return manner_of(channel) is Manner.WEBHOOK and capacity(channel) != 1


def is_always_sifted(step: int, batch: str, sets_summaries: bool) -> bool:
    return step > 0 or sets_summaries or is_windowed(batch)


def batch_with_cause(batch: str, root: Life | None) -> str:
    """A window's failed tests are batched by table, but those with one cause share a message."""
    return f"incident:{root.id}" if root and is_windowed(batch) else batch


def sift(ready: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime) -> Sifted:
    going, behind = _sift_by_incident(ready, channels, now)
    return Sifted(sift_follows(list(going), channels, now), behind)


def _sift_by_incident(ready: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime) -> Sifted:
    manners = {pk: manner_of(channel) for pk, channel in channels.items()}
    raised = [
        n
        for n in ready
        if n.topic == Topic.RAISED and n.occasion != Notice.Occasion.ASSIGNED and not n.only_follows
    ]
    behind = {n.id for n in ready if n.topic != Topic.RAISED}
    summaries = dict(_summaries({n.asset_id for n in raised}))
    # For these a storm reads nothing here.
    plain = {pk for pk, channel in channels.items() if takes_all_as_they_come(channel)}
    asked = [
        n
        for n in raised
        if n.channel_id not in plain or is_always_sifted(n.step, n.batch, n.asset_id in summaries)
    ]
    if not asked:
        return Sifted(list(ready), behind)

    regroup()
    knowledge = _Knowledge(asked, summaries)
    verdicts: dict[int, Verdict] = {}
    for place, candidates in knowledge.candidates.items():
        verdicts |= news.sift(candidates, manners[place[0]], knowledge.heard[place], knowledge.causes, now)
    knowledge.store(verdicts, now)
    _stop([n for n in asked if n.id in verdicts and not verdicts[n.id].goes], verdicts, channels, now)

    going = [n for n in ready if n.id not in verdicts or verdicts[n.id].goes]
    behind |= {pk for pk, verdict in verdicts.items() if verdict.why in _CAN_WAIT}
    pages = [n for n in going if n.id in verdicts and manners[n.channel_id] is Manner.PAGER]
    closing = _close_earlier_pages(pages, knowledge, channels, now)
    behind |= {notice.id for notice, page_id in closing.items() if page_id in behind}
    return Sifted([*closing, *map(knowledge.with_its_cause, going)], behind)


@compiled
def _summaries(asset_ids: Collection[int]) -> QuerySet[Any, Any]:
    settings = Handling.objects.filter(asset__among=asset_ids, summarise_every__isnull=False)
    return settings.values_list("asset", "summarise_every")


def foresee(notice: NoticeRow, channel: Channel, at: datetime) -> Hold | None:
    """What would stop a notice at that time, by what is known now. Nothing is stored."""
    if (
        notice.occasion == Notice.Occasion.ASSIGNED
        or notice.only_follows
        or manner_of(channel) is Manner.WEBHOOK
    ):
        return None
    regroup()
    knowledge = _Knowledge([notice], dict(_summaries([notice.asset_id])))
    place = notice.channel_id, notice.address
    alerts, heard = knowledge.candidates[place], knowledge.heard[place]
    verdict = news.sift(alerts, manner_of(channel), heard, knowledge.causes, at).get(notice.id)
    return _hold_for(verdict) if verdict and not verdict.goes else None


class _Knowledge:
    """The notices' incidents, and what their destinations have heard of them. A fixed number of queries."""

    def __init__(self, asked: Sequence[NoticeRow], summaries: Mapping[int, Any]) -> None:
        alerts = Alert.objects.filter(id__among={n.alert_id for n in asked}, incident__isnull=False)
        names = ("id", "incident", "kind", "signature", "severity", "covered_at", "run")
        rows = {row.id: row for row in alerts.values_list(*names, named=True)}
        own = {row.incident for row in rows.values()}
        links = dict(Follower.objects.filter(incident__among=own).values_list("incident", "cause"))
        kin = Follower.objects.filter(cause__among={links.get(pk, pk) for pk in own})
        links |= dict(kin.values_list("incident", "cause"))
        related = {*own, *links, *links.values()}
        tellings = Telling.objects.filter(
            _ARRIVING, incident__among=related, channel_id__among={n.channel_id for n in asked}, spared=False
        )
        told = list(tellings.values_list("incident", "channel_id", "address", "id", *_OF_HEARD))
        runs = {
            row.id: row.run for row in rows.values() if row.kind == Kind.RUN_FAILED and row.incident in links
        }
        parts = failed_parts(Q(run__among=set(runs.values()))) if runs else {}
        needed = {
            *own,
            *links.values(),
            *(incident_id for incident_id, *_ in told),
            *(links if parts else ()),
        }
        lives = {life.id: life for life in storing.load(Incident.objects.filter(id__among=needed))}
        self.causes = {lives[pk]: lives[cause] for pk, cause in links.items() if pk in lives}
        self._roots = set(links.values())
        self.heard = defaultdict[_Place, dict[Life, Heard]](dict)
        self._stored: dict[tuple[Life, _Place], int] = {}
        for incident_id, channel_id, address, pk, *values in told:
            self.heard[channel_id, address][lives[incident_id]] = Heard(*values)
            self._stored[lives[incident_id], (channel_id, address)] = pk

        self.candidates = defaultdict[_Place, list[Candidate]](list)
        self.lives: dict[int, Life] = {}  # by notice
        for notice in asked:
            if row := rows.get(notice.alert_id):
                life = self.lives[notice.id] = lives[row.incident]
                self.candidates[notice.channel_id, notice.address].append(
                    Candidate(
                        key=notice.id,
                        alert_id=row.id,
                        life=life,
                        cause=self.causes.get(life),
                        signature=row.signature,
                        severity=row.severity,
                        of_run=row.kind in RUN_KINDS or (row.kind in MONITOR_KINDS and life in self.causes),
                        covered=row.covered_at is not None,
                        is_step=notice.step > 0,
                        waited=notice.state == Notice.State.HELD
                        or notice.occasion == Notice.Occasion.REPEATS,
                        summarise_every=summaries.get(notice.asset_id),
                        parts=parts.get(runs.get(row.id, 0), frozenset()),
                    )
                )

    def store(self, verdicts: Mapping[int, Verdict], now: datetime) -> None:
        rows, repeated = {}, {}
        for place, candidates in self.candidates.items():
            for one in candidates:
                verdict, told = verdicts[one.key], self.heard[place].get(one.life)
                key = one.life.id, *place
                if told and verdict.speaks:
                    times = told.news_at, told.heard_at, told.changed_at
                    rows[key] = (one.alert_id, one.key, told.opening, *times, False)
                elif told and verdict.goes and (pk := self._stored.get((one.life, place))):
                    repeated[pk] = told.heard_at
                elif news.is_spared(one, verdict, told):
                    rows[key] = (one.alert_id, one.key, one.life.opening, now, now, None, True)
        update_rows(Telling, ["id", "heard_at"], list(repeated.items()))
        names = ["incident", "channel_id", "address", "alert", "notice", "opening"]
        names += ["news_at", "heard_at", "changed_at", "spared"]
        upsert_rows(Telling, names, [(*key, *row) for key, row in rows.items()], key_fields=3)

    def with_its_cause(self, notice: NoticeRow) -> NoticeRow:
        life = self.lives.get(notice.id)
        root = life and self.causes.get(life, life)
        batch = batch_with_cause(notice.batch, root if root and root.id in self._roots else None)
        return notice if batch == notice.batch else notice._replace(batch=batch)


def _stop(
    stopped: Collection[NoticeRow],
    verdicts: Mapping[int, Verdict],
    channels: Mapping[int, Channel],
    now: datetime,
) -> None:
    covering.put_off_or_cover([(n, _hold_for(verdicts[n.id])) for n in stopped], channels, now)


def _hold_for(verdict: Verdict) -> Hold:
    why, until = verdict.why, verdict.until
    reason = f"{why.value}. It waits until {until:%a %d %b %H:%M} UTC" if until else why.value
    return Hold(until, _CODES.get(why, ReasonCode.REPEAT), reason)


def _close_earlier_pages(
    pages: Sequence[NoticeRow], knowledge: _Knowledge, channels: Mapping[int, Channel], now: datetime
) -> dict[NoticeRow, int]:
    """A pager does not notify on an open key. Returns the notices that close keys, each with its page."""
    lives = {page: knowledge.lives[page.id] for page in pages}
    again = {
        (life.id, page.channel_id, page.address): page.id
        for page, life in lives.items()
        if life.alert_count > 1 or life.opening
    }
    if not again:
        return {}
    alerts = Alert.objects.filter(incident__among={incident_id for incident_id, _, _ in again})
    incident_of = dict(alerts.values_list("id", "incident"))

    def page_after(notice: NoticeRow) -> int | None:
        return again.get((incident_of[notice.alert_id], notice.channel_id, notice.address))

    earlier = covering.open_pages(incident_of, {channel_id for _, channel_id, _ in again})
    closing = covering.close_pages([n for n in earlier if page_after(n)], channels, now)
    return {notice: page for notice in closing if (page := page_after(notice))}
