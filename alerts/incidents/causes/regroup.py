"""Keeping the stored links true. Intake only notes a change; whoever reads links next does the work."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.db.models import Count, Min, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from alerts.facts.catalog.lineage import links_below
from alerts.incidents.alerts.models import Alert, Incident, Kind
from alerts.incidents.causes.bearing import Bearing, alerts_bearing_on, looking_back
from alerts.incidents.causes.grouping import group, roots_of
from alerts.incidents.causes.models import Change, Follower, Link, note_change
from alerts.incidents.causes.reading import symptoms_of
from alerts.incidents.causes.symptoms import LINEAGE_WINDOW, SKEW, Tie
from deliveries.db.compiled import compiled
from deliveries.db.isolating import savepoint
from deliveries.db.locks import causes_lock
from deliveries.db.sql import upsert_rows
from deliveries.wake import WakeUp

logger = logging.getLogger(__name__)
wake_up = WakeUp("tocsin.regroup")

_FIELDS = ["alert", "cause", "via", "reason", "through"]
# Not the bare column: PostgreSQL would walk its index, through a whole storm for each incident.
_LATEST = (Coalesce("occurred_at", "raised_at").desc(), "-id")
COSTLY = timedelta(milliseconds=300)  # of CPU
_PUT_OFF_FOR = timedelta(minutes=1)
_put_off_until = 0.0
_one_thread = threading.Lock()
_is_settled = ContextVar("is_settled", default=False)


class _Regrouped(NamedTuple):
    links: Sequence[Sequence[Any]]  # new or changed
    untied: Collection[int]  # alerts
    incident_ids: Collection[int]


def regroup() -> None:
    """One query if nothing has changed. Outside a transaction, it locks only to store what it has found."""
    global _put_off_until
    if _is_settled.get() or not _any_change():
        return
    with causes_lock() if connection.in_atomic_block else _one_thread:
        changes = asked = dict(_changes())
        while not changes.keys().isdisjoint(asked):
            found, began = None, time.thread_time()
            with _failing_alone():
                found = _regrouped_from(min(changes.values()))
            # Without workers, each step is called in turn, and nothing waits behind it.
            if settings.WAKE_WORKERS and time.thread_time() - began > COSTLY.total_seconds():
                _put_off_until = time.monotonic() + _PUT_OFF_FOR.total_seconds()
            with causes_lock():
                before, changes = changes, dict(_changes())
                if before.keys() <= changes.keys():  # or another worker has stored links meanwhile
                    if found:
                        with _failing_alone():
                            _store(found)
                    Change.objects.filter(id__among=before).delete()
                    return


@contextmanager
def causes_as_of_now(unsifted: Callable[[], Collection[int]] = tuple) -> Iterator[None]:
    """So that a storm's next alerts are not regrouped under the caller's lock.

    After a storm, each report would have all of it regrouped before the next message. That is then put off,
    unless one of the `unsifted` alerts has lineage or an error to be grouped by.
    """
    if time.monotonic() >= _put_off_until or ((ids := unsifted()) and symptoms_of(ids)):
        regroup()
    before = _is_settled.set(True)
    try:
        yield
    finally:
        _is_settled.reset(before)


@contextmanager
def _failing_alone() -> Iterator[None]:
    try:
        with savepoint():
            yield
    except (OperationalError, InterfaceError):
        raise  # a fault of the database says nothing about the alerts
    except Exception:  # every check and message comes through here, and needs no cause to go
        logger.exception("Cannot regroup the alerts; they keep the incidents that they have")


@compiled
def _any_change() -> QuerySet[Any, Any]:
    return Change.objects.values_list("id")[:1]


@compiled
def _changes() -> QuerySet[Any, Any]:
    return Change.objects.values_list("id", "since")


@compiled
def _alerts_since(since: datetime) -> QuerySet[Any, Any]:
    """One row: how many there are, and when the first of their runs began."""
    alerts = Alert.objects.filter(occurred_at__gte=since).values(together=Value(1))
    return alerts.annotate(count=Count("id"), began=Min("run__started_at")).values_list("count", "began")


@compiled
def _followers_that_failed_again(since: datetime) -> QuerySet[Any, Any]:
    """Each with its failure before: a repeat may follow what that did, however long ago it was."""
    failed_again = Follower.objects.filter(incident__last_alert_at__gte=since)
    before = Alert.objects.filter(incident=OuterRef("incident"), occurred_at__lt=since).order_by(*_LATEST)
    return failed_again.values_list("incident", Subquery(before.values("id")[:1]))


def _are_one_workflows_alone(alerts: Collection[Bearing]) -> bool:
    """Its failed runs never explain each other."""
    are_plain = all(alert.kind == Kind.RUN_FAILED and alert.link is None for alert in alerts)
    return are_plain and len({alert.asset for alert in alerts}) <= 1


def _regrouped_from(changed_at: datetime) -> _Regrouped | None:
    since = looking_back(changed_at, changed_at - SKEW)
    [(count, began)] = _alerts_since(since)
    if not count:
        return None
    # A run's checks fail before it does.
    since = looking_back(since, max(min(since, began or since), since - LINEAGE_WINDOW))
    repeating, bearing = dict(_followers_that_failed_again(since)), alerts_bearing_on(since)
    if not repeating and _are_one_workflows_alone(bearing.values()):
        return None
    followed = Link.objects.filter(alert__among=set(repeating.values()) - {None}).values_list("alert", "via")
    alert_ids = set(bearing).union(*followed)
    rows = Link.objects.filter(alert__among=alert_ids)
    stored = {link.alert: link for link in rows.values_list(*_FIELDS, named=True)}
    symptoms = symptoms_of(alert_ids | {link.cause for link in stored.values()})
    read = {symptom.id for symptom in symptoms}
    # A chain may lead through alerts that are too old to have been read.
    ties = {pk: Tie(s.via if s.via in read else s.cause, s.reason, s.through) for pk, s in stored.items()}
    settled = {symptom.id: ties.get(symptom.id) for symptom in symptoms if symptom.at < since}
    ties = group(symptoms, links_below({pk for symptom in symptoms for pk in symptom.spoils}), settled)
    links = {
        pk: (pk, root, (stored if pk in settled else ties)[pk].via, ties[pk].reason, list(ties[pk].through))
        for pk, root in roots_of(ties).items()
    }
    changed = {pk: link for pk, link in links.items() if link != stored.get(pk)}
    untied = stored.keys() - ties.keys()
    regrouped = Alert.objects.filter(id__among={*untied, *changed}).values_list("incident", flat=True)
    return _Regrouped(list(changed.values()), untied, {*regrouped.distinct(), *repeating} - {None})


def _store(found: _Regrouped) -> None:
    upsert_rows(Link, _FIELDS, found.links)
    Link.objects.filter(alert__among=found.untied).delete()
    relink(found.incident_ids)


def relink(incident_ids: Collection[int]) -> None:
    """Each of these follows the cause of its latest alert. No cause is itself a follower."""
    if not incident_ids:
        return
    with causes_lock():
        _cut_loose(incident_ids)
        latest = Alert.objects.filter(incident=OuterRef("pk")).order_by(*_LATEST)
        incidents = Incident.objects.filter(id__among=incident_ids, detached=False)
        alert_ids = set(incidents.values_list(Subquery(latest.values("id")[:1]), flat=True)) - {None}
        links = Link.objects.filter(alert__among=alert_ids).values_list("alert__incident", "cause__incident")
        causes = {pk: cause for pk, cause in links if cause}
        near = Q(incident__among={*incident_ids, *causes.values()}) | Q(cause__among=incident_ids)
        stored = dict(Follower.objects.filter(near).values_list("incident", "cause"))
        kept = {pk: cause for pk, cause in stored.items() if pk not in incident_ids}
        roots = roots_of({pk: Tie(cause, "") for pk, cause in (kept | causes).items()})
        roots = {pk: root for pk, root in roots.items() if root != pk}
        upsert_rows(Follower, ["incident", "cause"], list(roots.items() - stored.items()))
        Follower.objects.filter(incident__among=stored.keys() - roots.keys()).delete()
        # Others may have come to a cause only through an incident that has now left it.
        if left := {cause for pk, cause in stored.items() if pk in incident_ids and roots.get(pk) != cause}:
            others = Follower.objects.filter(cause__among=left).exclude(incident__among=incident_ids)
            relink(set(others.values_list("incident", flat=True)))


def _cut_loose(incident_ids: Collection[int]) -> None:
    """A detached incident's alerts follow nothing. The next regrouping makes it their followers' cause."""
    links = Link.objects.filter(alert__incident__among=incident_ids, alert__incident__detached=True)
    if since := links.aggregate(since=Min("alert__occurred_at"))["since"]:
        links.delete()
        note_change(since)
