"""An alert that has had to wait goes to those who are set to hear of it now, however old it is by then."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from alerts.accounts.people.models import Team
from alerts.common.alert_window import ALERT_WINDOW
from alerts.incidents.alerts.models import Alert, AlertRow, alert_rows, is_news, unchecked
from alerts.routing.escalation.models import Escalation
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import OWN_KINDS, Case, Hearing
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.resolver.routes import routes_for, routes_of
from alerts.routing.resolver.shift_of_alert import without_successors
from alerts.routing.resolver.steps import DueStep, Stop, routes_to
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.subscriptions import choices_changed
from channels.message import Topic
from channels.models import Channel
from deliveries import log, notices, outbox
from deliveries.codes import ReasonCode
from deliveries.db.locks import outbox_lock
from deliveries.db.sql import update_rows
from deliveries.models import LogEntry, Notice
from deliveries.notices import NoticeRow
from deliveries.queueing import Route, enqueue

logger = logging.getLogger(__name__)

REMOVED = "No longer a destination of this alert"
_NEWS_STEPS = (0, Notice.REOPENING_STEP)  # these go to whoever hears of the alert


def reroute(waited: Sequence[NoticeRow], leaving: Collection[int], now: datetime) -> dict[int, str]:
    """Queue these notices' alerts for their new destinations. Returns the notices to cancel, with reasons.

    One that nobody replaces stays until it is `leaving`, since a replacement may be picked in a later save.
    """
    with _failing_alone():
        return _reroute({notice.alert_id for notice in waited}, waited, leaving, now)
    return {}


def reroute_stranded(now: datetime) -> None:
    """Alerts that nobody has heard of and that are too old for the check, yet still matter."""
    failed = LogEntry.objects.filter(status=LogEntry.Status.FAILED, at__gte=now - ALERT_WINDOW)
    retried = Notice.objects.filter(outbox.STRANDED, envelope__due_at__isnull=False, topic=Topic.RAISED)
    own = Alert.objects.unresolved().filter(kind__in=OWN_KINDS)
    candidates = {
        *failed.filter(links__isnull=False).values_list("links__alert_id", flat=True),
        *retried.values_list("alert_id", flat=True),
        *own.values_list("id", flat=True),
    }
    old = Alert.objects.filter(~is_news(now), ~outbox.delivered_or_on_its_way(), id__among=candidates)
    if stranded := set(old.values_list("id", flat=True)):
        with outbox_lock(), _failing_alone():
            _reroute(stranded, (), (), now)


def queue_ahead_of_check(places: Collection[tuple[int, str]], now: datetime) -> None:
    """What these channels and addresses would get with the next check is due now.

    What has grown too old in an outage is left to the check, which marks it as late.
    """
    new = Alert.objects.filter(unchecked(), is_news(now), acknowledged_at=None)
    with _failing_alone():
        routes = routes_for(alert_rows(new), now)
        enqueue((r for r in routes if r.waits_for_check and (r.channel.pk, r.address) in places), now)


def _reroute(
    alert_ids: set[int], waited: Sequence[NoticeRow], leaving: Collection[int], now: datetime
) -> dict[int, str]:
    alerts = alert_rows(Alert.objects.filter(id__among=alert_ids, acknowledged_at=None))
    configuration, waiting = Configuration(sending=True), {notice.id for notice in waited}
    hearings = who_hears(list(map(Case.of, alerts)), configuration, now, reconsidered=waiting)
    stored = notices.read(Notice.objects.filter(alert_id__among=alert_ids, topic=Topic.RAISED))
    escalated = {notice.alert_id for notice in waited if notice.step}
    steps = (
        _steps_of([alert for alert in alerts if alert.id in escalated], configuration) if escalated else []
    )
    of_steps = who_hears(steps, configuration, now)
    first, later = _named_in(hearings), _named_in(of_steps)
    wanted = {Notice.Occasion.ESCALATION.value: later, Notice.Occasion.REMINDER.value: first | later}
    wanted[Notice.Occasion.UNANSWERED] = first | later
    found = {alert.id for alert in alerts}
    removed = [n for n in waited if n.alert_id in found and _key(n) not in wanted.get(n.occasion, first)]

    # Whoever is merely added does not get an alert that others have heard of.
    heard = {
        notice.alert_id for notice in stored if notice.state == Notice.State.SENT and not notice.only_follows
    }
    heard -= {notice.alert_id for notice in removed if notice.step in _NEWS_STEPS}
    reopened = {n.alert_id: n.opening for n in removed if n.step == Notice.REOPENING_STEP}
    queued = {
        _key(n)
        for n in stored
        if n.step in _NEWS_STEPS
        and not _is_void(n)
        and (n.state in Notice.UNFINISHED or n.opening >= reopened.get(n.alert_id, 0))
    }
    # A message for the last person on call may be on its way. It is moved only when it has to wait itself.
    unmoved = {notice.alert_id for notice in waited} - {notice.alert_id for notice in removed}
    hearings = [
        *without_successors([one for one in hearings if one.case.id in unmoved], configuration.rota),
        *(one for one in hearings if one.case.id not in unmoved),
    ]
    routes = [
        route.of_reopening(reopened[route.alert_id], now) if route.alert_id in reopened else route
        for route in routes_of(hearings, now)
    ]
    to_check = set(Alert.objects.filter(unchecked(), id__among=found).values_list("id", flat=True))
    added = [
        route
        for route in routes
        if route.channel.active
        and route.alert_id not in heard
        and _key(route) not in queued
        and not (route.waits_for_check and route.alert_id in to_check)
    ]
    if added:
        _hand_over(added, removed, stored, now)
    if passed_on := _steps_passed_on(of_steps, removed, stored):
        enqueue(passed_on, now)
        outbox.wake_up.send()
    replaced = {route.alert_id for route in (*added, *passed_on)}
    return {n.id: REMOVED for n in removed if n.id in leaving or n.alert_id in replaced}


def _steps_passed_on(
    hearings: Sequence[Hearing], removed: Sequence[NoticeRow], stored: Sequence[NoticeRow]
) -> list[Route]:
    """A step that had not reached its person by the hand-over goes to the next."""
    openings = {(n.alert_id, timedelta(seconds=n.step)): n.opening for n in removed}
    placed = []
    for case, recipients, *_ in hearings:
        if case.step and (opening := openings.get((case.id, (step := case.step[1]).after))) is not None:
            reason = "The step had not reached the person who was on call before"
            due = DueStep(case.id, case.asset_id, case.severity, step, reason, opening=opening)
            placed.append((due, [Stop.at(one) for one in recipients if one.rotation_id]))
    queued = {(_key(n), n.step, n.opening) for n in stored}
    return [route for route in routes_to(placed) if (_key(route), route.step, route.opening) not in queued]


def _named_in(hearings: Sequence[Hearing]) -> set[tuple[int, int, str]]:
    return {(hearing.case.id, *place) for hearing in hearings for place in hearing.named}


def _steps_of(alerts: Sequence[AlertRow], configuration: Configuration) -> list[Case]:
    """Every step of the escalations that have begun on their incidents."""
    by_id = {alert.id: alert for alert in alerts}
    begun = Escalation.objects.filter(incident__alerts__id__among=by_id).values_list(
        "incident__alerts", "policy"
    )
    steps = {pk: policy.read_steps() for pk, policy in configuration.policies.items()}
    return [Case.of(by_id[alert_id])._replace(step=(pk, s)) for alert_id, pk in begun for s in steps[pk]]


def _hand_over(
    added: Sequence[Route], removed: Sequence[NoticeRow], stored: Sequence[NoticeRow], now: datetime
) -> None:
    keys = {(_key(route), route.step, route.opening) for route in added}
    # A destination whose earlier notice is void needs its place in the unique key.
    Notice.objects.filter(id__among=[n.id for n in stored if (_key(n), n.step, n.opening) in keys]).delete()
    enqueue(added, now)
    ours = Notice.objects.filter(alert_id__among={route.alert_id for route in added}, topic=Topic.RAISED)
    new = [n for n in notices.read(ours.filter(due_at=now)) if (_key(n), n.step, n.opening) in keys]
    notices.change(new, state=Notice.State.HELD)  # so that they share a message with what else was held
    _keep_digests(new, removed)

    replacing = {notice.alert_id for notice in removed}
    why = {_key(route): route.reason for route in added}
    decisions = []
    for notice in new:
        how = "in place of a destination that was removed" if notice.alert_id in replacing else "late"
        reason = f"Queued {how}, while the alert was still unsent. {why[_key(notice)]}"
        decisions.append((notice, ReasonCode.REROUTED, reason))
    log.write(log.per_destination(LogEntry.Status.HELD, decisions, notices.channels_of(new)), now)
    outbox.wake_up.send()


def _keep_digests(new: Sequence[NoticeRow], removed: Sequence[NoticeRow]) -> None:
    """Another recipient of the same channel gets the same digest, which may be due this moment."""
    old = Notice.objects.filter(id__among=[notice.id for notice in removed], digest_from__isnull=False)
    since = {(pk, channel): at for pk, channel, at in old.values_list("alert_id", "channel", "digest_from")}
    rows = [(notice.id, at) for notice in new if (at := since.get((notice.alert_id, notice.channel_id)))]
    update_rows(Notice, ["id", "digest_from"], rows)


def _is_void(notice: NoticeRow) -> bool:
    """Cancelled, or never tried because its channel was inactive."""
    untried = notice.state == Notice.State.FAILED and notice.envelope_id is None
    return untried or notice.state == Notice.State.CANCELLED


def _key(way: Route | NoticeRow) -> tuple[int, int, str]:
    return way.alert_id, way.channel.pk if isinstance(way, Route) else way.channel_id, way.address


@contextmanager
def _failing_alone() -> Iterator[None]:
    """A resolver that breaks must not stop deliveries, which then go as they were first routed."""
    try:
        with transaction.atomic():
            yield
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("Cannot route waiting alerts again")


@receiver(choices_changed)
@receiver([post_save, post_delete], sender=Rule)
@receiver([post_save, post_delete], sender=Team)
@receiver(post_delete, sender=Channel)
def _destinations_changed(**_: Any) -> None:
    # After the commit, as the saver holds locks that others take after the outbox's.
    transaction.on_commit(outbox.reconsider_held, robust=True)
