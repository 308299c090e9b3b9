"""What `runs` decides by, read for any number of incidents in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Subquery

from alerts.common.alert_window import ALERT_WINDOW
from alerts.incidents import storing
from alerts.incidents.alerts.models import WORKFLOW_KINDS, Activity, Alert, AlertRow, Incident, State
from alerts.incidents.causes.models import Follower
from alerts.incidents.life import Life
from alerts.routing.escalation.models import Escalation
from alerts.routing.escalation.runs import Destination, Run, Try, is_answered
from channels.message import Topic
from deliveries.codes import ReasonCode
from deliveries.models import LogEntry, LogLink, Notice

Pair = tuple[int, int]  # an incident's id and a policy's

_TRIED = Q(entry__status__in=[LogEntry.Status.SENT, LogEntry.Status.RETRYING, LogEntry.Status.FAILED]) | Q(
    entry__code__in=[ReasonCode.NO_RECIPIENTS, ReasonCode.FOLLOWER, ReasonCode.CAUSE_ACKNOWLEDGED]
)


def policies_of(incidents: QuerySet[Incident]) -> set[Pair]:
    """Their workflows' policies, and those of the active rules that matched any of their alerts."""
    attached = incidents.filter(kind__in=WORKFLOW_KINDS, asset__handling__policy__isnull=False)
    matched = incidents.filter(
        alerts__matches__rule__active=True, alerts__matches__rule__escalation__isnull=False
    )
    return {
        *attached.values_list("id", "asset__handling__policy"),
        *matched.values_list("id", "alerts__matches__rule__escalation").distinct(),
    }


def runs_of(escalations: QuerySet[Escalation]) -> dict[Pair, Run]:
    rows = escalations.values_list(
        "incident", "policy", "opening", "started_at", "done_seconds", "due_at", "alert_id", named=True
    )
    return {
        (row.incident, row.policy): Run(
            row.opening, row.started_at, timedelta(seconds=row.done_seconds), row.due_at, row.alert_id
        )
        for row in rows
    }


def lives_of(incident_ids: Collection[int]) -> dict[int, Life]:
    found = storing.load(Incident.objects.filter(id__among=incident_ids)) if incident_ids else ()
    return {life.id: life for life in found}


def reopenings(incident_ids: Collection[int]) -> dict[int, datetime]:
    reopened = Activity.objects.filter(incident__among=incident_ids, action=Activity.Action.REOPENED)
    return dict(reopened.values_list("incident").annotate(Max("at")))


def tries_of(incident_ids: Collection[int], read_to: int, now: datetime) -> dict[int, list[Try]]:
    """Oldest first. Only the last day's: attaching a policy must not wake everyone for what is long past.

    Those after the log entry `read_to` count however old they seem after an outage or a clock's leap.
    """
    alerts = Alert.objects.filter(incident__among=incident_ids, withheld_for="")
    same = {"alert_id": "alert_id", "channel": "entry__channel", "address": "entry__recipient"}
    follows = Notice.objects.filter(only_follows=True, **{ours: OuterRef(its) for ours, its in same.items()})
    is_new = Q(entry__at__gte=now - ALERT_WINDOW) | Q(entry__gt=read_to)
    links = LogLink.objects.filter(_TRIED, is_new, ~Exists(follows), alert_id__in=alerts.values("id"))
    tried, found = sorted(set(links.values_list("entry__at", "alert_id"))), defaultdict(list)
    if tried:
        rows = Alert.objects.filter(id__among={pk for _, pk in tried})
        known = {
            row.id: row for row in rows.values_list("id", "incident", "raised_at", "resolved_at", named=True)
        }
        for at, pk in tried:
            alert = known[pk]  # it was raised first, though the clock may have gone back since
            found[alert.incident].append(
                Try(max(at, alert.raised_at), pk, alert.raised_at, alert.resolved_at)
            )
    return found


def latest_alerts(incident_ids: Collection[int]) -> dict[int, AlertRow]:
    """The alert that each incident's steps speak of: its latest that may be sent, unresolved if any is."""
    own = Alert.objects.filter(incident=OuterRef("pk"), withheld_for="", acknowledged_at=None)
    ids = own.order_by("-id").values("id")
    picks = Incident.objects.filter(id__among=incident_ids).values_list(
        "id", Subquery(ids.filter(resolved_at=None)[:1]), Subquery(ids[:1])
    )
    incident_of = {ongoing or latest: pk for pk, ongoing, latest in picks if latest}
    rows = Alert.objects.filter(id__among=incident_of).values_list(*AlertRow._fields)
    return {incident_of[row[0]]: AlertRow._make(row) for row in rows}


def causes_of(incident_ids: Collection[int]) -> dict[int, int]:
    """For those that follow an unresolved cause. Call `regroup` first."""
    following = Follower.objects.filter(incident__among=incident_ids, cause__resolved_at=None)
    return dict(following.values_list("incident", "cause"))


def notices_of(incident_ids: Collection[int]) -> QuerySet[Any]:
    """Those that tell of these incidents' alerts, each with its `incident`."""
    alerts = Alert.objects.filter(incident__among=incident_ids).values("id")
    found = Notice.objects.filter(alert_id__in=alerts, topic=Topic.RAISED, only_follows=None)
    incident = Subquery(Alert.objects.filter(pk=OuterRef("alert_id")).values("incident"))
    return found.exclude(occasion=Notice.Occasion.ASSIGNED).annotate(incident=incident)


def answered(pairs: Collection[Pair], causes: Mapping[int, int], now: datetime) -> set[Pair]:
    """The followers' runs that wait because their cause is acknowledged."""
    taken_on = Incident.objects.filter(id__among=set(causes.values()), state=State.ACKNOWLEDGED)
    if not (causes and (roots := {life.id: life for life in storing.load(taken_on)})):
        return set()
    followers = lives_of({pk for pk, cause in causes.items() if cause in roots})
    places = defaultdict[int, set[Destination]](set)
    heard = notices_of(roots).filter(state=Notice.State.SENT)
    meant = notices_of(followers).filter(step=0, channel__active=True).exclude(state=Notice.State.CANCELLED)
    for found in (heard, meant):
        for pk, channel_id, address in found.values_list("incident", "channel", "address").distinct():
            places[pk].add((channel_id, address))
    theirs = policies_of(taken_on)
    return {
        (pk, policy)
        for pk, policy in pairs
        if pk in followers
        and is_answered(
            followers[pk],
            roots[causes[pk]],
            places[pk],
            places[causes[pk]],
            (causes[pk], policy) in theirs,
            now,
        )
    }
