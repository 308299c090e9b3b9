"""Whether an alert is news to a destination, or a repeat. Pure: delivery and backtests both ask `sift`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from alerts.incidents.alerts.models import RUN_KINDS, STANDING_KINDS, Kind, State
from alerts.incidents.life import Life
from channels.message import is_worse

REMEMBERED_FOR = timedelta(hours=20)  # under a day, so that a daily job is told daily
BETWEEN_ERRORS = timedelta(hours=1)
FIRST_SUMMARY, LATER_SUMMARIES = timedelta(hours=1), timedelta(hours=4)
TIME_TO_RECOVER = timedelta(minutes=5)  # for a follower, after what was told in its place has ended
NO_SUMMARIES = timedelta()  # as a workflow's setting: every failure is news


class Why(Enum):
    """A verdict's reason, said of the destination."""

    FIRST = "It had not heard of this incident"
    REOPENED = "The incident has reopened since it heard of it"
    LONG_AGO = "It last heard of this incident over 20 hours ago"
    WORSE = "The severity is higher than it had heard"
    DIFFERENT_ERROR = "The error is different"
    EVERY_FAILURE = "The workflow has its repeats sent as they come"
    STEP = "A reminder or an escalation is sent whatever went before"
    SAME_ERROR = "It has heard of this incident, and the error is the same"
    ERROR_TOO_SOON = "The error is different, but a different error is news at most once an hour"
    FOLLOWS = "It has heard of the incident that this follows from"
    ALREADY_PAGED = "It is paged once for this incident"
    ACKNOWLEDGED = "The incident is acknowledged"
    CAUSE_ACKNOWLEDGED = "It has heard of the cause, which is acknowledged"
    RESOLVED_WITH_CAUSE = "Someone has resolved it together with its cause"

    @property
    def is_news(self) -> bool:
        return self in _NEWS


_NEWS = {Why.FIRST, Why.REOPENED, Why.LONG_AGO, Why.WORSE, Why.DIFFERENT_ERROR, Why.EVERY_FAILURE}


class Manner(Enum):
    """What a destination does with repeats."""

    PAGER = auto()  # gets none
    PHONE = auto()  # gets none either, but does get reminders and steps
    SUMMARISING = auto()  # chat and mail that go immediately
    LISTING = auto()  # chat and mail that go with a check or a digest, which gathers them anyway
    WEBHOOK = auto()  # gets every alert, also those that an acknowledgement covers


@dataclass(slots=True)
class Heard:
    """What one destination knows of one incident. The first five fields are of the last news."""

    alert_id: int
    opening: int
    signature: str
    severity: str
    news_at: datetime
    heard_at: datetime  # of news or a repeat
    changed_at: datetime | None = None  # when a different error last was news

    def is_fresh(self, life: Life, now: datetime) -> bool:
        return self.opening == life.opening and now - self.heard_at < REMEMBERED_FOR


class Candidate(NamedTuple):
    """An alert that is about to go to the destination."""

    key: int  # the caller's, to find the verdict by
    alert_id: int  # a later alert has a higher one
    life: Life
    cause: Life | None
    signature: str
    severity: str
    of_run: bool = True  # tests have their window and smart alerts their cooldown, in place of summaries
    covered: bool = False  # by an acknowledgement of its incident
    is_step: bool = False  # of an escalation, or a reminder
    waited: bool = False  # for a summary or the end of a hold, so it waits no more
    summarise_every: timedelta | None = None
    parts: frozenset[int | None] = frozenset()  # of a run: the asset of each step that failed


class Verdict(NamedTuple):
    why: Why
    goes: bool = False
    until: datetime | None = None  # it waits; with neither, the destination does without it
    speaks: bool = False  # it is the destination's last news of the incident from now on


def is_spared(alert: Candidate, verdict: Verdict, told: Heard | None) -> bool:
    """The destination does without it only as a follower, and gets it if it turns out to be none."""
    is_settled = alert.covered or alert.life.resolved_at
    knows = told and told.opening == alert.life.opening
    return bool(alert.cause) and not (knows or verdict.goes or verdict.until or is_settled)


