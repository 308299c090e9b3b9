"""Keeping the stored links true. Intake only notes a change; whoever reads links next does the work."""

import logging
from collections.abc import Collection
from datetime import datetime

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Count, Min, OuterRef, Q, Subquery

from alerts.facts.catalog.lineage import links_below
from alerts.incidents.alerts.models import Alert, Incident
from alerts.incidents.causes.grouping import group, roots_of
from alerts.incidents.causes.models import Change, Follower, Link
from alerts.incidents.causes.reading import alerts_bearing_on, looking_back, symptoms_of
from alerts.incidents.causes.symptoms import LINEAGE_WINDOW, SKEW, Tie
from deliveries.db.locks import causes_lock
from deliveries.db.sql import upsert_rows
from deliveries.wake import WakeUp

logger = logging.getLogger(__name__)
wake_up = WakeUp("tocsin.regroup")

_FIELDS = ["alert", "cause", "via", "reason", "through"]


def regroup() -> None:
    """One query if nothing has changed."""
    if not Change.objects.exists():
        return
    with causes_lock():
        if changes := dict(Change.objects.values_list("id", "since")):
            try:
                with transaction.atomic():
                    _regroup_from(min(changes.values()))
            except (OperationalError, InterfaceError):
                raise  # a fault of the database says nothing about the alerts
            except Exception:  # every check and message comes through here, and needs no cause to go
                logger.exception("Cannot regroup the alerts; they keep the incidents that they have")
            Change.objects.filter(id__among=changes).delete()


def _regroup_from(changed_at: datetime) -> None:
    since = looking_back(changed_at, changed_at - SKEW)
    affected = Alert.objects.filter(occurred_at__gte=since).aggregate(
        count=Count("id"), began=Min("run__started_at")
    )
    if not affected["count"]:
        return
    # A run's checks fail before it does.
    since = looking_back(since, max(min(since, affected["began"] or since), since - LINEAGE_WINDOW))
    symptoms = symptoms_of(alerts_bearing_on(since))
    rows = Link.objects.filter(alert__among=[symptom.id for symptom in symptoms])
    stored = {link.alert: link for link in rows.values_list(*_FIELDS, named=True)}
    stored_ties = {pk: Tie(link.via, link.reason, link.through) for pk, link in stored.items()}
    settled = {symptom.id: stored_ties.get(symptom.id) for symptom in symptoms if symptom.at < since}
    ties = group(symptoms, links_below({pk for symptom in symptoms for pk in symptom.spoils}), settled)
    # An incident may have begun before the oldest alert that was read.
    read = {symptom.id for symptom in symptoms}
    older = {tie.via: stored[pk].cause for pk, tie in ties.items() if tie.via not in read}
    links = {
        pk: (pk, older.get(root, root), ties[pk].via, ties[pk].reason, list(ties[pk].through))
        for pk, root in roots_of(ties).items()
    }
    upsert_rows(Link, _FIELDS, [link for pk, link in links.items() if link != stored.get(pk)])
    regrouped = Link.objects.filter(alert__occurred_at__gte=since).values_list("alert", flat=True)
    untied = {*stored, *regrouped} - ties.keys()
    Link.objects.filter(alert__among=untied).delete()
    linked = Alert.objects.filter(id__among={*untied, *links}).values_list("incident", flat=True)
    failed_again = Follower.objects.filter(incident__last_alert_at__gte=since).values_list(
        "incident", flat=True
    )
    relink({*linked, *failed_again})


def relink(incident_ids: Collection[int]) -> None:
    """Each of these follows the cause of its latest alert. No cause is itself a follower."""
    if not incident_ids:
        return
    with causes_lock():
        latest = Alert.objects.filter(incident=OuterRef("pk")).order_by("-id").values("link__cause__incident")
        incidents = Incident.objects.filter(id__among=incident_ids, detached=False)
        causes = {pk: cause for pk, cause in incidents.values_list("id", Subquery(latest[:1])) if cause}
        near = Q(incident__among={*incident_ids, *causes.values()}) | Q(cause__among=incident_ids)
        stored = dict(Follower.objects.filter(near).values_list("incident", "cause"))
        kept = {pk: cause for pk, cause in stored.items() if pk not in incident_ids}
        roots = roots_of({pk: Tie(cause, "") for pk, cause in (kept | causes).items()})
        roots = {pk: root for pk, root in roots.items() if root != pk}
        upsert_rows(Follower, ["incident", "cause"], list(roots.items() - stored.items()))
        Follower.objects.filter(incident__among=stored.keys() - roots.keys()).delete()
