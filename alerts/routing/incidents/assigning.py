"""Telling someone that incidents are theirs."""

from collections.abc import Collection, Iterable
from datetime import datetime

from django.db.models import Count, Max
from django.utils import timezone

from alerts.accounts.models import User
from alerts.incidents.alerts.models import Activity, Alert, AlertRow
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, Origin, OriginKind, Place
from alerts.routing.resolver.methods import Methods
from alerts.routing.resolver.resolve import who_hears
from channels.message import Severity
from channels.models import Channel, Pace
from deliveries import log, notices, outbox
from deliveries.codes import ReasonCode
from deliveries.db.locks import outbox_lock
from deliveries.mail_server import has_mail_server
from deliveries.models import LogEntry, Notice
from deliveries.queueing import Route, enqueue

_ASSIGNED = Notice.Occasion.ASSIGNED


def tell_assignee(ids: Collection[int], to: User | None, by: str, now: datetime) -> None:
    """In one message, about each incident's latest alert. Call it once the timeline has the assignment."""
    with outbox_lock():
        _withdraw_earlier(ids, now)
        if not to or to.email == by:
            return
        latest = _latest_alerts(ids)
        places = _places(latest.values(), to, now)
        # Each assignment has a number, so that whoever gets an incident back is told again.
        assignments = Activity.objects.filter(incident__among=ids, action=Activity.Action.ASSIGNED)
        numbers = dict(assignments.values_list("incident").annotate(Count("id")))
        routes, untold = [], []
        for incident_id, alert in latest.items():
            if place := places.get(alert.id):
                critical = alert.severity == Severity.CRITICAL
                route = Route(alert.id, alert.asset_id, critical, *place, f"{by} assigned it to {to.email}")
                route.step, route.opening = Notice.ASSIGNING_STEP, numbers[incident_id]
                route.batch, route.occasion, route.due_at = f"{_ASSIGNED}:{to.pk}", _ASSIGNED, now
                routes.append(route)
            else:
                untold.append(log.About(alert.id, alert.asset_id))
        if enqueue(routes, now):
            outbox.wake_up.send()
        if untold:
            status, code = LogEntry.Status.SKIPPED, ReasonCode.REACHED_NOBODY
            log.write([log.Line(status, code, _untold(to), untold, recipient=to.email)], now)


def warning_about(ids: Collection[int], to: User | None, by: str) -> str:
    """For whoever has just assigned these. Empty unless the assignee cannot be told."""
    if not (ids and to) or to.email == by:
        return ""
    alerts = _latest_alerts(ids).values()
    return _untold(to) if len(_places(alerts, to, timezone.now())) < len(alerts) else ""


def _untold(to: User) -> str:
    return f"{to.email} was not told of the assignment: no mail can be sent, and the incident has no chat."


def _withdraw_earlier(ids: Collection[int], now: datetime) -> None:
    alerts = Alert.objects.filter(incident__among=ids).values("id")
    unsent = Notice.objects.filter(alert_id__in=alerts, occasion=_ASSIGNED, state__in=Notice.UNFINISHED)
    reason = "The incident is no longer assigned to them"
    outbox.cancel(notices.read(unsent), ReasonCode.DESTINATION_REMOVED, reason, now)


def _latest_alerts(ids: Collection[int]) -> dict[int, AlertRow]:
    """By incident."""
    latest = Alert.objects.filter(incident__among=ids).values_list("incident").annotate(Max("id"))
    alerts = Alert.objects.filter(id__among=[pk for _, pk in latest])
    return {pk: AlertRow(*row) for pk, *row in alerts.values_list("incident", *AlertRow._fields)}


def _places(alerts: Collection[AlertRow], to: User, now: datetime) -> dict[int, Place]:
    """By alert: the first of their methods that works, unless it is a pager, which nothing would close."""
    configuration = Configuration(sending=has_mail_server())
    audience = Audience(configuration, now)
    person = audience.at(Origin(OriginKind.RULE), configuration.mail, to.email)._replace(user_id=to.pk)
    methods, places = Methods(audience, now), {}
    for alert in alerts:
        first = next((one for one in methods.of(person, alert.severity) if not one.doubt), None)
        if first and first.channel.is_personal and not first.channel.is_pager:
            places[alert.id] = first.channel, to.email
    return _usual_places([alert for alert in alerts if alert.id not in places], to, audience, now) | places


def _usual_places(
    alerts: Collection[AlertRow], to: User, audience: Audience, now: datetime
) -> dict[int, Place]:
    """The installation's mail, else an Email channel, else a chat that hears of the alert."""
    configuration = audience.configuration
    own = [channel for channel in configuration.channels_by_name.values() if channel.provider.needs_address]
    for channel in (configuration.mail, *_best_first(own)):
        if not audience.doubt_about(channel):
            return {alert.id: (channel, to.email) for alert in alerts}
    cases = [Case.of(alert)._replace(withheld_for="") for alert in alerts]
    places, has_mail = {}, has_mail_server()
    for hearing in who_hears(cases, configuration, now):
        chats = [one.channel for one in hearing.recipients if not one.doubt and _is_chat(one.channel)]
        if chats:
            places[hearing.case.id] = _best_first(chats)[0], ""
        elif has_mail:  # it is failing, and is tried until it works
            places[hearing.case.id] = configuration.mail, to.email
    return places


def _is_chat(channel: Channel) -> bool:
    provider = channel.provider
    return not (channel.is_pager or provider.takes_every_alert or provider.needs_address or channel.built_in)


def _best_first(channels: Iterable[Channel]) -> list[Channel]:
    return sorted(channels, key=lambda channel: (channel.pace == Pace.DIGEST, channel.pk))