def is_left_behind(life: Life, cause: Life, told: Iterable[Life], now: datetime) -> bool:
    """A spared follower outlasts its cause and the kin that were `told`, and no new alert will say so."""
    ends = (one.resolved_at for one in (cause, *told))
    is_standing = life.kind in STANDING_KINDS and life.state == State.OPEN
    return is_standing and all(end and end + TIME_TO_RECOVER <= now for end in ends)


def only_echoes(life: Life, cause: Life) -> bool:
    """That a table is stale adds nothing to the failure that left it unloaded, while that lasts."""
    return life.kind == Kind.TABLE_STALE and cause.kind in RUN_KINDS and not cause.resolved_at


def judge(alert: Candidate, own: Heard | None, kin: Collection[str], now: datetime) -> Why:
    """`kin` are the severities at which the destination has lately heard of its cause or other followers."""
    if own and alert.summarise_every == NO_SUMMARIES:
        return Why.EVERY_FAILURE
    if own and own.is_fresh(alert.life, now):
        if is_worse(alert.severity, own.severity):
            return Why.WORSE
        if alert.signature == own.signature:
            return Why.SAME_ERROR
        too_soon = own.changed_at and now - own.changed_at < BETWEEN_ERRORS
        return Why.ERROR_TOO_SOON if too_soon else Why.DIFFERENT_ERROR
    if alert.cause and any(not is_worse(alert.severity, severity) for severity in kin):
        return Why.FOLLOWS
    return Why.FIRST if not own else Why.LONG_AGO if own.opening == alert.life.opening else Why.REOPENED


def sift(
    candidates: Iterable[Candidate],
    manner: Manner,
    heard: dict[Life, Heard],
    causes: Mapping[Life, Life],
    now: datetime,
) -> dict[int, Verdict]:
    """A verdict on each alert that is due for one destination. `heard` is brought up to date.

    `causes` has every follower of the candidates and of their causes, with its cause.
    """
    families: defaultdict[Life, dict[Life, list[Candidate]]] = defaultdict(dict)
    in_order = sorted(candidates, key=lambda one: (one.cause is not None, one.alert_id, one.key))
    covered = _assets_told_of(in_order, heard, causes) if any(one.parts for one in in_order) else set()
    for one in in_order:
        # A run follows only one of its failed steps, so it alone may tell of the others.
        says_more = (
            one.cause and one.cause.asset_id in one.parts and len(one.parts) > 1 and one.parts - covered
        )
        alert = one._replace(cause=None) if says_more else one
        families[one.cause or one.life].setdefault(one.life, []).append(alert)
    known: defaultdict[Life, dict[Life, Heard]] = defaultdict(dict)
    for life, told in heard.items():
        if not life.resolved_at:  # its page is closed, so it stands for nothing else
            known[causes.get(life, life)][life] = told
    verdicts: dict[int, Verdict] = {}
    for root, members in families.items():
        family = _Family(root, known[root], manner, now)
        for life, alerts in members.items():
            verdicts |= family.sift(life, alerts, heard)
    return verdicts


def _assets_told_of(
    candidates: Sequence[Candidate], heard: Collection[Life], causes: Mapping[Life, Life]
) -> set[int]:
    """In the candidates' families: those that the destination hears or has heard of, and their followers."""
    roots = {one.cause or one.life for one in candidates}
    told = {life for life in heard if not life.resolved_at and causes.get(life, life) in roots}
    told |= {one.life for one in candidates}
    return {life.asset_id for life in told} | {life.asset_id for life in causes if causes[life] in told}


