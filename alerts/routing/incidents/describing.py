"""Incidents as messages tell of them. Each function takes a fixed number of queries."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from alerts.incidents.alerts.models import Activity, Alert, Incident, Telling
from alerts.incidents.causes.regroup import regroup
from channels.masking import mask
from channels.message import IncidentInfo
from deliveries.db.compiled import compiled
from deliveries.notices import NoticeRow
from deliveries.source import Kin

_COLUMNS = (
    *("id", "state", "severity", "opened_at", "alert_count", "acknowledged_by", "assignee__email", "note"),
    *("resolved_by", "flapping", "following__cause", "detached", "assignee__is_active"),
)


def incident_infos(ids: Collection[int]) -> dict[int, IncidentInfo]:
    regroup()
    base_url = settings.BASE_URL
    return {
        row.id: IncidentInfo(
            id=row.id,
            url=f"{base_url}/incidents/{row.id}/",  # `reverse` is too slow for a storm
            state=row.state,
            severity=row.severity,
            opened_at=row.opened_at,
            alert_count=row.alert_count,
            acknowledged_by=row.acknowledged_by,
            assignee=row.assignee__email if row.assignee__is_active else "",
            note=row.note and mask(row.note),
            resolved_by=row.resolved_by,
            flapping=row.flapping,
            cause_id=row.following__cause,
            detached=row.detached,
        )
        for row in _incidents(ids)
    }


@compiled
def _incidents(ids: Collection[int]) -> QuerySet[Any, Any]:
    return Incident.objects.filter(id__among=ids).values_list(*_COLUMNS, named=True)


def resolutions_by_hand(ids: Collection[int]) -> dict[tuple[int, datetime], str]:
    """Who it was, by incident and time. From the timeline, since an incident that reopens forgets it."""
    if not ids:
        return {}
    found = Activity.objects.filter(incident__among=ids, action=Activity.Action.RESOLVED).exclude(by="")
    return {(pk, at): by for pk, at, by in found.values_list("incident", "at", "by")}


def news_among(sent: Collection[NoticeRow]) -> set[int]:
    incidents = Alert.objects.filter(id__among={notice.alert_id for notice in sent}).values("incident")
    tellings = Telling.objects.filter(incident__in=incidents, spared=False)
    return set(tellings.values_list("notice", flat=True)) & {notice.id for notice in sent}


def kin(alert_ids: Collection[int]) -> dict[int, Kin]:
    regroup()
    names = ("incident", "incident__following__cause")
    own = Alert.objects.filter(id__among=alert_ids).values_list(*names)
    related = Alert.objects.filter(incident__among={pk for pair in own for pk in pair if pk})
    return {pk: Kin(incident_id, cause_id) for pk, incident_id, cause_id in related.values_list("id", *names)}