class _Family:
    """A cause and its followers, as one destination knows them. They share one run of summaries."""

    def __init__(self, root: Life, known: Mapping[Life, Heard], manner: Manner, now: datetime) -> None:
        self._root, self._manner, self._now = root, manner, now
        told = known.get(root)
        self._is_covered = bool(told and told.opening == root.opening and root.covers(now))
        self._news_at = max((one.news_at for one in known.values()), default=now)
        self._heard_at = max((one.heard_at for one in known.values()), default=now)
        self._kin = {one.severity for life, one in known.items() if one.is_fresh(life, now)}
        self._has_news = False

    def sift(self, life: Life, alerts: Sequence[Candidate], heard: dict[Life, Heard]) -> dict[int, Verdict]:
        own, verdicts, whys = heard.get(life), {}, {}
        for one in alerts:
            if verdict := self._at_a_glance(one, own, self._root in heard):
                verdicts[one.key] = verdict
            else:
                whys[one] = judge(one, own, self._kin, self._now)
        news = [one for one, why in whys.items() if why.is_news]
        self._has_news |= bool(news)
        if self._manner in (Manner.PAGER, Manner.PHONE):
            verdicts |= self._for_pager(whys, news, own)
        else:
            verdicts |= {one.key: self._for_reader(one, why, own) for one, why in whys.items()}

        going = [one for one in alerts if verdicts[one.key].goes]
        if going and (news or not own or own.opening != life.opening):
            speaker = _foremost(news or going)
            verdicts[speaker.key] = verdicts[speaker.key]._replace(speaks=True)
            heard[life] = self._heard_from(speaker, verdicts[speaker.key].why, own)
            self._kin.add(speaker.severity)
        elif own and any(not one.is_step for one in going):
            own.heard_at = self._now
        return verdicts

    def _at_a_glance(self, alert: Candidate, own: Heard | None, knows_cause: bool) -> Verdict | None:
        if self._manner is not Manner.WEBHOOK or alert.is_step:
            if alert.life.acknowledged_at if alert.is_step else alert.covered:
                return Verdict(Why.ACKNOWLEDGED)
            if alert.cause and self._is_covered:
                return Verdict(Why.CAUSE_ACKNOWLEDGED)
            went_with_cause = alert.cause and alert.cause.resolved_by and alert.life.resolved_by
            if went_with_cause and (knows_cause or self._manner is Manner.PAGER):
                return Verdict(Why.RESOLVED_WITH_CAUSE)
        if self._manner is not Manner.PAGER:
            return Verdict(Why.STEP, goes=True) if alert.is_step else None
        if own and own.opening == alert.life.opening:
            is_known_step = (
                alert.is_step
                and own.is_fresh(alert.life, self._now)
                and alert.signature == own.signature
                and not is_worse(alert.severity, own.severity)
            )
            if is_known_step or alert.alert_id <= own.alert_id:
                return Verdict(Why.ALREADY_PAGED)
        return None

    def _for_pager(
        self, whys: Mapping[Candidate, Why], news: Sequence[Candidate], own: Heard | None
    ) -> dict[int, Verdict]:
        """At most one page, for the latest word."""
        verdicts = {one.key: Verdict(Why.ALREADY_PAGED if why.is_news else why) for one, why in whys.items()}
        early = [one for one, why in whys.items() if why is Why.ERROR_TOO_SOON and not one.life.resolved_at]
        if news:
            page = _foremost(news)
            verdicts[page.key] = Verdict(whys[page], goes=True)
        elif early and own and own.changed_at:
            verdicts[early[-1].key] = Verdict(Why.ERROR_TOO_SOON, until=own.changed_at + BETWEEN_ERRORS)
        return verdicts

    def _for_reader(self, alert: Candidate, why: Why, own: Heard | None) -> Verdict:
        if why is Why.FOLLOWS and not self._has_news and only_echoes(alert.life, self._root):
            return Verdict(why)
        every = alert.summarise_every
        summarises = alert.of_run and (every or self._manner is Manner.SUMMARISING)
        if not summarises or self._has_news or alert.waited or alert.life.resolved_at:
            return Verdict(why, goes=True)
        if self._heard_at > self._news_at:
            until = self._heard_at + (every or LATER_SUMMARIES)
        else:
            until = self._news_at + (every or FIRST_SUMMARY)
        if why is Why.ERROR_TOO_SOON and own and own.changed_at:
            until = min(until, own.changed_at + BETWEEN_ERRORS)
        return Verdict(why, until=until) if until > self._now else Verdict(why, goes=True)

    def _heard_from(self, alert: Candidate, why: Why, before: Heard | None) -> Heard:
        now = self._now
        changed_at = now if why is Why.DIFFERENT_ERROR else before.changed_at if before else None
        # A follower that rides in a summary does not start the summaries afresh.
        news_at = self._news_at if why is Why.FOLLOWS and not self._has_news else now
        opening = alert.life.opening
        return Heard(alert.alert_id, opening, alert.signature, alert.severity, news_at, now, changed_at)


def _foremost(alerts: Sequence[Candidate]) -> Candidate:
    """The latest of the most severe."""
    foremost = alerts[0]
    for one in alerts:
        if not is_worse(foremost.severity, one.severity):
            foremost = one
    return foremost
